// The work behind explain's model of time is worked out from sizes. Here the emulator counts the same launches.
import { expect } from "chai";
import * as tt from "tenstile";
import { lower } from "#lib/backends/tenstorrent/lower/index.js";
import { Device } from "#lib/runtime/device.js";
import { Session } from "#lib/runtime/session.js";
import { counted, onEachCard } from "../support/devices.js";
import { onEachBackend } from "./card.js";

/** Each is one launch, given a maker of computed tensors. */
const LAUNCHES = {
  "a chain": async (make) =>
    (await make([500, 700]))
      .exp()
      .mul(3)
      .add(await make([700]))
      .tanh(),
  "a bf16 chain": async (make) => (await make([500, 700], "bf16")).gelu(),
  "a cast": async (make) => (await make([40, 1000])).cast("bf16"),
  "a long vector": async (make) => (await make([100_003])).log(),
  "a transposed copy": async (make) => (await make([70, 100])).transpose().reshape([7000]),
  "a gather": async (make) => (await make([50, 100])).gather(await make([45], "i32")),
  "a scatter": async (make) =>
    tt.assign(await make([50, 100]), await make([1, 100]), { indices: await make([1], "i32") }),
  quantizing: async (make) => (await make([100, 70])).quantize("bfp8_b"),
  unpacking: async (make) => (await (await make([100, 64])).quantize("bfp8_b").eval()).neg(),
  "a matmul with a bias": async (make) =>
    (await make([300, 200])).matmul((await make([500, 200], "bf16")).transpose()).add(await make([500])),
  "a batch of matmuls": async (make) =>
    (await make([70, 40, 64])).matmul(await make([70, 64, 96]), { precision: "high" }),
  "a row by quantized weights": async (make) =>
    (await make([1, 700])).matmul((await (await make([3000, 700])).quantize("bfp8_b").eval()).transpose()),
  "an exact matmul": async (make) =>
    (await make([4, 512])).matmul((await make([64, 512])).transpose(), { precision: "highest" }),
  "a line that is read twice": async (make) => (await make([32, 20_000])).softmax(),
  attention: async (make) =>
    tt.attention(await make([3, 100, 64]), await make([3, 200, 64]), await make([3, 200, 96]), {
      precision: "high",
    }),
  "exact attention": async (make) =>
    tt.attention(await make([3, 100, 64]), await make([3, 200, 64]), await make([3, 200, 96])),
};
for (const op of ["sum", "prod", "max", "min", "argmax", "mean", "var", "std", "softmax", "logSoftmax"])
  LAUNCHES[op] = async (make) => (await make([96, 256]))[op](-1);
for (const op of ["layerNorm", "rmsNorm"]) LAUNCHES[op] = async (make) => (await make([96, 256]))[op]();

onEachBackend(
  "Modelled work",
  (card) => {
    for (const [name, launch] of Object.entries(LAUNCHES)) {
      it(`is what the emulator counts for ${name}`, async () => {
        const device = new Device(new Session("card", async () => card.backend));
        const result = await launch((shape, dtype) => tt.zeros(shape, { dtype, device }).eval());
        const kernels = [];
        card.backend.describe = (kernel) => kernels.push(kernel);
        await tt.explain(result);
        const work = lower(kernels[0], { info: card.driver.info, math: "precise" }).work();

        const { launches, dramReadBytes, dramWrittenBytes } = await counted(device, () => result.eval());
        const { mostTileProducts, mostVectorInstructions, mostDramReadBytes } = card.driver.counters();
        expect(launches).to.equal(1);
        expect(work).to.include({ dramReadBytes, dramWrittenBytes, tileProducts: mostTileProducts });
        // Most routines' sizes are those of the SDK compiler's output, which the emulator only comes near.
        expect(work.vectorInstructions).to.be.within(
          0.85 * mostVectorInstructions,
          1.05 * mostVectorInstructions,
        );
        expect(work.nocBytes).to.be.within(
          0.5 * mostDramReadBytes,
          Math.max(mostDramReadBytes, dramWrittenBytes),
        );
      });
    }
  },
  /^emulator:/,
);

/** The emulator has a card's grid, and the simulator a whole chip's. */
const CORES = {
  "emulator:wormhole": 64,
  "emulator:blackhole": 110,
  "simulator:wormhole": 72,
  "simulator:blackhole": 130,
};

onEachCard("explain's model of time", (on) => {
  /** Arguments of a jitted function are never uploaded or computed by explain. */
  const modelOf = async (work, ...types) => {
    const args = types.map(([shape, dtype]) => tt.zeros(shape, { dtype, device: on.device }));
    const explanation = await tt.explain(tt.jit(work)(...args));
    return { ...explanation.kernels.at(-1).model, text: String(explanation) };
  };
  const [hertz, bandwidth] = on.name.endsWith("wormhole") ? [1e9, 288e9] : [1.35e9, 512e9];
  const square = [[4096, 4096]];

  it("names the limit, gives its time at the published peak, and says that it is a model", async () => {
    const { limit, leastSeconds, text } = await modelOf((a, b) => a.add(b), square, square);
    expect([limit, leastSeconds]).to.deep.equal(["DRAM", (3 * 4 * 4096 ** 2) / bandwidth]);
    expect(text).to.match(/model, not a measurement: at least (699|393) µs, DRAM/);
  });

  it("finds each of the other limits", async () => {
    expect(await modelOf((x) => x.gelu(), square)).to.include({ limit: "vector unit" });
    expect(await modelOf((x) => x.concat(x), [[32, 32]])).to.include({ limit: "NoC" });
    const { limit, leastSeconds } = await modelOf(
      (a, b) => a.matmul(b, { precision: "high" }),
      square,
      square,
    );
    const cores = CORES[on.name];
    expect(limit).to.equal("matrix unit");
    expect(leastSeconds / ((2 * 4096 ** 3) / (1024 * cores * hertz))).to.be.within(1, 1.15);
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
