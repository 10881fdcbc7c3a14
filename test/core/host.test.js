import { expect } from "chai";
import { runScript } from "../support/process.js";

describe("a card that runs out of room", () => {
  it("has dropped tensors collected, and exposes no gc in the user's process", async () => {
    const { stdout, stderr } = await runScript(`
      import { runInNewContext } from "node:vm";
      import { createTenstorrentBackend } from "#lib/backends/tenstorrent/backend.js";
      import { openEmulatorDriver } from "#lib/backends/tenstorrent/driver/emulator.js";
      const driver = await openEmulatorDriver("wormhole", { hostBytes: 2 ** 20 });
      const backend = createTenstorrentBackend(driver, { math: "precise" });
      for (let round = 0; round < 40; round++)
        await backend.upload(new ArrayBuffer(2 ** 18), { dtype: "f32", shape: [256, 256] });
      console.log(runInNewContext("typeof gc"));
    `);
    expect([stdout, stderr]).to.deep.equal(["undefined\n", ""]);
  });
});
