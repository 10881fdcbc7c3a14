import { expect } from "chai";
import * as tt from "tenstile";
import { checkGraph, graphOf, reference } from "tenstile/passes";
import { expectElements, expectReference, expectRejection, randomValues } from "../support/compare.js";
import { counted, countedAfterCollecting, onEachDevice } from "../support/devices.js";

const I32_MAX = 2 ** 31 - 1;
const I64_MAX = 2n ** 63n - 1n;

onEachDevice("sums of integers", (on) => {
  const tensor = (values, dtype = "i32") => tt.tensor(values, { dtype, device: on.device });
  const expectOverflow = (y) =>
    expectRejection(y.data(), "OUT_OF_RANGE", /^(sum|prod): a result does not fit in [iu]/);

  it("are right up to the ends of their dtype, even if a partial sum is not", async () => {
    for (const [dtype, values, sum] of [
      ["i32", [I32_MAX, I32_MAX, -I32_MAX], I32_MAX],
      ["i32", [-I32_MAX, -1, 0], -I32_MAX - 1],
      ["u32", [2 ** 31, I32_MAX, 0], 2 ** 32 - 1],
      ["i64", [I64_MAX, I64_MAX, -I64_MAX], I64_MAX],
      ["u64", [I64_MAX, I64_MAX, 1n], 2n ** 64n - 1n],
    ]) {
      const { cpuFallbacks } = await counted(on.device, () =>
        expectElements(tensor(values, dtype).sum(), [sum]),
      );
      if (dtype.endsWith("32")) expect(cpuFallbacks).to.equal(0);
    }
  });

  it("are OUT_OF_RANGE one past those ends, and where they wrap all the way round", async () => {
    for (const [dtype, values] of [
      ["i32", [I32_MAX, 1, 0]],
      ["i32", [-I32_MAX, -1, -1]],
      ["i32", [I32_MAX, I32_MAX, 2]],
      ["u32", [2 ** 31, 2 ** 31, 0]],
      ["i64", [I64_MAX, 1n]],
      ["i64", [I64_MAX, I64_MAX, 2n]],
      ["u64", [I64_MAX, I64_MAX, 2n]],
    ]) {
      const y = tensor(values, dtype).sum();
      checkGraph(graphOf(y));
      await expectRejection(reference(y), "OUT_OF_RANGE", /sum/);
      await expectOverflow(y);
    }
    await expectOverflow(
      tensor([
        [1, 2, 3],
        [I32_MAX, 1, 0],
      ])
        .sum(1)
        .greater(0),
    );
  });

  it("do not wrap in a long row of narrow ones", async () => {
    const [dtype, value, count] = on.isCard ? ["u16", 65535, 32769] : ["u8", 255, 9e6];
    const x = tt.full([count], value, { dtype, device: on.device });
    await expectOverflow(x.sum());
    await expectElements(x.mean(), [value], { ulps: 1 });
  });

  if (!on.isSimulator) {
    it("are right where many large terms cancel", async () => {
      const half = Array.from(randomValues(20_000, { high: 2 ** 31, whole: true }));
      const x = tensor([...half, 7, ...half.map((value) => -value)]);
      await expectElements(x.sum(), [7]);
      await expectElements(x.mean(), [7 / 40_001], { ulps: 2 });
    });
  }

  it("are checked under jit and take, and a failure leaves its inputs and no more", async () => {
    const [x, total] = [await tensor([I32_MAX, 1, 0]).eval(), tt.jit((y) => y.sum())];
    const { liveBytes } = await countedAfterCollecting(on.device, () =>
      tt.scope(async () => {
        for (const y of [total(x), x.sum()])
          await expectRejection(y.take(new Int32Array(1)), "OUT_OF_RANGE", /sum/);
        await expectElements(total(x.neg()), [-I32_MAX - 1]);
      }),
    );
    expect(liveBytes).to.equal(0);
    await expectElements(x, [I32_MAX, 1, 0]);
  });

  it("give a mean that is rounded only at the end", async () => {
    await expectElements(tensor([1700000000000n, 1700000000002n], "i64").mean(), [1700000000001]);
    await expectElements(tensor([2n ** 62n + 1n, -(2n ** 62n)], "i64").mean(), [0.5]);
    await expectElements(tensor([I64_MAX, I64_MAX], "u64").mean(), [2 ** 63]);
    await expectElements(tensor([2 ** 24 + 1, -(2 ** 24)]).mean(), [0.5]);
    await expectReference(tensor([I32_MAX, I32_MAX - 1000]).mean(), { ulps: 1 });
  });

  it("have products that are checked too", async () => {
    await expectElements(
      tensor([
        [-65536, 32768, 1],
        [I32_MAX, I32_MAX, 0],
      ]).prod(1),
      [-(2 ** 31), 0],
    );
    await expectOverflow(tensor([65536, 32768]).prod());
    await expectOverflow(tensor([2n ** 32n, 2n ** 32n], "u64").prod());
  });

  it("of 64 bits become f64 in an op on floats", async () => {
    const x = tensor([2n ** 40n + 1n], "i64");
    for (const y of [x.div(2), x.mul(0.5)]) await expectElements(y, [2 ** 39 + 0.5]);
    expect([x.sqrt(), x.cast("u64").var(), x.softmax()].map(({ dtype }) => dtype)).to.deep.equal([
      "f64",
      "f64",
      "f64",
    ]);
  });
});

