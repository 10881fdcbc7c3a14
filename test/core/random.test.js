// What the draws are, on the CPU. test/suite/random.test.js holds every other device to the CPU's bits.
import { expect } from "chai";
import * as tt from "tenstile";
import { erf } from "#lib/ir/reference/real.js";
import { integersBelow } from "#lib/tensor/random/integers.js";
import { normalFrom } from "#lib/tensor/random/normal.js";
import { elementsOf, expectElements, expectThrow, randomValues } from "../support/compare.js";
import { sharedDevice } from "../support/devices.js";

const device = await sharedDevice("cpu");
const seeded = (seed, dtype) => ({ seed, dtype, device });
const wordsOf = (values) => tt.tensor(values, { dtype: "u32", device });
const normalCdf = (z) => (1 + erf(z * Math.SQRT1_2)) / 2;

/** Pearson's test that these bins are equally likely. Too even a spread fails too. */
function expectEven(bins, binCount) {
  const counts = new Array(binCount).fill(0);
  for (const bin of bins) counts[bin]++;
  expect(Object.keys(counts)).to.have.length(binCount);
  const mean = bins.length / binCount;
  const statistic = counts.reduce((sum, count) => sum + (count - mean) ** 2 / mean, 0);
  expect(statistic).to.be.closeTo(binCount - 1, 4 * Math.sqrt(2 * (binCount - 1)));
}

