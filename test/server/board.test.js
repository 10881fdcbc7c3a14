// The thread that runs a board's replicas.
import { Thread } from "#lib/support/thread.js";
import { endlessModel } from "../models/tiny.js";
import { expectRejection } from "../support/compare.js";

describe("a board's thread", () => {
  it("fails as lost the work of a replica that is unloaded under it", async () => {
    const thread = new Thread(new URL(import.meta.resolve("#lib/server/threads/board.js")));
    try {
      const devices = ["emulator:wormhole", "emulator:wormhole"];
      await thread.call("load", { replica: 0, devices, folders: [await endlessModel()] }, { report() {} });
      const prompt = { replica: 0, model: 0, ids: Uint32Array.of(5), options: { maxTokens: 100 } };
      let unloading;
      const report = () => (unloading ??= thread.call("unload", { replica: 0 }));
      await expectRejection(thread.call("generate", prompt, { report }), "DEVICE_LOST");
      await unloading;
    } finally {
      await thread.close();
    }
  });
});
