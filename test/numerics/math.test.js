import { expect } from "chai";
import * as tt from "tenstile";
import { ELEMENTWISE } from "#lib/ir/ops/elementwise.js";
import { doubleBound, expectedValues, mismatches } from "./expected.js";
import { randomValues, useCpu } from "./support.js";

const FUNCTIONS = { ...tt };

function boundOf(op, dtype) {
  if (dtype === "f64" || dtype === "c128") return doubleBound(op);
  if (op === "pow") return 8;
  return /^(exp|log)/.test(op) ? 2 : 4;
}

describe("CPU math", () => {
  const cpu = useCpu();

  function column(values, dtype) {
    const partType = dtype === "f64" || dtype === "c128" ? "f64" : "f32";
    if (dtype === partType) return cpu.tensor(values, { dtype });
    const part = (name) => values.map((z) => z[name]);
    return tt.complex(column(part("re"), partType), column(part("im"), partType));
  }

  async function compute(op, rows, dtype) {
    const operands = rows[0].operands.map((_, i) => rows.map((row) => row.operands[i]));
    const data = await FUNCTIONS[op](...operands.map((values) => column(values, dtype))).data();
    return rows.map((_, i) =>
      data.length > rows.length ? { re: data[2 * i], im: data[2 * i + 1] } : data[i],
    );
  }

  async function check(op, rows, dtype) {
    const wrong = mismatches(rows, await compute(op, rows, dtype), dtype, boundOf(op, dtype));
    expect(wrong.slice(0, 5)).to.deep.equal([]);
  }

  for (const dtype of ["f32", "f64", "c64", "c128"]) {
    for (const [op, rows] of Object.entries(expectedValues(dtype))) {
      it(`${op} in ${dtype} agrees with mpmath and NumPy`, () => check(op, rows, dtype));
    }
  }

  const SWEEP = 3000;
  const anySize = () => new Float32Array(Int32Array.from(randomValues(SWEEP), (x) => x * 2 ** 31).buffer);
  const upTo = (reach) => randomValues(SWEEP).map((x) => x * reach);

  for (const op of Object.keys(expectedValues("f32"))) {
    const { arity, float } = ELEMENTWISE[op];
    const rowOf = (...operands) => ({ operands, result: float(...operands) });

    it(`${op} in f32 keeps its bound over the whole range`, () => {
      const [xs, ys] = [0, 1].map(() => [...anySize(), ...upTo(2), ...upTo(16), ...upTo(160)]);
      const rows = xs.map((x, i) => (arity === 1 ? rowOf(x) : rowOf(x, ys[(i * 7) % ys.length])));
      return check(op, rows, "f32");
    });

    it(`${op} in f32 gives a lane the same bits whatever is beside it`, async () => {
      const oddities = [NaN, -Infinity, 1e-42, -1, 1e30];
      const [xs, ys] = [upTo(70), upTo(3)].map((values) => [...values.subarray(0, 400)]);
      const plain = xs.map((x, i) => rowOf(...[i < 200 ? Math.abs(x) / 2 : x, ys[i]].slice(0, arity)));
      const mixed = plain.flatMap((row, i) => [row, rowOf(...row.operands.with(0, oddities[i % 5]))]);
      const beside = (await compute(op, mixed, "f32")).filter((_, i) => i % 2 === 0);
      expect(beside).to.deep.equal(await compute(op, plain, "f32"));
    });
  }

  it("gelu keeps its bound where its roundings add up the most", () => {
    const hardest = [-0.065931417, -0.333363414, -0.0628160387, 0.000232809194].map(Math.fround);
    const rows = hardest.map((x) => ({ operands: [x], result: ELEMENTWISE.gelu.float(x) }));
    return check("gelu", rows, "f32");
  });
});