describe("random draws", () => {
  const SAMPLES = 200_000;
  const binned = (values, binCount) => Array.from(values, (x) => Math.floor(x * binCount));

  it("of rand are even, alone and in pairs of neighbours and of seeds", async () => {
    const [first, second] = await Promise.all([1, 2].map((seed) => tt.rand([SAMPLES], seeded(seed)).data()));
    expectEven(binned(first, 1000), 1000);
    const [a, b] = [first, second].map((values) => binned(values, 16));
    expectEven(
      a.map((bin, i) => 16 * bin + b[i]),
      256,
    );
    expectEven(
      a.flatMap((bin, i) => (i % 2 ? 16 * bin + a[i - 1] : [])),
      256,
    );
  });

  it("of rand are even and below 1 in every float dtype", async () => {
    for (const [dtype, bins] of Object.entries({ f8e5m2: 4, f8e4m3: 8, bf16: 128, f16: 1024, f64: 1000 }))
      expectEven(binned(await elementsOf(tt.rand([50_000], seeded(3, dtype))), bins), bins);
    const lowBits = Array.from(await tt.rand([50_000], seeded(3, "f64")).data(), (x) => (x * 2 ** 52) % 256);
    expectEven(lowBits, 256);
  });

  it("of randn are normal", async () => {
    expectEven(binned(Array.from(await tt.randn([SAMPLES], seeded(4)).data(), normalCdf), 1000), 1000);
  });

  it("of randn invert the distribution, from its middle to the end of its tail", async () => {
    // Each word with its deviate, by mpmath.
    const known = [
      [0, 6.337957755],
      [2, 6.166429518],
      [254, 5.420682836],
      [65536, 4.324915677],
      [16777216, 2.885634894],
      [268435458, 1.862731862],
      [1073741824, 1.15034938],
      [2147483646, 0.6744897506],
      [2147483648, 0.6744897498],
      [3221225472, 0.3186393637],
      [4294901760, 1.912376424e-5],
      [4294967294, 2.918099373e-10],
    ];
    for (const sign of [1, -1]) {
      const words = wordsOf(known.map(([word]) => word + Number(sign < 0)));
      await expectElements(
        normalFrom(words),
        known.map(([, z]) => sign * z),
        { ulps: 16 },
      );
    }
  });

  it("of randint are even where a remainder or one scaled word would be far from it", async () => {
    const values = await tt.randint(0, 3 * 2 ** 30, [SAMPLES], seeded(5, "u32")).data();
    expectEven(
      Array.from(values, (x) => Math.floor(x / 2 ** 25)),
      96,
    );
    expectEven(
      Array.from(values, (x) => x % 96),
      96,
    );
    const long = await tt.randint(0n, 3n << 62n, [50_000], seeded(5, "u64")).data();
    expectEven(
      Array.from(long, (x) => Number(x >> 57n)),
      96,
    );
    expectEven(
      Array.from(long, (x) => Number(x % 96n)),
      96,
    );
  });

  it("of randint cover the range up to the ends of a dtype, and no more", async () => {
    for (const [dtype, low, high] of [
      ["i8", -128n, 128n],
      ["u8", 200n, 256n],
      ["i32", -(2n ** 31n), 50n - 2n ** 31n],
      ["i64", 2n ** 63n - 70n, 2n ** 63n],
    ]) {
      const values = await tt.randint(low, high, [20_000], seeded(6, dtype)).data(dtype);
      expectEven(
        Array.from(values, (x) => Number(BigInt(x) - low)),
        Number(high - low),
      );
    }
    const whole = await tt.randint(-(2 ** 31), 2 ** 31, [20_000], seeded(6)).data("i32");
    expectEven(
      Array.from(whole, (x) => (x >> 24) + 128),
      256,
    );
    await expectElements(tt.randint(7, 8, [2], seeded(6)), [7, 7]);
  });

  it("of randint scale a fraction of two words exactly", async () => {
    const [high, low] = [1, 2].map((seed) => [
      0,
      2 ** 32 - 1,
      ...randomValues(300, { low: 0, high: 2 ** 32, whole: true, seed }),
    ]);
    for (const count of [3n, 65_537n, 0xdeadbeefn, 2n ** 32n - 1n]) {
      const words = [high, low].map(wordsOf);
      const exact = high.map((word, i) => (((BigInt(word) << 32n) + BigInt(low[i])) * count) >> 64n);
      await expectElements(
        integersBelow(count, () => words.shift()),
        exact,
      );
    }
  });

  it("depend on an element's place in row-major order, and not on the shape", async () => {
    const flat = await tt.rand([4097 * 6], seeded(7)).data();
    for (const shape of [[6, 4097], [4097, 2, 3], [5, 1, 7], [], [3, 0]]) {
      const drawn = tt.rand(shape, seeded(7));
      expect(drawn.shape).to.deep.equal(shape);
      await expectElements(drawn, [
        ...flat.subarray(
          0,
          shape.reduce((a, b) => a * b, 1),
        ),
      ]);
    }
  });

  it("use all 64 bits of a seed, which may be a tensor", async () => {
    const seed = 2n ** 64n - 3n;
    const drawn = await elementsOf(tt.rand([4], seeded(seed)));
    await expectElements(tt.rand([4], { seed: tt.tensor([seed], { dtype: "u64", device }) }), drawn);
    expect(await elementsOf(tt.rand([4], seeded(seed - 2n ** 63n)))).not.to.deep.equal(drawn);
  });

  it("refuse what they cannot do, by name", async () => {
    const elsewhere = await sharedDevice("cpu", { threads: 1 });
    const disposed = wordsOf([1]);
    disposed.dispose();
    for (const [call, code, message] of [
      ...[-1, 0.5, "1", null, 2 ** 53, 2n ** 64n].map((seed) => [
        () => tt.rand([1], { seed }),
        "INVALID_ARGUMENT",
        /^rand: expected a seed/,
      ]),
      [() => tt.rand([1], { seed: tt.ones([1]) }), "INVALID_DTYPE", /^rand: .*seed of an integer dtype/],
      [() => tt.rand([1], { seed: wordsOf([1, 2]) }), "INVALID_SHAPE", /^rand: .*seed of one element/],
      [() => tt.rand([1], { seed: disposed }), "DISPOSED", /^rand: /],
      [() => tt.rand([1], { seed: wordsOf([1]), device: elsewhere }), "DEVICE_MISMATCH", /^rand: /],
      [() => tt.rand([2 ** 16, 2 ** 16 + 1]), "INVALID_SHAPE", /^rand: .*at most 2\^32 elements/],
      [() => tt.randn(3), "INVALID_SHAPE", /^randn: /],
      [() => tt.randn([1], { dtype: "c64" }), "INVALID_DTYPE", /^randn: expected a float dtype/],
      [
        () => tt.randint(0, 2, [1], { dtype: "bool" }),
        "INVALID_DTYPE",
        /^randint: expected an integer dtype/,
      ],
      [() => tt.randint(5, [1]), "INVALID_ARGUMENT", /^randint: .*bounds that are safe integers/],
      [() => tt.randint(5, 5, [1]), "INVALID_ARGUMENT", /^randint: .*low bound below the high one/],
      [() => tt.randint(0, 257, [1], { dtype: "u8" }), "OUT_OF_RANGE", /^randint: .*from 0 to 256 for u8/],
    ])
      expectThrow(call, code, message);
  });
});
