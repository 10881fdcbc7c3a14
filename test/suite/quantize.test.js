import { expect } from "chai";
import * as tt from "tenstile";
import { checkGraph, graphOf, reference } from "tenstile/passes";
import { expectElements, randomTensor } from "../support/compare.js";
import {
  counted,
  countedAfterCollecting,
  onEachCard,
  onEachDevice,
  sharedDevice,
} from "../support/devices.js";

const HIGH = { precision: "high" };
const TILE_BYTES = 1088;
const quantize = (x) => tt.quantize(x, "bfp8_b");

/** Blocks of many sizes, with values of many sizes in each. */
function weights(shape, device, dtype = "f32") {
  const values = Float32Array.from(
    { length: shape.reduce((size, length) => size * length) },
    (_, at) => Math.sin(at * at) * 2 ** ((at % 5) + (Math.floor(at / 23) % 9) - 8),
  );
  return tt.tensor(values, { shape, dtype, device });
}

/** A quantized tensor, computed, and a plain one of the values that it should have. */
async function twins(source) {
  const { shape, dtype, device } = source;
  const packed = quantize(source);
  const plain = tt.tensor(await reference(packed), { shape, dtype, device });
  return Promise.all([packed.eval(), plain.eval()]);
}

async function expectSame(use, [packed, plain]) {
  await expectElements(use(packed), Array.from(await use(plain).data()));
}

const BLOCKS = {
  "rounds to nearest, and ties to even": [
    [64, 0.4, 0.6, 0.5, 1.5, 2.5, -2.5, -3.5, 0.5 + 2 ** -24, -0.4],
    [64, 0, 1, 0, 2, 2, -2, -4, 1, 0],
  ],
  "stops at 127 steps": [
    [127.9, -127.5, 3, 2 ** -40],
    [127, -127, 3, 0],
  ],
  "stays finite": [
    [3.4e38, 1e30],
    [127 * 2 ** 121, 0],
  ],
  "has no step under 2^-126": [
    [2 ** -123, 1.25 * 2 ** -126, 0.75 * 2 ** -126, -(2 ** -140)],
    [2 ** -123, 2 ** -126, 2 ** -126, 0],
  ],
  "keeps zeros": [
    [0, -0],
    [0, 0],
  ],
  "spreads a NaN": [[1, NaN], new Array(16).fill(NaN)],
  "makes NaN of an infinity": [[-Infinity, 1], new Array(16).fill(NaN)],
};

onEachDevice("quantize", (on) => {
  for (const [title, blocks] of Object.entries(BLOCKS)) {
    it(title, async () => {
      // Those after it are a short block, which it must not affect.
      const [given, wanted] = blocks.map((block) => [
        ...block,
        ...new Array(16 - block.length).fill(0),
        0.25,
        -1,
      ]);
      const quantized = tt.tensor(given, { device: on.device }).quantize("bfp8_b");
      expect(await reference(quantized)).to.deep.equal(wanted);
      expect(await quantized.toArray()).to.deep.equal(wanted);
    });
  }

  for (const dtype of on.isSimulator ? ["bf16"] : ["f32", "bf16", "f16"]) {
    it(`gives the reference's ${dtype} values for ragged views, and changes them no more`, async () => {
      const source = weights([2, 37, 50], on.device, dtype);
      for (const view of [source, source.transpose(1, 2).slice(null, [3])]) {
        const quantized = quantize(view);
        expect(quantized).to.deep.include({ dtype, shape: view.shape });
        checkGraph(graphOf(quantized));
        const wanted = await reference(quantized);
        await expectElements(quantized, wanted);
        await expectElements(quantize(quantized), wanted);
      }
    });
  }

  it("keeps a sign and three bits in bfp4_b", async () => {
    const given = [7.9, -7.5, 0.5, 1.5, 2.5, -3.5, 0.6, -0.4, 4];
    const wanted = [7, -7, 0, 2, 2, -4, 1, 0, 4];
    expect(await tt.tensor(given, { device: on.device }).quantize("bfp4_b").toArray()).to.deep.equal(wanted);
    const packed = weights([2, 37, 50], on.device).quantize("bfp4_b");
    const pair = [packed, tt.tensor(await reference(packed), { shape: packed.shape, device: on.device })];
    await expectSame((w) => w, pair);
    await expectSame((w) => w.slice(null, null, [3, 44]).neg(), pair);
    await expectSame((w) => weights([3, 50], on.device).matmul(w.slice(1).transpose(), HIGH), pair);
  });

  it("takes a scalar, nothing, and f64", async () => {
    const { device } = on;
    expect(await quantize(tt.tensor(1.01, { device })).toArray()).to.equal(65 / 64);
    expect(await quantize(tt.zeros([0], { device })).toArray()).to.deep.equal([]);
    const narrowed = quantize(tt.tensor([[64, 0.7]], { dtype: "f64", device }));
    expect(await narrowed.data()).to.deep.equal(Float32Array.of(64, 1));
  });

  it("refuses other formats and dtypes", () => {
    const x = tt.ones([2, 2], { device: on.device });
    expect(() => x.quantize("bfp2_b")).to.throw(tt.TenstileError, /bfp8_b.*bfp4_b.*bfp2_b/);
    expect(() => quantize(x.cast("i32"))).to.throw(tt.TenstileError, /floats.*i32/);
    expect(["bf16", "i32"].map((dtype) => on.device.supports("quantize", dtype))).to.deep.equal([
      true,
      false,
    ]);
  });

  it("is its values to every other op", async () => {
    const pair = await twins(weights([18, 35], on.device));
    await expectSame((w) => w.add(w.slice(3)), pair);
    await expectSame((w) => w.transpose().slice([null, null, -6], [5, 17]), pair);
    await expectSame((w) => w.gather([17, 0, 9]), pair);
    await expectSame((w) => w.max(0), pair);
    await expectSame((w) => w.cast("f64").add(1), pair);
    await expectSame((w) => tt.attention(w, w, w, HIGH), pair);
  });

  it("multiplies as its values do, on either side, transposed and in part", async () => {
    const pair = await twins(weights([2, 40, 70], on.device));
    const x = (...shape) => weights(shape, on.device);
    await expectSame((w) => x(33, 40).matmul(w, HIGH), pair);
    await expectSame((w) => x(3, 70).matmul(w.slice(1).transpose(), HIGH), pair);
    await expectSame((w) => w.matmul(x(70, 5), HIGH), pair);
    await expectSame((w) => x(3, 35).matmul(w.slice(0, [0, 35], [1]), HIGH), pair);
  });

  it("is never written in place", async () => {
    const source = weights([40, 70], on.device);
    const [packed, plain] = await twins(source);
    const wanted = Array.from(await plain.data());
    const spent = tt.scope(() => quantize(source).add(1e-3));
    await expectElements(spent, Array.from(await plain.add(1e-3).data()));

    const before = packed.neg().neg();
    tt.assign(packed.slice(0, [0, 1]), 0.3);
    await expectElements(packed, wanted.with(0, Math.fround(0.3)));
    await expectElements(before, wanted);
  });

  it("may be an argument of a jitted function, or a part of one", async () => {
    const source = weights([40, 70], on.device);
    const pair = await twins(source);
    const x = weights([3, 40], on.device);
    await expectSame(
      tt.jit((w) => x.matmul(w, HIGH)),
      pair,
    );
    await expectElements(
      tt.jit((w) => x.matmul(quantize(w)))(source),
      Array.from(await x.matmul(pair[1], HIGH).data()),
    );
  });
});

