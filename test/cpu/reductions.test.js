import { expect } from "chai";
import * as tt from "tenstile";
import { categoryOf } from "#lib/ir/dtype.js";
import { REDUCTIONS } from "#lib/ir/ops/reduce.js";
import { sameBytes } from "./support.js";
import { corners, device, expectReference, random, tensorOf } from "./tensors.js";

const NORMS = ["softmax", "logSoftmax", "layerNorm", "rmsNorm"];
const KEPT_IN_RANGE = {
  sum: (x) => (x.dtype.startsWith("u") ? x.floorDivide(1024) : x),
  prod: (x) => x.equal(7).cast(x.dtype).mul(2).add(1),
};

describe("the CPU's reductions", () => {
  for (const dtype of ["bool", "i8", "u32", "i32", "i64", "u64", "f32", "f64", "c64", "c128"]) {
    it(`fold ${dtype} over rows, columns and both`, async () => {
      const allowance = dtype === "f64" || dtype === "c128" ? { absolute: 1e-12 } : { ulps: 1 };
      for (const op of Object.keys(REDUCTIONS).filter((name) => REDUCTIONS[name][categoryOf(dtype)])) {
        const given = random([3, 7, 37], dtype);
        const x = (categoryOf(dtype) === "integer" && KEPT_IN_RANGE[op]?.(given)) || given;
        for (const axes of op === "argmax" ? [0, 1, 2, null] : [0, 1, 2, [0, 2], null]) {
          await expectReference(x[op](axes), `${op} over ${axes}`, allowance);
        }
        await expectReference(x.transpose()[op](-1), `${op} of a transpose`, allowance);
      }
    });
  }

  it("find extremes among NaNs, zeros of both signs and the ends of the range", async () => {
    for (const dtype of ["f32", "f64", "i64", "u64", "u32"]) {
      const values = corners(dtype);
      const rows = values.flatMap((a, i) =>
        values.map((b, j) => Array.from({ length: 35 }, (_, at) => (at === (i + 3 * j) % 35 ? a : b))),
      );
      const x = tensorOf(rows.flat(), dtype, [rows.length, 35]);
      const turned = tensorOf(
        rows[0].flatMap((_, at) => rows.map((row) => row[at])),
        dtype,
        [35, rows.length],
      );
      for (const op of ["max", "min", "argmax"]) {
        await expectReference(x[op](1), `${op} of ${dtype} rows`);
        await expectReference(turned[op](0), `${op} of ${dtype} columns`);
      }
    }
  });

  it("fold short rows and few columns, of every length around a vector's", async () => {
    for (const length of [2, 3, 7, 8, 9, 15, 16, 17, 23, 33, 70]) {
      for (const dtype of ["f32", "f64"]) {
        const x = await random([75, length]).cast(dtype).eval();
        for (const op of ["sum", "min", "max", "argmax"]) {
          for (const axis of [0, 1])
            await expectReference(x[op](axis), `${op} of ${dtype} ${x.shape} along ${axis}`, { ulps: 1 });
        }
      }
    }
  });

  it("cut a long axis into segments", async () => {
    const x = random([140_000]);
    for (const [shape, axis] of [
      [[140_000], 0],
      [[2, 70_000], 1],
      [[7000, 20], 0],
      [[200, 700], 0],
      [[70_000, 2], 1],
    ]) {
      for (const op of ["sum", "argmax"])
        await expectReference(x.reshape(shape)[op](axis), `${op} of ${shape}`, { ulps: 1 });
    }
  });

  it("lose nothing in a long sum", async () => {
    expect(
      await tt
        .full([2 ** 25 + 4], 1, { device })
        .sum()
        .toArray(),
    ).to.equal(2 ** 25 + 4);
    expect(
      await tensorOf([1e16, ...new Array(1000).fill(1), -1e16], "f64")
        .sum()
        .toArray(),
    ).to.equal(1000);
    expect(await tensorOf([1, Infinity, 1], "f64").sum().toArray()).to.equal(Infinity);
  });

  it("keep the variance under a large mean, and a deviation whose square overflows", async () => {
    expect(
      await tensorOf([1e7, 1e7 + 1, 1e7 + 2], "f32")
        .var(0, { correction: 1 })
        .toArray(),
    ).to.equal(1);
    expect(
      await tensorOf([1e15, 1e15 + 1, 1e15 + 2], "f64")
        .var(0, { correction: 1 })
        .toArray(),
    ).to.equal(1);
    expect(
      await tensorOf([-(2 ** 100), 2 ** 100], "f32")
        .std()
        .toArray(),
    ).to.equal(2 ** 100);
  });

  it("give the same bits on any number of threads", async () => {
    const values = await random([600, 900], "f64").data();
    const results = [];
    for (const threads of [1, 2, 7]) {
      const x = tt.tensor(values, { shape: [600, 900], device: await tt.openDevice("cpu", { threads }) });
      const parts = [x.sum(), x.var(0), x.mean(1), x.add(1).prod(), x.cast("f32").softmax().cast("f64")];
      results.push(await tt.concat(parts.map((part) => part.reshape([-1]))).bytes());
    }
    expect(results.map((bytes) => sameBytes(bytes, results[0]))).to.eql([true, true, true]);
  });
});

