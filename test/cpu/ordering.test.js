import { expect } from "chai";
import * as tt from "tenstile";
import { sameBytes } from "./support.js";
import { corners, device, expectReference, random, tensorOf } from "./tensors.js";

const ORDERED = ["bool", "u8", "i16", "u32", "i32", "u64", "i64", "f8e4m3", "f16", "bf16", "f32", "f64"];
const scrambled = (i) => Math.imul(i + 1, i * 2654435761);

describe("the CPU's sort", () => {
  for (const dtype of ORDERED) {
    it(`orders the corners of ${dtype}, in rows of every method`, async () => {
      const values = corners(dtype);
      for (const length of [1, 7, 40, 41, 300]) {
        const elements = Array.from(
          { length: 2 * length },
          (_, i) => values[(scrambled(i) >>> 8) % values.length],
        );
        const x = tensorOf(elements, dtype, [2, length]);
        await expectReference(x.sort(), `sort of ${length}`);
        await expectReference(x.flip(1).argsort(), `argsort of ${length}`);
        for (const k of [1, Math.ceil(length / 5), length]) {
          const top = x.topK(k);
          await expectReference(top.indices, `top ${k} of ${length}`);
        }
      }
    });
  }

  const ROWS = {
    shuffled: scrambled,
    ascending: (i) => i,
    descending: (i) => -i,
    "full of ties": (i) => scrambled(i) >> 28,
    constant: () => 3,
    "rising and then falling": (i) => -Math.abs(i - 50_000),
  };
  for (const [name, valueAt] of Object.entries(ROWS)) {
    it(`shares among threads a row that is ${name}`, async () => {
      const data = Int32Array.from({ length: 100_003 }, (_, i) => valueAt(i));
      const order = Int32Array.from(data.keys()).sort((a, b) => data[b] - data[a] || a - b);
      for (const dtype of ["i32", "f64"]) {
        const x = tt.tensor(data, { device }).cast(dtype);
        for (const k of [1, 50, 9000, data.length]) {
          const { values, indices } = x.topK(k);
          expect(sameBytes(await indices.bytes(), order.slice(0, k).buffer), `top ${k}`).to.equal(true);
          expect((await values.data()).every((value, i) => value === data[order[i]])).to.equal(true);
        }
      }
    });
  }

  it("shares many rows among threads", async () => {
    const x = random([1500, 50]);
    await expectReference(x.topK(3).indices, "topK");
    await expectReference(x.slice([0, 200]).sort(0), "sort");
  });
});

describe("the CPU's cumsum", () => {
  for (const dtype of ["i8", "i32", "u64", "i64", "bf16", "f32", "f64", "c64", "c128"]) {
    it(`sums ${dtype} along each axis, of a view too`, async () => {
      const given = random([3, 7, 37], dtype);
      const x = dtype === "u64" ? given.floorDivide(1024) : given;
      await x.eval();
      const allowance = dtype === "f64" || dtype === "c128" ? { absolute: 1e-13 } : { ulps: 1 };
      for (const view of [x, x.slice([1, 3]), x.transpose().flip(0)])
        for (const axis of [0, 1, 2]) await expectReference(view.cumsum(axis), `axis ${axis}`, allowance);
    });
  }

  it("sums more columns than it holds at once", () =>
    expectReference(random([2, 9, 2100]).cumsum(1), "columns", { ulps: 1 }));

  it("rounds each total of a long line once, on any number of threads", async () => {
    const x = random([100_003], "f32", 1);
    await expectReference(x.cumsum(), "a long line", { ulps: 1 });
    const wide = x.cast("f64").div(3);
    const alone = await tt.openDevice("cpu", { threads: 1 });
    expect(sameBytes(await wide.cumsum().bytes(), await wide.to(alone).cumsum().bytes())).to.equal(true);
  });

  it("gives totals that never fall, of terms that are not negative", async () => {
    const totals = await random([100_003], "f64").relu().div(3).cumsum().data();
    expect(totals.findIndex((total, i) => total < totals[i - 1])).to.equal(-1);
  });

  it("keeps the sign of a zero, and lets a NaN reach only what follows it", async () => {
    const terms = [-0, -0, -0, -0, -0, 1, Infinity, 2, 3, -Infinity, 4];
    await expectReference(tensorOf(terms, "f32").cumsum(), "a line");
    await expectReference(tensorOf(terms, "f32", [11, 1]).broadcastTo([11, 5]).cumsum(0), "columns");
  });
});