onEachCard("quantized weights", (on) => {
  it("take 1,088 bytes a tile, also when they come from another device", async () => {
    const cpu = await sharedDevice("cpu");
    for (const [home, pack] of [
      [on.device, quantize],
      [cpu, quantize],
      [cpu, tt.jit(quantize)],
    ]) {
      const packed = await tt.scope(() =>
        pack(randomTensor([64, 90], { device: home }))
          .to(on.device)
          .eval(),
      );
      expect((await countedAfterCollecting(on.device, () => packed.dispose())).liveBytes).to.equal(
        -6 * TILE_BYTES,
      );
    }
  });

  for (const format of ["bfp8_b", "bfp4_b"]) {
    it(`are made ${format} by the host as they move, just as the card would`, async () => {
      const cpu = await sharedDevice("cpu");
      const edges = Object.values(BLOCKS).map(([block]) => [
        ...block,
        ...new Array(16 - block.length).fill(0),
      ]);
      const sources = [
        tt.tensor(edges, { device: cpu }),
        weights([2, 37, 50], cpu),
        weights([22 * 32 - 3, 40], cpu, "bf16"),
      ];
      for (const source of sources) {
        const packed = source.to(on.device).quantize(format);
        expect(await counted(on.device, () => packed.eval())).to.include({ launches: 0 });
        const wanted = await reference(source.quantize(format));
        await expectElements(packed, wanted);
        await expectElements((await source.to(on.device).eval()).quantize(format), wanted);
      }
    });
  }

  it("are said to be slow where the matrix unit cannot take them as they are", async () => {
    const [x, packed] = [tt.ones([3, 40], { device: on.device }), quantize(weights([40, 70], on.device))];
    expect(String(await tt.explain(x.matmul(packed))))
      .to.include("quantize")
      .and.not.include("unpacked");
    expect(String(await tt.explain(x.matmul(packed.slice(null, [1]))))).to.include("bfp8_b is unpacked");
  });

  if (on.isSimulator) return;
  it("reach the matrix unit at that size", async () => {
    const [[tall], [wide]] = [
      await twins(weights([96, 32], on.device)),
      await twins(weights([32, 96], on.device)),
    ];
    const x = await weights([32, 96], on.device).eval();
    for (const right of [tall, wide.transpose()]) {
      const { launches, dramReadBytes } = await counted(on.device, () => x.matmul(right).eval());
      expect([launches, dramReadBytes]).to.deep.equal([1, 3 * 4096 + 3 * TILE_BYTES]);
    }
  });
});