describe("the CPU's normalizations", () => {
  for (const op of NORMS) {
    it(`${op} takes rows of any length, with work before and after`, async () => {
      for (const [dtype, absolute] of [
        ["f32", 3e-6],
        ["f64", 1e-13],
      ]) {
        for (const shape of [
          [200, 1],
          [200, 3],
          [9, 33],
          [3, 768],
          [2, 2500],
        ]) {
          await expectReference(random(shape, dtype)[op](), `${dtype} ${shape}`, { absolute });
          const fused = random(shape.toReversed(), dtype)
            .transpose()
            .neg()
            [op]()
            .add(random([shape[1]], dtype));
          await expectReference(fused, `${dtype} ${shape}, fused`, { absolute });
        }
      }
    });
  }

  it("take short rows, each with the bits that it has alone, and may write over them", async () => {
    for (const length of [2, 3, 4, 5, 10, 16, 40, 41, 48, 49, 64, 65, 79]) {
      // One row's squares overflow, so that it alone goes by way of f64.
      const scales = tensorOf(new Array(37).fill(1).with(21, 2 ** 100), "f32", [37, 1]);
      for (const op of NORMS) {
        const x = await random([37, length])
          .mul(op.endsWith("Norm") ? scales : 1)
          .eval();
        const last = await x.slice([36])[op]().data();
        await expectReference(tt.assign(x, x[op]()), `${op} of ${length}`, { absolute: 3e-6 });
        expect((await x.data()).slice(-length), `${op} of ${length}`).to.deep.equal(last);
      }
    }
  });

  it("softmax runs along any axis, and from and to bf16", async () => {
    for (const axis of [0, 1])
      await expectReference(random([5, 40, 6], "bf16").softmax(axis), `axis ${axis}`, { ulps: 1 });
  });

  it("softmax across rows takes fused work, and may write over its input", async () => {
    for (const op of ["softmax", "logSoftmax"]) {
      const x = await random([3, 700, 45]).eval();
      const result = x
        .mul(3)
        [op](1)
        .add(random([45]));
      await expectReference(tt.assign(x, result), op, { absolute: 3e-6 });
    }
  });

  it("treat infinities and NaN as the reference does", async () => {
    const rows = [
      [-Infinity, 0],
      [-Infinity, -Infinity],
      [Infinity, 0],
      [NaN, 0],
      [1000, 1001],
      [0, NaN],
    ];
    const x = tensorOf(
      rows.flatMap(([first, rest]) => [first, ...new Array(40).fill(rest)]),
      "f32",
      [rows.length, 41],
    );
    const long = tt.concat([x, x], 1);
    for (const op of NORMS) {
      for (const input of [x, long]) await expectReference(input[op](), op, { absolute: 3e-6 });
    }
    const columns = await tt.concat(Array(7).fill(x)).transpose().add(0).eval();
    for (const op of ["softmax", "logSoftmax"]) {
      await expectReference(x.slice([null], [0, 3])[op](), `${op} of short rows`, { absolute: 3e-6 });
      await expectReference(columns[op](0), `${op} of columns`, { absolute: 3e-6 });
    }
  });

  it("give the same bits with a weight and a bias as with those applied afterwards", async () => {
    for (const [rows, length, scale] of [
      [1, 5, 1],
      [7, 43, 1],
      [3, 768, 1],
      [4, 100, 2 ** 100],
    ]) {
      const x = await random([rows, length]).mul(scale).eval();
      const [row, whole] = [random([length]), random([rows, length])];
      const factors = [row, whole, random([rows, 1]), random([length], "bf16"), row.slice([null, null, -1])];
      for (const op of NORMS) {
        const plain = await x[op]().eval();
        for (const weight of factors) {
          for (const finish of [
            (y) => y.mul(weight),
            (y) => y.mul(weight).add(row),
            (y) => y.mul(row).add(weight),
          ]) {
            expect(await finish(x[op]()).data(), `${op} of ${x.shape}`).to.deep.equal(
              await finish(plain).data(),
            );
          }
        }
      }
    }
  });

  it("may store a row over its own weight or bias, in f64 too", async () => {
    for (const x of [random([40]), random([40]).mul(2 ** 100), tensorOf(Array(768).fill(1000.1), "f32")]) {
      for (const op of ["layerNorm", "rmsNorm"]) {
        for (const overwritten of ["weight", "bias"]) {
          const parts = { weight: await random(x.shape).eval(), bias: await random(x.shape).eval() };
          tt.scope(() => {
            tt.assign(parts[overwritten], x[op]({ epsilon: 1e-12 }).mul(parts.weight).add(parts.bias));
          });
          await expectReference(parts[overwritten], `${op} over its ${overwritten}`, { absolute: 3e-6 });
        }
      }
    }
  });

  it("stay accurate under a large mean, and where squares leave the range of f32", async () => {
    await expectReference(random([4, 1000], "f32", 1e6).layerNorm(), "mean", { absolute: 1e-6 });
    for (const scale of [2 ** 100, 2 ** -100]) {
      for (const op of ["layerNorm", "rmsNorm"]) {
        await expectReference(random([4, 100]).mul(scale)[op]({ epsilon: 0 }), `${op} at ${scale}`, {
          absolute: 1e-6,
        });
      }
    }
  });
});
