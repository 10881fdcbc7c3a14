import { expect } from "chai";
import { OPS } from "#lib/graph/ops.js";
import { doubleBound, expectedValues, mismatches } from "./expected.js";

for (const [category, dtype] of [
  ["float", "f64"],
  ["complex", "c128"],
]) {
  describe(`the ${category} reference, beside mpmath and NumPy`, () => {
    const table = expectedValues(dtype);

    it("has recorded values for every op that computes a number", () => {
      const onlyMovesParts = ["complex", "real", "imag", "equal", "notEqual"];
      const ops = Object.keys(OPS).filter((op) => OPS[op][category] && OPS[op].gives !== "bool");
      expect(Object.keys(table)).to.have.members(ops.filter((op) => !onlyMovesParts.includes(op)));
    });

    for (const [op, rows] of Object.entries(table)) {
      it(op, () => {
        const actuals = rows.map(({ operands }) => OPS[op][category](...operands));
        expect(mismatches(rows, actuals, dtype, doubleBound(op))).to.deep.equal([]);
      });
    }
  });
}
