import { spawnSync } from "node:child_process";
import { expect } from "chai";
import { loadEmbedder } from "tenstile/models";
import { tinyModel } from "../models/tiny.js";
import { largestGap, serve } from "../server/support.js";
import { expectRejection } from "../support/compare.js";
import { sharedDevice } from "../support/devices.js";
import { CLI } from "../support/process.js";

// What a precision changes on the CPU depends on the processor.
const DEVICE = "emulator:wormhole";

describe("a model's precision", () => {
  let folder, flags, wanted;

  async function embedded(precision) {
    const model = await loadEmbedder(folder, { device: await sharedDevice(DEVICE), precision });
    return (await model.embed(["a cat"]).finally(() => model.close()))[0];
  }

  before(async () => {
    folder = await tinyModel("bert");
    flags = ["--model", folder, "--device", DEVICE, "--precision", "low"];
    wanted = await embedded("low");
  });

  it("changes the rounding, and is checked", async () => {
    expect(largestGap(wanted, await embedded())).to.be.within(1e-4, 0.05);
    await expectRejection(embedded("highest"), "INVALID_ARGUMENT", /precision/);
  });

  it("is a flag of the commands", () => {
    const { stdout } = spawnSync(process.execPath, [CLI, "embed", ...flags, "--json", "a cat"]);
    expect(largestGap(JSON.parse(stdout).embedding, wanted)).to.be.below(1e-6);
  });

  it("is a flag of the server", async () => {
    const server = await serve(flags);
    const { body } = await server.post("/embed", { inputs: "a cat" }).finally(() => server.stop());
    expect(largestGap(body[0], wanted)).to.be.below(1e-6);
  });
});
