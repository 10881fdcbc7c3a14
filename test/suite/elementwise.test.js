import { expect } from "chai";
import * as tt from "tenstile";
import { expectElements, expectReference, randomTensor } from "../support/compare.js";
import { counted, onEachDevice } from "../support/devices.js";

const SPECIAL = [NaN, -Infinity, -3.5, -1, -0, 0, 0.25, 1, 3e38, Infinity];
const INTEGERS = ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64"];

onEachDevice("elementwise ops", (on) => {
  const tensor = (values, options) => tt.tensor(values, { device: on.device, ...options });
  const random = (shape, options) => randomTensor(shape, { device: on.device, ...options });

  for (const op of [
    "add",
    "sub",
    "mul",
    "div",
    "maximum",
    "minimum",
    "equal",
    "notEqual",
    "less",
    "lessEqual",
    "greater",
    "greaterEqual",
  ]) {
    it(`${op} of every pair of special values`, async () => {
      await expectReference(tensor(SPECIAL, { shape: [SPECIAL.length, 1] })[op](tensor(SPECIAL)), {
        ulps: 1,
      });
    });
  }

  it("selects without arithmetic, so a NaN that is not chosen does no harm", async () => {
    const chosen = tt.where(tensor([true, false, true]), tensor([1, NaN, -Infinity]), tensor([NaN, 2, NaN]));
    await expectElements(chosen, [1, 2, -Infinity]);
  });

  it("has the four ops of logic, on any dtype", async () => {
    const [a, b] = [tensor([0, 0, 2, NaN]), tensor([false, true, false, true])];
    const all = tt.concat([a.logicalAnd(b), a.logicalOr(b), a.logicalXor(b), a.logicalNot()]);
    await expectElements(all, [0, 0, 0, 1, 0, 1, 1, 1, 0, 1, 1, 0, 1, 1, 0, 0]);
  });

  it("broadcasts at every rank, over sizes that are no multiple of 32", async () => {
    const pairs = [
      [[], [1]],
      [[70], [1]],
      [[33, 65], [65]],
      [
        [33, 1],
        [1, 65],
      ],
      [
        [3, 1, 37],
        [2, 1, 5, 1],
      ],
      [
        [2, 1, 2, 1, 2, 1, 3, 5],
        [2, 1, 2, 1, 2, 1, 1],
      ],
      [[0, 3], [3]],
      [
        [4, 0],
        [1, 1, 1],
      ],
    ];
    for (const [a, b] of pairs) await expectReference(random(a).sub(random(b, { seed: 2 })), { ulps: 1 });
  });

  for (const dtype of ["f32", "bf16", "f16"]) {
    it(`runs a ${dtype} chain as one launch, and rounds it once`, async () => {
      const x = random([70, 45], { low: 1, high: 8, dtype });
      const y = tt.div(1, x.neg().mul(Math.LOG2E).exp2().add(1)).mul(x.abs().add(1).log());
      const { launches, cpuFallbacks } = await counted(on.device, () =>
        expectReference(y, { ulps: dtype === "f32" ? 6 : 0.51 }),
      );
      expect([launches, cpuFallbacks]).to.deep.equal([1, 0]);
    });
  }

  it("keeps many bf16 operands at hand, each in its place", async () => {
    const operands = [1, 2, 3, 4, 5, 6, 7].map((seed) =>
      random([37, 45], { dtype: "bf16", low: 1, high: 4, whole: true, seed }),
    );
    const total = operands.reduce((sum, x) => sum.add(x));
    await expectReference(operands.reduce((product, x) => product.mul(x), total).cast("f32"));
  });

  it("rounds at a cast in the middle of a chain", async () => {
    await expectElements(tensor([1.00390625, 1.01171875]).cast("bf16").cast("f32").sub(1), [0, 0.015625]);
  });

  it("truncates and saturates from a float to an integer, with NaN as 0", async () => {
    const x = tensor([-1.9, 1.9, 300, -1e20, 1e20, NaN]);
    await expectElements(x.cast("i32"), [-1, 1, 300, -(2 ** 31), 2 ** 31 - 1, 0]);
    await expectElements(x.cast("u32"), [0, 1, 300, 0, 2 ** 32 - 1, 0]);
    await expectElements(x.cast("i8"), [-1, 1, 127, -128, 127, 0]);
  });

  it("wraps a narrow integer at each step of a chain", async () => {
    await expectElements(tensor([200, 100], { dtype: "u8" }).add(100).floorDivide(2), [22, 100]);
  });

  it("splits a chain that has many inputs, many scalars and many waiting values", async () => {
    const terms = Array.from({ length: 24 }, (_, seed) =>
      random([3, 5], { seed, dtype: "bf16" }).mul(seed + 2),
    );
    const [forward, backward] = [terms, terms.toReversed()].map((list) => list.reduce((a, b) => a.add(b)));
    await expectReference(forward.maximum(backward), { ulps: 0.51, absolute: 1e-5 });
  });

  describe("powi", () => {
    const BASES = [-2, -1, -0.5, 0, 1, 1.0000001, 3, Infinity, NaN];

    it("unrolls a scalar exponent into the fused kernel", async () => {
      for (const n of [0, 5, -3n]) {
        const y = tensor(BASES).powi(n).add(1);
        expect(String(await tt.explain(y)))
          .to.match(/kernel 0/)
          .and.not.to.match(/powi|kernel 1/);
        await expectReference(y, { ulps: 2 });
      }
    });

    it("takes the extremes of i64 and u64 as scalars, with no fallback", async () => {
      const x = tensor([-1, 1, 0.5, -2]);
      const { cpuFallbacks } = await counted(on.device, async () => {
        await expectElements(x.powi(2n ** 64n - 1n), [-1, 1, 0, -Infinity]);
        await expectElements(x.powi(-(2n ** 63n)), [1, 1, Infinity, 0]);
      });
      expect(cpuFallbacks).to.equal(0);
    });

    for (const dtype of INTEGERS) {
      it(`takes a broadcast tensor of ${dtype}, extremes included`, async () => {
        const top = 2n ** BigInt(Number(dtype.slice(1)) - (dtype[0] === "i" ? 1 : 0));
        const exponents = [0n, 1n, 2n, 7n, top - 1n, ...(dtype[0] === "i" ? [-1n, -4n, -top] : [])];
        const x = tensor(
          BASES.filter((base) => base !== 1.0000001),
          { shape: [8, 1] },
        );
        const y = x.powi(tensor(exponents, { dtype }));
        const { cpuFallbacks } = await counted(on.device, () => expectReference(y, { ulps: 2 }));
        expect(cpuFallbacks).to.equal(on.isCard && dtype.endsWith("64") ? 1 : 0);
      });
    }

    it("computes a half type in f32", async () => {
      await expectElements(tensor([1.0078125], { dtype: "bf16" }).powi(100), [1.0078125 ** 100], {
        ulps: 0.51,
      });
    });
  });

  describe("complex", () => {
    it("computes on the CPU, and gives pairs or interleaved parts", async () => {
      const z = tt.complex(tensor([3, -4]), tensor([4, 0]));
      expect(await z.mul(z.conj()).add(1).toArray()).to.deep.equal([
        { re: 26, im: 0 },
        { re: 17, im: 0 },
      ]);
      expect(await z.sqrt().data()).to.deep.equal(Float32Array.of(2, 1, 0, 2));
      await expectElements(z.abs().add(z.real()).sub(z.imag()), [4, 0]);
    });

    it("reduces and multiplies matrices", async () => {
      const z = tt.complex(random([5, 7], { dtype: "f64" }), random([5, 7], { dtype: "f64", seed: 2 }));
      for (const y of [z.sum(0), z.mean(), z.prod(1), z.matmul(z.transpose()), z.powi(-3)]) {
        await expectReference(y, { ulps: 16, absolute: 1e-14 });
      }
    });
  });
});
