import { expect } from "chai";
import * as tt from "tenstile";
import { graphOf, printGraph, reference } from "tenstile/passes";
import {
  expectElements,
  expectReference,
  expectRejection,
  expectThrow,
  randomTensor,
} from "../support/compare.js";
import { counted, onEachDevice } from "../support/devices.js";

const SHAPES = [
  [
    [37, 45],
    [45, 70],
  ],
  [
    [1, 100],
    [100, 65],
  ],
  [[33], [33]],
  [
    [2, 3, 5, 40],
    [3, 40, 7],
  ],
  [
    [3, 33, 40],
    [40, 5],
  ],
  [
    [5, 0],
    [0, 3],
  ],
  [
    [0, 4],
    [4, 3],
  ],
];

onEachDevice("matmul", (on) => {
  const random = (shape, options) => randomTensor(shape, { device: on.device, ...options });
  const trueF32 = (a) => Math.max(a.shape.at(-1), 16) * 2 ** -22;

  /** The error allowed is a share of the sum of the products' magnitudes. */
  async function expectProduct(a, b, share, options) {
    const magnitudes = await reference(a.abs().matmul(b.abs()));
    await expectReference(a.matmul(b, options), {
      ulps: 0.5,
      absolute: magnitudes.map((total) => share * total),
    });
  }

  it("is true f32 by default", async () => {
    for (const [left, right] of SHAPES) {
      const a = random(left);
      await expectProduct(a, random(right, { seed: 2 }), trueF32(a));
    }
  });

  it("is good to the matrix unit's 11 bits at high precision, and to f32 on the CPU", async () => {
    for (const [left, right] of SHAPES) {
      const a = random(left);
      await expectProduct(a, random(right, { seed: 2 }), on.isCard ? 2 ** -9 : trueF32(a), {
        precision: "high",
      });
    }
  });

  it("takes the matrix unit by default only if an operand is narrow or quantized, under jit too", async () => {
    const [a, b] = [random([3, 40]), random([40, 40], { seed: 2 })];
    const jitted = tt.jit(tt.matmul);
    for (const [right, precision] of [
      [b, "highest"],
      [b.quantize("bfp8_b"), "high"],
      [b.cast("bf16"), "high"],
    ]) {
      for (const y of [a.matmul(right.transpose()), tt.attention(a, right, right, { precision: "default" })])
        expect(printGraph(graphOf(y)))
          .to.include(`precision ${precision}`)
          .and.not.include(`${precision}est`);
      await right.eval();
      await expectElements(jitted(a, right), Array.from(await a.matmul(right, { precision }).data()));
    }
  });

  it("takes the lower fidelities", async () => {
    const [a, b] = [random([37, 45]), random([45, 70], { seed: 2 })];
    await expectProduct(a, b, on.isCard ? 2 ** -5 : trueF32(a), { precision: "medium" });
    await expectProduct(a, b, on.isCard ? 2 ** -3 : trueF32(a), { precision: "low" });
  });

  it("takes transposed operands and narrow weights as they are", async () => {
    const [a, weights] = [
      random([45, 37]).transpose(),
      random([70, 45], { dtype: "bf16", seed: 2 }).transpose(),
    ];
    const { launches } = await counted(on.device, () =>
      expectProduct(a, weights, on.isCard ? 2 ** -9 : trueF32(a)),
    );
    expect(launches).to.equal(1);
  });

  for (const dtype of ["bf16", "f16"]) {
    it(`accumulates ${dtype} in f32`, async () => {
      const ones = tt.tensor(new Array(4096).fill(1), { dtype, device: on.device });
      await expectElements(ones.matmul(ones), [4096]);
    });
  }

  it("adds a bf16 operand to a product in its place, and rounds to bf16", async () => {
    const whole = (shape, seed) => random(shape, { dtype: "bf16", low: -4, high: 5, whole: true, seed });
    await expectReference(
      whole([37, 5], 1)
        .matmul(whole([5, 70], 2))
        .add(whole([37, 70], 3))
        .add(0.5),
    );
  });

  it("keeps what lies beside its operands out of the sum", async () => {
    const poisoned = (shape) =>
      random(shape, { dtype: "i32", low: -3, high: 4 }).cast("f32").pad(1, NaN).eval();
    const [a, b] = [await poisoned([5, 7]), await poisoned([7, 3])].map((x) => x.slice([1, -1], [1, -1]));
    await expectReference(a.matmul(b), { absolute: Number.MIN_VALUE });
  });

  it("multiplies integers exactly, wrapping", async () => {
    const a = random([5, 40], { dtype: "i32", low: -(2 ** 20), high: 2 ** 20 });
    await expectReference(a.matmul(a.transpose()));
  });

  it("fuses the bias and the activation after it, and says how accurate it is", async () => {
    const y = random([37, 45])
      .matmul(random([45, 70], { seed: 2 }))
      .add(random([70], { seed: 3 }))
      .gelu();
    if (on.isCard) expect(String(await tt.explain(y))).to.match(/matrix unit/);
    const { launches, cpuFallbacks } = await counted(on.device, () =>
      expectReference(y, { absolute: on.isCard ? 0.02 : 1e-5 }),
    );
    expect([launches, cpuFallbacks]).to.deep.equal([1, 0]);
  });
});

