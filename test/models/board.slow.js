// npm run test:board. It needs ttsim's two-chip Blackhole, and takes some minutes.
import { expect } from "chai";
import { loadGenerator } from "tenstile/models";
import { createTenstorrentBackend } from "#lib/backends/tenstorrent/backend.js";
import { openSimulatedBoard } from "#lib/backends/tenstorrent/driver/metalium.js";
import { Device } from "#lib/runtime/device.js";
import { Session } from "#lib/runtime/session.js";
import { collect, numbers, recordOf } from "./recorded.js";

const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";

describe("SmolLM2, split over a simulated p300", () => {
  it("gives PyTorch's first 4 tokens", async () => {
    const devices = (await openSimulatedBoard()).map(
      (driver) =>
        new Device(
          new Session("simulator:blackhole", async () =>
            createTenstorrentBackend(driver, { math: "precise" }),
          ),
        ),
    );
    try {
      const { engine, defaults } = await loadGenerator(MODEL, { device: devices });
      const [{ promptIds, newIds }] = recordOf(MODEL).continuations;
      const request = {
        prompt: numbers(promptIds),
        maxTokens: 4,
        endIds: [],
        sampling: { ...defaults, temperature: 0 },
      };
      expect(await collect(engine.generate(request))).to.deep.equal(numbers(newIds).slice(0, 4));
      for (const device of devices) expect(device.stats().launches).to.be.above(100);
    } finally {
      await Promise.all(devices.map((device) => device.close()));
    }
  });
});
