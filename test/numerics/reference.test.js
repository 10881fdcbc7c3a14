import { expect } from "chai";
import { ELEMENTWISE } from "#lib/ir/ops/elementwise.js";
import { doubleBound, expectedValues, mismatches } from "./expected.js";

for (const [category, dtype] of [
  ["float", "f64"],
  ["complex", "c128"],
]) {
  describe(`the ${category} reference, beside mpmath and NumPy`, () => {
    const table = expectedValues(dtype);

    it("has recorded values for every op that computes a number", () => {
      const onlyMovesParts = ["complex", "real", "imag", "equal", "notEqual"];
      const ops = Object.keys(ELEMENTWISE).filter(
        (op) => ELEMENTWISE[op][category] && ELEMENTWISE[op].gives !== "bool",
      );
      expect(Object.keys(table)).to.have.members(ops.filter((op) => !onlyMovesParts.includes(op)));
    });

    for (const [op, rows] of Object.entries(table)) {
      it(op, () => {
        const actuals = rows.map(({ operands }) => ELEMENTWISE[op][category](...operands));
        expect(mismatches(rows, actuals, dtype, doubleBound(op))).to.deep.equal([]);
      });
    }
  });
}