onEachDevice("attention", (on) => {
  const random = (shape, seed) => randomTensor(shape, { device: on.device, seed });
  const expectAttention = (y) => expectReference(y, { absolute: 2e-6 });
  const inputs = () => [random([2, 4, 37, 20], 1), random([2, 2, 45, 20], 2), random([2, 2, 45, 33], 3)];

  it("is what softmax and matmul would give", async () => {
    const [q, k, v] = [1, 2, 3].map((seed) => random([2, 37, 20], seed));
    const spelled = q.matmul(k.transpose(-1, -2)).mul(0.25).softmax().matmul(v);
    await expectElements(tt.attention(q, k, v, { scale: 0.25 }), await reference(spelled), {
      absolute: 2e-6,
    });
  });

  it("shares keys among heads, and hides them by cause, length and mask", async () => {
    await expectAttention(tt.attention(...inputs(), { causal: true, lengths: [45, 9] }));
    await expectAttention(tt.attention(...inputs(), { mask: random([4, 1, 45], 4).greater(0) }));
    await expectAttention(tt.attention(...inputs(), { mask: random([37, 45], 4), keyStart: 3 }));
  });

  it("takes a mask in bf16", async () => {
    const [q, k] = [random([37, 8]), random([40, 8], { seed: 2 })];
    const mask = random([37, 40], { dtype: "bf16", low: -4, high: 4, seed: 3 });
    await expectReference(tt.attention(q, k, k, { mask }), { absolute: 1e-5 });
  });

  it("ignores what hidden keys hold, and gives zeros to a query that sees none", async () => {
    const kv = tt.tensor(
      [
        [1, 2],
        [NaN, Infinity],
      ],
      { device: on.device },
    );
    await expectElements(tt.attention(random([2, 2], 1), kv, kv, { keyEnd: [1, 0] }), [1, 2, 0, 0], {
      absolute: 1e-6,
    });
  });

  describe("with a block table", () => {
    const pools = () => [random([2, 160, 20], 2), random([2, 160, 33], 3)];

    it("finds each sequence's keys in a pool, by its block table", async () => {
      const blockTable = [[[[4, 0, 2]]], [[[1, -1, 99]]], [[[3, 4, 7]]]];
      const keyEnd = [[[70]], [[32]], [[33]]];
      await expectAttention(tt.attention(random([3, 4, 1, 20], 1), ...pools(), { blockTable, keyEnd }));
      const prefill = { blockTable: [9, 3, 1], causal: true, keyStart: 35 };
      await expectAttention(tt.attention(random([4, 37, 20], 1), ...pools(), prefill));
    });

    it("refuses a block outside the pool, and a pool that is not whole blocks", async () => {
      const q = random([4, 1, 20], 1);
      for (const block of [5, -1])
        await expectRejection(
          tt.attention(q, ...pools(), { blockTable: [0, block] }).data(),
          "OUT_OF_RANGE",
          new RegExp(`received ${block}`),
        );
      expectThrow(() => tt.attention(...inputs(), { blockTable: [0] }), "INVALID_SHAPE", /whole blocks/);
      for (const blockTable of [0, [[0], [1]]])
        expectThrow(() => tt.attention(q, ...pools(), { blockTable }), "INVALID_SHAPE", /blockTable/);
    });
  });

  it("splits and merges heads with no launch of their own", async () => {
    const packed = random([37, 3 * 64], 1)
      .reshape([37, 3, 2, 32])
      .permute([1, 2, 0, 3]);
    const merged = tt
      .attention(packed.slice(0), packed.slice(1), packed.slice(2))
      .permute([1, 0, 2])
      .reshape([37, 64]);
    expect(await counted(on.device, () => expectAttention(merged))).to.include({ launches: 1 });
  });
});
