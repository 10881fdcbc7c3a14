// Arguments and scales at which f32 arithmetic overflows, underflows or cancels on the way to a result that is an f32.
import { expect } from "chai";
import * as tt from "tenstile";
import { expectElements, expectReference, randomTensor, randomValues } from "../support/compare.js";
import { counted, onEachCard, onEachDevice } from "../support/devices.js";

const LARGEST = 3.4028234663852886e38;
const SCALES = [1e-30, 1e-20, 1e-3, 1, 1e18, 1e30, 1e38];
/** Half an ULP for each of the 375 additions that a lane of a card makes along 12,000 elements. */
const LONG_ULPS = 188;

onEachDevice("the range of f32", (on) => {
  const tensor = (values, options) => tt.tensor(values, { device: on.device, ...options });
  const random = (shape, seed, dtype) => randomTensor(shape, { device: on.device, seed, dtype });
  const row = (length, scale, seed = 1) =>
    Array.from(randomValues(length, { low: -0.5, seed }), (value) => value * scale);

  /** A row at each scale, beside rows that are constant, or that hold an infinity or NaN. */
  function mixedRows(length = 70) {
    const constant = [0, 1e30, -LARGEST].map((value) => new Array(length).fill(value));
    const special = [Infinity, NaN].map((value) => row(length, 1).with(3, value));
    return tensor([...SCALES.map((scale) => row(length, scale)), ...constant, ...special]);
  }

  /** Rows too long for L1, whose scale changes at the very start or end. */
  const longRows = () =>
    tensor([
      [...row(11_960, 1e-30), ...row(40, 1e30)],
      [...row(40, 1e30), ...row(11_960, 1e-30)],
      [...row(11_000, 1e20), ...row(1000, 1e21)],
    ]);

  it("takes sin, cos and tan of any argument", async () => {
    await expectElements(tensor([2e6]).sin(), [-0.6557143], { ulps: 2 });
    // No f32 is nearer to a multiple of pi / 2 than the first.
    const x = tensor([16367173 * 2 ** 72, 252.89821, 1e30, -1e30, LARGEST, 1e-37, 0.5, -Infinity, NaN]);
    for (const op of ["sin", "cos", "tan"]) await expectReference(x[op](), { ulps: 4 });
  });

  it("normalizes 512 values of 1e18 to 1", async () => {
    await expectElements(tensor(new Array(512).fill(1e18)).rmsNorm(), new Array(512).fill(1), { ulps: 2 });
  });

  for (const op of ["rmsNorm", "layerNorm"]) {
    it(`takes ${op} of each row at its own scale`, async () => {
      for (const epsilon of [0, 1e-5])
        await expectReference(mixedRows()[op]({ epsilon }), { absolute: 1e-6 });
      await expectReference(tensor([1e-30, -1e-30])[op](), { ulps: 4 });
      await expectReference(longRows()[op](), { ulps: LONG_ULPS, absolute: 1e-6 });
    });
  }

  for (const op of ["var", "std", "mean"]) {
    it(`takes ${op} of each row or column at its own scale`, async () => {
      await expectReference(mixedRows()[op](-1), { ulps: 8 });
      await expectReference(mixedRows().transpose()[op](0), { ulps: 8 });
      await expectReference(longRows()[op](-1), { ulps: LONG_ULPS });
    });
  }

  it("takes a sum whose parts overflow", async () => {
    const x = tensor([
      [3e38, 3e38, -3e38, -2e38],
      [3e38, -3e38, 3e38, -2e38],
      [3e38, 3e38, 0, 0],
      [1e-37, 1e-37, 0, 0],
    ]);
    await expectElements(x.sum(-1), [1e38, 1e38, Infinity, 2e-37], { ulps: 8 });
  });

  it("takes a product whose parts overflow and underflow", async () => {
    const [large, small] = [1e30, 1e-30].map((value) => new Array(5).fill(value));
    const rows = [0, 1, -Infinity, NaN].map((last) => [...large, ...small, last]);
    await expectReference(tensor([...rows, [...large, ...large, -1], [...small, ...small, 1]]).prod(-1), {
      ulps: 8,
    });
  });

  it("takes softmax of each row at its own scale", async () => {
    await expectReference(mixedRows().softmax(), { ulps: 8 });
  });

  it("keeps small powers beside the largest in logSoftmax", async () => {
    await expectElements(tensor([0, -18, -18]).logSoftmax(), [-3.0459958e-8, -18, -18], { ulps: 2 });
    await expectReference(mixedRows().logSoftmax(), { ulps: 8 });
    const peaks = (first, last) => [first, ...new Array(11_998).fill(-30), last];
    await expectReference(tensor([peaks(0, -20), peaks(-20, 0), peaks(0, 0)]).logSoftmax(), {
      ulps: LONG_ULPS,
    });
  });

  it("multiplies f32 matrices in f32, NaN included", async () => {
    await expectElements(tensor([[4097]]).matmul(tensor([[1]])), [4097]);
    await expectElements(tensor([[NaN, 1]]).matmul(tensor([[0], [1]])), [NaN]);
  });

  it("multiplies narrow and quantized operands in f32 when asked", async () => {
    const [a, b] = [random([5, 40], 1), random([40, 33], 2)];
    for (const right of [b.cast("bf16"), b.quantize("bfp8_b")])
      await expectReference(a.matmul(await right.eval(), { precision: "highest" }), { absolute: 2e-6 });
  });

  it("attends in f32, with grouped heads, a mask and bounds", async () => {
    const [q, k, v] = [random([1, 4, 37, 40], 1), random([1, 2, 45, 40], 2), random([1, 2, 45, 33], 3)];
    const y = tt.attention(q, k, v, { causal: true, mask: random([37, 45], 4), keyStart: 3 });
    const { cpuFallbacks } = await counted(on.device, () => expectReference(y, { absolute: 5e-7 }));
    expect(cpuFallbacks).to.equal(0);
  });

  it("attends to NaN and infinities only where a query sees them", async () => {
    const k = tensor([[0], [0], [NaN], [Infinity], [0]]);
    const v = tensor([
      [4097, 1],
      [NaN, Infinity],
      [1, 1],
      [1, 1],
      [NaN, NaN],
    ]);
    const bounds = { keyStart: [0, 0, 2, 3, 0, 4], keyEnd: [1, 2, 3, 4, 0, 5] };
    const y = tt.attention(tensor(new Array(6).fill([1])), k, v, {
      ...bounds,
      mask: tensor([0, 0, 0, 0, -Infinity]),
    });
    await expectElements(y, [4097, 1, NaN, Infinity, NaN, NaN, NaN, NaN, 0, 0, 0, 0]);
  });

  it("attends to narrow and quantized operands in f32 when asked", async () => {
    const [k, v] = [random([40, 40], 2, "bf16"), await random([40, 33], 3).quantize("bfp8_b").eval()];
    const y = tt.attention(random([5, 40], 1), k, v, { precision: "highest" });
    await expectReference(y, { absolute: 5e-7 });
  });
});

onEachCard("attention in f32", (on) => {
  it("tells a query whose scores are all -Infinity from one that sees no key", async () => {
    const [q, k, v] = [[[1], [1]], [[-Infinity]], [[1]]].map((values) =>
      tt.tensor(values, { device: on.device }),
    );
    await expectElements(tt.attention(q, k, v, { keyEnd: [1, 0] }), [NaN, 0]);
  });
});
