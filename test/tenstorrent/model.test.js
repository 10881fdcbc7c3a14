// The work behind explain's model of time is worked out from sizes. Here the emulator counts the same launches.
import { expect } from "chai";
import * as tt from "tenstile";
import { lowerPlan } from "#lib/backends/tenstorrent/runtime/lowered-plan.js";
import { sizeOf } from "#lib/ir/shape.js";
import { counted, onEachCard } from "../support/devices.js";
import { launchesOf, onEachBackend } from "./card.js";
import { LAUNCHES, modelled } from "./launches.js";

function expectCounted(work, counters) {
  const {
    dramReadBytes,
    dramWrittenBytes,
    l1ReadBytes,
    l1WrittenBytes,
    mostTileProducts,
    mostDramReadBytes,
  } = counters;
  const { mostVectorInstructions, mostSweeps, mostUnpackedBytes } = counters;
  expect(work).to.include({
    dramReadBytes,
    dramWrittenBytes,
    l1ReadBytes,
    l1WrittenBytes,
    tileProducts: mostTileProducts,
  });
  // Most routines' sizes are those of the SDK compiler's output, which the emulator only comes near.
  expect(work.vector.instructions).to.be.within(0.85 * mostVectorInstructions, 1.05 * mostVectorInstructions);
  expect(work.vector.sweeps).to.be.within(0.85 * mostSweeps, 1.15 * mostSweeps);
  expect(work.unpackedBytes).to.be.within(0.85 * mostUnpackedBytes, 1.15 * mostUnpackedBytes);
  expect(work.nocBytes).to.be.within(0.5 * mostDramReadBytes, counters.mostNocBytes);
}

onEachBackend(
  "Modelled work",
  (card) => {
    for (const [name, launch] of Object.entries(LAUNCHES)) {
      it(`is what the emulator counts for ${name}`, async () => {
        let works;
        const launches = await launchesOf(card, async (device) => {
          const kernel = await modelled(card, device, launch);
          works = kernel.works;
          await kernel.result.eval();
        });
        for (const [index, counters] of launches.slice(-works.length).entries())
          expectCounted(works[index], counters);
      });
    }

    it("is what the emulator counts for an MLP block, whose temporaries stay in L1", async () => {
      let [plan, operandBytes] = [undefined, 0];
      const launches = await launchesOf(card, async (device) => {
        const shapes = [[1024, 512], [2048, 512], [2048], [512, 2048], [512]];
        const operands = [];
        for (const shape of shapes) {
          operands.push(await tt.zeros(shape, { dtype: "bf16", device }).eval());
          operandBytes += 2 * sizeOf(shape);
        }
        const linear = (x, weight, bias) => x.matmul(weight.transpose(), { precision: "medium" }).add(bias);
        const block = tt.jit((x, up, upBias, down, downBias) =>
          linear(linear(x.layerNorm(), up, upBias).gelu(), down, downBias).add(x),
        );
        const result = block(...operands);
        card.backend.describe = (_, described) => {
          plan = described;
        };
        await tt.explain(result);
        await result.eval();
      });
      const works = lowerPlan(plan, { info: card.driver.info, math: "precise" }).launches.map(({ lowered }) =>
        lowered.work(),
      );
      const ofBlock = launches.slice(-works.length);
      for (const [index, counters] of ofBlock.entries()) expectCounted(works[index], counters);
      const total = (name) => ofBlock.reduce((sum, counters) => sum + counters[name], 0);
      expect(total("dramReadBytes") / operandBytes).to.be.within(1, 1.5);
      expect(total("dramWrittenBytes")).to.equal(2 * 1024 * 512);
    });
  },
  /^emulator:/,
);

/** The emulator has a card's grid, and the simulator a whole chip's. */
const GRIDS = {
  "emulator:wormhole": [8, 8],
  "emulator:blackhole": [10, 11],
  "simulator:wormhole": [9, 8],
  "simulator:blackhole": [10, 13],
};

onEachCard("explain's model of time", (on) => {
  /** Arguments of a jitted function are never uploaded or computed by explain. */
  const modelOf = async (work, ...types) => {
    const args = types.map(([shape, dtype]) => tt.zeros(shape, { dtype, device: on.device }));
    const explanation = await tt.explain(tt.jit(work)(...args));
    return { ...explanation.kernels.at(-1).model, text: String(explanation) };
  };
  const [hertz, bandwidth] = on.name.endsWith("wormhole") ? [1e9, 190e9] : [1.35e9, (190 / 288) * 512e9];
  const square = [[4096, 4096]];

  it("names the limit, gives its time at the published rate, and says that it is a model", async () => {
    const { limit, leastSeconds, text } = await modelOf((a, b) => a.add(b), square, square);
    expect([limit, leastSeconds]).to.deep.equal(["DRAM", 6e-6 + (3 * 4 * 4096 ** 2) / bandwidth]);
    expect(text).to.match(/model, not a measurement: at least (1070|602) µs, DRAM/);
  });

  it("finds each of the other limits", async () => {
    expect(await modelOf((x) => x.gelu().tanh(), square)).to.include({ limit: "vector unit" });
    expect(await modelOf((x) => x.transpose().neg(), square)).to.include({ limit: "reader" });
    // Each core has an equal share, so that none is left idle to save DRAM.
    const [side, depth] = [512, 4096];
    const [rows, columns] = GRIDS[on.name].map((cores) => cores * side);
    const operands = [[[rows, depth]], [[depth, columns]]];
    const { limit, seconds } = await modelOf((a, b) => a.matmul(b, { precision: "high" }), ...operands);
    expect(limit).to.equal("matrix unit");
    expect(seconds["matrix unit"] / ((2 * side ** 2 * depth) / (0.83 * 1024 * hertz))).to.be.within(1, 1.05);
  });

  it("leaves the device alone, and models nothing that runs on the CPU", async () => {
    const x = tt.tensor([1, 2], { device: on.device }).exp().cast("f64");
    const growth = await counted(on.device, async () => {
      expect((await tt.explain(x)).kernels.map((kernel) => "model" in kernel)).to.deep.equal([true, false]);
    });
    expect(growth).to.include({ launches: 0, compiles: 0, uploadedBytes: 0 });
    expect(growth.liveBytes).to.be.at.most(0);
  });
});