// JavaScript compares numbers and bigints exactly.
const COMPARISONS = {
  equal: (a, b) => a <= b && a >= b,
  notEqual: (a, b) => !(a <= b && a >= b),
  less: (a, b) => a < b,
  lessEqual: (a, b) => a <= b,
  greater: (a, b) => a > b,
  greaterEqual: (a, b) => a >= b,
};

const EDGES = {
  u8: [0, 17, 255],
  i16: [-32768, 257, 2049],
  i32: [-I32_MAX - 1, -I32_MAX, -1, 2 ** 24 + 1, I32_MAX],
  u32: [0, 2 ** 24 + 1, 2 ** 31, 2 ** 32 - 1],
  i64: [-I64_MAX - 1n, -1n, 2n ** 53n + 1n, I64_MAX],
  u64: [0n, 2n ** 53n, I64_MAX, I64_MAX + 1n, 2n ** 64n - 1n],
  f8e4m3: [16, 448, NaN],
  bf16: [256, 2048, 2 ** 31, Infinity],
  f32: [-Infinity, -(2 ** 31), -1, 0.5, 2 ** 24, 2 ** 31 - 128, 2 ** 31, 2 ** 32, 2 ** 63, NaN],
  f64: [-(2 ** 63), 2 ** 24 + 0.5, 2 ** 53, 2 ** 63, 2 ** 64, NaN],
};

onEachDevice("comparisons", (on) => {
  const edges = (dtype) => tt.tensor(EDGES[dtype], { dtype, device: on.device });
  const dtypes = Object.keys(EDGES);
  // Each pair and op is a program of its own on a card.
  const ops = Object.entries(COMPARISONS).filter(([op]) => !on.isCard || op === "lessEqual");
  const pairs = on.isCard
    ? [
        ["i32", "f32"],
        ["bf16", "u32"],
        ["i16", "bf16"],
        ["u64", "i32"],
      ]
    : dtypes.flatMap((a) => dtypes.map((b) => [a, b]));

  it("between dtypes are exact", async () => {
    for (const [left, right] of pairs) {
      for (const [op, holds] of ops) {
        const wanted = EDGES[left].map((a) => EDGES[right].map((b) => holds(a, b)));
        const y = edges(left).reshape([-1, 1])[op](edges(right));
        expect(await y.toArray(), `${left} ${op} ${right}`).to.deep.equal(wanted);
      }
    }
  });

  it("of integers with any number are exact", async () => {
    for (const dtype of on.isCard ? ["i32"] : dtypes.filter((name) => /^[iu]/.test(name))) {
      for (const number of [...EDGES.f64, -1, -0.5, 17.00000001, 256, 2n ** 53n + 1n, 2n ** 64n]) {
        for (const [op, holds] of ops) {
          const both = [
            await edges(dtype)[op](number).toArray(),
            await tt[op](number, edges(dtype)).toArray(),
          ];
          const wanted = [
            EDGES[dtype].map((x) => holds(x, number)),
            EDGES[dtype].map((x) => holds(number, x)),
          ];
          expect(both, `${dtype} ${op} ${number}`).to.deep.equal(wanted);
        }
      }
    }
  });

  it("of integers with complex values are exact", async () => {
    const z = tt.tensor(
      [
        { re: 2 ** 24, im: 0 },
        { re: -1, im: 0 },
        { re: -1, im: 1 },
      ],
      { device: on.device },
    );
    const x = tt.tensor([2 ** 24 + 1, -1, -1], { dtype: "i32", device: on.device });
    await expectElements(z.equal(x), [0, 1, 0]);
    await expectElements(x.notEqual(z), [1, 0, 1]);
  });

  it("round a number to a float's dtype, but not out of its range", async () => {
    await expectElements(tt.tensor([0.1], { device: on.device }).equal(0.1), [1]);
    await expectElements(edges("f8e4m3").less(1000), [1, 1, 0]);
  });
});
