import { expect } from "chai";
import * as tt from "tenstile";
import { categoryOf, computeTypeOf, DTYPES } from "#lib/ir/dtype.js";
import { ELEMENTWISE } from "#lib/ir/ops/elementwise.js";
import { corners, device, expectReference, random, tensorOf } from "./tensors.js";

const ALL = Object.keys(DTYPES);
const COMPUTE_TYPES = ALL.filter((dtype) => computeTypeOf(dtype) === dtype);

/** A column and a row, so that every pair meets. */
function operandsOf(dtype) {
  const values = corners(dtype);
  return [tensorOf(values, dtype, [values.length, 1]), tensorOf(values, dtype)];
}

describe("the CPU's instructions", () => {
  for (const computeType of COMPUTE_TYPES) {
    const category = categoryOf(computeType);
    // Only that the right function is reached: test/numerics judges accuracy, against a better reference.
    const ulps = computeType === "f64" || computeType === "c128" ? 2 ** 12 : 8;

    it(`compute every op on ${computeType}`, async () => {
      for (const [op, info] of Object.entries(ELEMENTWISE).filter(([, { [category]: meaning }]) => meaning)) {
        const [x, ...others] = operandsOf(computeType).slice(0, info.arity);
        const result = op === "complex" ? tt.complex(x, ...others) : x[op](...others);
        // IEEE 754 has the ops that are promised within 1 ULP round correctly.
        const approximates = category === "complex" || info.accuracy?.ulps > 1;
        await expectReference(result, op, approximates ? { ulps } : {});
      }
      const [a, b] = operandsOf(computeType);
      await expectReference(tt.where(random(b.shape, "bool"), a, b), "where");
    });
  }

  for (const from of ALL) {
    it(`cast ${from} to every dtype, when stored and in the middle of a kernel`, async () => {
      const isAllowed = (to) =>
        categoryOf(from) !== "complex" || ["complex", "bool"].includes(categoryOf(to));
      for (const to of ALL.filter(isAllowed)) {
        await expectReference(tensorOf(corners(from), from).cast(to), to);
        await expectReference(tensorOf(corners(from), from).cast(to).cast("c128"), `${to}, then c128`);
      }
    });
  }

  it("round an f64 to a narrow float once", async () => {
    const nearTies = [8, 11, 4, 3].flatMap((bits) =>
      [-1, 0, 1].map((side) => 1 + 2 ** -bits + side * 2 ** -40),
    );
    for (const to of ["bf16", "f16", "f8e4m3", "f8e5m2"]) {
      await expectReference(tensorOf([...nearTies, 1e300, -1e-300], "f64").cast(to), to);
    }
  });

  it("round to each narrow float at every tie and beside it", async () => {
    for (const dtype of ["f16", "bf16", "f8e4m3", "f8e5m2"]) {
      const codes = DTYPES[dtype].bytes === 1 ? new Uint8Array(128) : new Uint16Array(2 ** 15);
      const values = await tt
        .fromBytes(
          codes.map((_, code) => code),
          { dtype, device },
        )
        .cast("f32")
        .data();
      const ties = [...values.subarray(1)].map((value, i) => (value + values[i]) / 2);
      const probes = ties.flatMap((tie, i) => [tie, -tie * (1 + (i % 2 ? 2 ** -23 : -(2 ** -23)))]);
      await expectReference(tensorOf(probes, "f32").cast(dtype), dtype);
    }
  });

  it("raise to a tensor of each integer dtype", async () => {
    for (const exponent of ALL.filter((dtype) => categoryOf(dtype) === "integer")) {
      const powers = tensorOf(corners(exponent), exponent);
      for (const base of ["f32", "f64"])
        await expectReference(tt.powi(operandsOf(base)[0], powers), `${base}^${exponent}`);
    }
    for (const base of ["c64", "c128"]) {
      await expectReference(tt.powi(operandsOf(base)[0], tensorOf([-3, 0, 1, 6], "i32")), base, { ulps: 8 });
    }
  });

  it("round a product before adding to it", async () => {
    const [x, y] = [1 + 2 ** -12, -1 - 2 ** -11].map((value) => tensorOf([value, value], "f32"));
    const sum = y.add(x.mul(x));
    expect((await tt.explain(sum)).kernels[0].sources[0]).to.include("mulAdd.f32");
    expect(await sum.toArray()).to.eql([0, 0]);
  });

  it("rotate in one instruction only where two shifts make a rotation", async () => {
    const [x, y] = [corners("u32"), corners("u32").reverse()].map((values) => tensorOf(values, "u32"));
    for (const [other, up, down, rotates] of [
      [x, 13, 19, true],
      [x, 0, 32, true],
      [x, 32, 0, true],
      [x, 13, 18, false],
      [y, 13, 19, false],
    ]) {
      const joined = x.leftShift(up).bitwiseOr(other.rightShift(down));
      expect((await tt.explain(joined)).kernels[0].sources[0].includes("rotateLeft")).to.equal(rotates);
      await expectReference(joined, `${up} and ${down}`);
    }
  });

  it("take scalars of every compute type", async () => {
    await expectReference(
      random([40], "i64")
        .mul(-(2n ** 40n) - 3n)
        .add(7),
      "i64",
    );
    await expectReference(random([40], "u64").add(2n ** 64n - 5n), "u64");
    await expectReference(
      random([40], "i32")
        .mul(-3)
        .add(random([40], "i32")),
      "i32",
    );
    await expectReference(random([40], "u32").sub(2 ** 32 - 2), "u32");
    await expectReference(random([40], "f64").mul(0.1), "f64");
    await expectReference(random([40], "c64").add(3), "c64");
  });

  it("keep many values alive at once", async () => {
    const x = random([1500], "i32");
    const terms = Array.from({ length: 12 }, (_, i) => x.mul(i + 2));
    const both = [terms, terms.toReversed()].map((list) => list.reduce((sum, term) => sum.mul(3).sub(term)));
    await expectReference(both[0].mul(both[1]), "shared terms");
  });
});
