import { expect } from "chai";
import { DEVICE_NAMES } from "../support/devices.js";
import { runNode } from "../support/process.js";

/** The whole table once on the CPU and once on an emulator, and a slice of it elsewhere. */
const WHOLE_ON = ["cpu", "emulator:wormhole"];

describe("the example on MiniLM's word embeddings", function () {
  this.timeout(600_000);

  for (const device of DEVICE_NAMES) {
    it(`is one launch on ${device}, and matches the reference`, async () => {
      const rows = WHOLE_ON.includes(device) ? 30522 : 500;
      const { status, stdout, stderr } = await runNode(["examples/word-embeddings.js", device, String(rows)]);
      expect(status, stdout + stderr).to.equal(0);
      expect(stdout).to.include("exp2ToExp x1").and.include(`f32[${rows},384] on ${device}: 1 launch,`);
    });
  }
});
