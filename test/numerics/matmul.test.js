import { expect } from "chai";
import * as tt from "tenstile";
import { sizeOf } from "#lib/ir/shape.js";
import { firstMismatch, randomValues, useCpu } from "./support.js";

/** For row-major batches. `b` is one matrix, or one for each of `a`. */
function multiply(a, b, [rows, depth, columns]) {
  const product = new Float64Array((a.length / depth) * columns);
  for (let row = 0; row < a.length / depth; row++) {
    const start = (Math.floor(row / rows) * depth * columns) % b.length;
    for (let k = 0; k < depth; k++) {
      const factor = a[row * depth + k];
      for (let n = 0; n < columns; n++) product[row * columns + n] += factor * b[start + k * columns + n];
    }
  }
  return product;
}

// Between them these reach each method, with and without ragged edges and more than one block on each axis.
const SIZES = [
  [1, 1, 1],
  [1, 131, 301],
  [1, 9, 4200],
  [2, 256, 3],
  [3, 205, 1403],
  [5, 135, 64],
  [16, 30, 533],
  [17, 128, 48],
  [64, 129, 270],
  [65, 530, 144],
  [70, 1030, 19],
  [150, 140, 1],
  [1030, 7, 35],
  [1027, 520, 16],
];

describe("CPU matmul", () => {
  const cpu = useCpu();

  /** Whole numbers that every dtype holds, so that a product is exact in any order. */
  const whole = (shape, dtype = "f32") => {
    const values = randomValues(sizeOf(shape)).map((x) => Math.round(4 * x));
    return cpu.tensor(values, { shape }).cast(dtype).eval();
  };

  const LAYOUTS = {
    "row-major": whole,
    transposed: async (shape, dtype) => (await whole(shape.toReversed(), dtype)).transpose(),
    "stepped and reversed": async ([rows, columns], dtype) =>
      (await whole([rows, 2 * columns], dtype)).slice([null, null, -1], [1, null, 2]),
    "broadcast from a row": async (shape, dtype) => (await whole([1, shape[1]], dtype)).broadcastTo(shape),
  };

  async function exactProduct(a, b) {
    const [left, right] = [await a.cast("f64").data(), await b.cast("f64").data()];
    return multiply(left, right, [...a.shape.slice(-2), b.shape.at(-1)]);
  }

  async function expectExact(result, expected) {
    expect(firstMismatch(await result.data(), expected, () => 0)).to.equal(undefined, `${result.shape}`);
  }

  for (const [aLayout, aType, bLayout, bType] of [
    ["row-major", "f32", "row-major", "f32"],
    ["row-major", "f32", "transposed", "f32"],
    ["row-major", "f32", "transposed", "bf16"],
    ["transposed", "f32", "row-major", "bf16"],
    ["transposed", "bf16", "transposed", "f16"],
    ["stepped and reversed", "f32", "row-major", "f16"],
    ["broadcast from a row", "f32", "stepped and reversed", "f32"],
    ["stepped and reversed", "f8e4m3", "broadcast from a row", "f32"],
    ["row-major", "f64", "transposed", "f64"],
    ["transposed", "i32", "row-major", "i8"],
  ]) {
    it(`multiplies ${aLayout} ${aType} by ${bLayout} ${bType}`, async () => {
      for (const [rows, depth, columns] of SIZES) {
        const a = await LAYOUTS[aLayout]([rows, depth], aType);
        const b = await LAYOUTS[bLayout]([depth, columns], bType);
        await expectExact(a.matmul(b), await exactProduct(a, b));
      }
    });
  }

  it("runs the body on each element once", async () => {
    for (const [rows, depth, columns] of SIZES) {
      const [a, b] = [await whole([rows, depth]), await LAYOUTS.transposed([depth, columns])];
      const out = await whole([rows, columns]);
      const before = await out.data();
      const expected = (await exactProduct(a, b)).map((x, i) => 2 * x + before[i]);
      await expectExact(tt.assign(out, a.matmul(b), { alpha: 2, beta: 1 }), expected);
    }
  });

  it("multiplies batches, with weights of their own or shared", async () => {
    for (const [rows, depth, columns] of [
      [1, 130, 32],
      [13, 130, 32],
      [30, 5, 7],
    ]) {
      const adjacent = await whole([2, 3, rows, depth]);
      const interleaved = (await whole([3, 2, rows, depth])).transpose(0, 1);
      for (const a of [adjacent, interleaved]) {
        for (const b of [await whole([2, 3, depth, columns]), await whole([depth, columns])]) {
          const expected = await exactProduct(a, b);
          await expectExact(a.matmul(b), expected);
          await expectExact(
            a.matmul(b).neg(),
            expected.map((x) => -x),
          );
          const scattered = (await whole([rows, 3, 2, columns])).permute([2, 1, 0, 3]);
          await expectExact(tt.assign(scattered, a.matmul(b)), expected);
        }
      }
    }
  });

  for (const dtype of ["f32", "f64"]) {
    it(`multiplies complex numbers of two ${dtype}`, async () => {
      const [x, y] = [await whole([67, 35], dtype), await whole([67, 35], dtype)];
      const [u, v] = [await whole([35, 70], dtype), await whole([35, 70], dtype)];
      const product = await tt.complex(x, y).matmul(tt.complex(u, v)).eval();
      const [xu, yv, xv, yu] = await Promise.all([
        exactProduct(x, u),
        exactProduct(y, v),
        exactProduct(x, v),
        exactProduct(y, u),
      ]);
      await expectExact(
        product.real(),
        xu.map((term, i) => term - yv[i]),
      );
      await expectExact(
        product.imag(),
        xv.map((term, i) => term + yu[i]),
      );
    });
  }

  it("wraps 64-bit integers", async () => {
    const a = cpu.tensor(BigInt64Array.of(2n ** 62n + 1n, -3n), { shape: [1, 2] });
    const b = cpu.tensor(BigInt64Array.of(6n, 2n ** 53n + 1n), { shape: [2, 1] });
    expect([...(await a.matmul(b).data())]).to.deep.equal([
      BigInt.asIntN(64, 6n * 2n ** 62n + 3n - 3n * 2n ** 53n),
    ]);
  });

  it("keeps an infinity in its own row and column", async () => {
    for (const rows of [2, 70]) {
      const a = cpu.tensor(randomValues(rows * 131).with(127, Infinity), { shape: [rows, 131] });
      const b = cpu.tensor(randomValues(131 * 131).with(131 * 5 + 126, Infinity), { shape: [131, 131] });
      for (const weights of [b, b.transpose()]) {
        const expected = await exactProduct(a, weights);
        expect(firstMismatch(await a.matmul(weights).data(), expected, () => 1e-4)).to.equal(undefined);
      }
    }
  });

  it("gives a row the same bits among any others, with weights that are stored by columns", async () => {
    for (const [columns, depth, dtype] of [
      [192, 576, "bf16"],
      [530, 1100, "f16"],
      [131, 2100, "f32"],
      [320, 160, "f32"],
      [70, 48, "bf16"],
      [333, 64, "f32"],
      [1, 20, "f32"],
    ]) {
      const [a, weights] = [await cpu.random([300, depth]), await cpu.random([columns, depth], dtype)];
      const all = await a.matmul(weights.transpose()).data();
      // Weights that can be packed are packed from the second run on.
      for (const rows of [1, 2, 3, 4, 17, 33, 150]) {
        for (const stored of [weights, await weights.mul(1).add(0).eval()]) {
          const some = await a.slice([0, rows]).matmul(stored.transpose()).data();
          expect(
            firstMismatch(some, all.subarray(0, some.length), () => 0),
            `${rows} rows`,
          ).to.equal(undefined);
        }
      }
      const last = await exactProduct(a.slice([-3]), weights.transpose());
      expect(firstMismatch(all.subarray(-last.length), last, () => 1e-4)).to.equal(undefined);
    }
  });

  describe("by bf16 weights at medium precision", () => {
    const MEDIUM = { precision: "medium" };

    it("is exact for values that bf16 holds, in any layout and batch", async () => {
      for (const [rows, depth, columns] of [...SIZES, [1, 128, 37], [4, 4130, 21], [29, 2050, 70]]) {
        const wider = await whole([columns, depth + 2], "bf16");
        for (const [layout, weights] of [
          ["row-major", await whole([columns, depth], "bf16")],
          ["stepped and reversed", wider.slice(null, [1, -1])],
        ]) {
          const [a, b] = [await LAYOUTS[layout]([rows, depth]), weights.transpose()];
          await expectExact(a.matmul(b, MEDIUM), await exactProduct(a, b));
        }
      }
      const a = (await whole([3, 2, 13, 130], "bf16")).transpose(0, 1).cast("f32");
      for (const shape of [
        [32, 130],
        [2, 3, 32, 130],
      ]) {
        const b = (await whole(shape, "bf16")).transpose(-1, -2);
        await expectExact(
          a.matmul(b, MEDIUM).neg(),
          (await exactProduct(a, b)).map((x) => -x),
        );
      }
    });

    it("rounds the other operand to the nearest bf16 or not at all, and never at high precision", async () => {
      const [a, b] = [await cpu.random([40, 576]), (await cpu.random([96, 576], "bf16")).transpose()];
      const [exact, rounded] = [await exactProduct(a, b), await exactProduct(a.cast("bf16"), b)];
      const missOf = async (options, expected) =>
        firstMismatch(await a.matmul(b, options).data(), expected, () => 1e-4);
      expect([await missOf(MEDIUM, exact), await missOf(MEDIUM, rounded)]).to.include(undefined);
      expect(await missOf({ precision: "high" }, exact)).to.equal(undefined);
    });

    it("gives a batch with weights of its own the same bits among any others", async () => {
      const [a, b] = [
        await cpu.random([3, 4, 256]),
        (await cpu.random([3, 64, 256], "bf16")).transpose(1, 2),
      ];
      const alone = await a
        .slice([2])
        .matmul(b.slice([2]), MEDIUM)
        .data();
      await expectExact((await a.matmul(b, MEDIUM).eval()).slice([2]), alone);
    });

    it("gives a row the same bits among any others, and keeps a NaN to its own", async () => {
      for (const [columns, depth] of [
        [192, 576],
        [70, 2150],
      ]) {
        const a = cpu.tensor(randomValues(300 * depth).with(2 * depth - 1, NaN), { shape: [300, depth] });
        const b = (await cpu.random([columns, depth], "bf16")).transpose();
        const all = await a.matmul(b, MEDIUM).data();
        expect([all.findIndex(Number.isNaN), all.findLastIndex(Number.isNaN)]).to.eql([
          columns,
          2 * columns - 1,
        ]);
        for (const rows of [1, 2, 4, 5, 17, 33]) {
          const some = await a.slice([0, rows]).matmul(b, MEDIUM).data();
          expect(
            firstMismatch(some, all.subarray(0, some.length), () => 0),
            `${rows} rows`,
          ).to.equal(undefined);
        }
      }
    });
  });

  it("is true f32, with the same bits on any number of threads", async () => {
    const devices = await Promise.all([1, 2, 7].map((threads) => tt.openDevice("cpu", { threads })));
    for (const [rows, depth, columns] of [
      [1, 700, 700],
      [9, 300, 500],
      [270, 530, 130],
    ]) {
      const [a, b] = [await cpu.random([rows, depth]), await cpu.random([depth, columns])];
      const transposed = await cpu.random([columns, depth]);
      for (const weightsOn of [(device) => b.to(device), (device) => transposed.to(device).transpose()]) {
        const [first, ...others] = await Promise.all(
          devices.map((device) => a.to(device).matmul(weightsOn(device)).data()),
        );
        for (const other of others) expect(firstMismatch(other, first, () => 0)).to.equal(undefined);
        const weights = weightsOn(cpu.device);
        const sizes = await exactProduct(a.abs(), weights.abs());
        expect(firstMismatch(first, await exactProduct(a, weights), (i) => 2 ** -20 * sizes[i])).to.equal(
          undefined,
        );
      }
    }
    await Promise.all(devices.map((device) => device.close()));
  });
});
