// The values that scripts/record-expected.py took from mpmath and NumPy, and how results are judged by them.
import { readFileSync } from "node:fs";
import { ELEMENTWISE } from "#lib/ir/ops/elementwise.js";
import { ulpError, ulpOf } from "#lib/ir/reference/ulp.js";

const partsOf = (value) => (typeof value === "number" ? [value] : [value.re, value.im]);
const isNegative = (x) => x < 0 || Object.is(x, -0);
const fitsSingle = (x) => Object.is(Math.fround(x), x);

function readTable(name, toValues) {
  const text = readFileSync(new URL(`../fixtures/expected/${name}.txt`, import.meta.url), "utf8");
  const table = {};
  for (const line of text.trim().split("\n")) {
    const [op, ...fields] = line.split(" ");
    const values = toValues(fields.map(Number));
    table[op] ??= [];
    table[op].push({ operands: values.slice(0, ELEMENTWISE[op].arity), result: values.at(-1) });
  }
  return table;
}

const toPairs = (parts) => parts.flatMap((re, i) => (i % 2 ? [] : [{ re, im: parts[i + 1] }]));

/** For each op, the rows `{ operands, result }` whose operands `dtype` holds: f32, f64, c64 or c128. */
export function expectedValues(dtype) {
  const table = dtype.startsWith("c") ? readTable("complex", toPairs) : readTable("real", (parts) => parts);
  if (dtype === "f64" || dtype === "c128") return table;
  const fits = ({ operands }) => operands.flatMap(partsOf).every(fitsSingle);
  return Object.fromEntries(Object.entries(table).map(([op, rows]) => [op, rows.filter(fits)]));
}

function isRightReal(actual, exact, dtype, bound) {
  if (Number.isNaN(exact)) return Number.isNaN(actual);
  return ulpError(actual, exact, dtype) <= bound && isNegative(actual) === isNegative(exact);
}

/** C99 leaves open the signs of zeros and infinities that come from, or stand beside, a special value. */
function isRightComplex(actual, { operands, result }, dtype, bound) {
  const hasOpenSigns = !operands.flatMap(partsOf).every(Number.isFinite);
  const hasNaN = [...operands, result].flatMap(partsOf).some(Number.isNaN);
  // A part of a product or a quotient may cancel, so it is judged beside the other.
  const size = Math.max(...partsOf(result).map(Math.abs));
  return ["re", "im"].every((part) => {
    const [got, exact] = [actual[part], result[part]];
    if (isRightReal(got, exact, dtype, bound)) return true;
    if (operands.length > 1) return Math.abs(got - exact) <= bound * ulpOf(size, dtype) && size < Infinity;
    return hasOpenSigns && (exact === 0 || hasNaN) && Math.abs(got) === Math.abs(exact);
  });
}

/** A line of text for each of `actuals` that is more than `bound` ULP from its row's result, or has another sign. */
export function mismatches(rows, actuals, dtype, bound) {
  const show = (value) => partsOf(value).map((x) => (Object.is(x, -0) ? "-0" : x));
  return rows.flatMap((row, i) => {
    const actual = actuals[i];
    const isRight =
      typeof actual === "number"
        ? isRightReal(actual, partsOf(row.result)[0], dtype, bound)
        : isRightComplex(actual, row, dtype, bound);
    return isRight
      ? []
      : [`${row.operands.map(show).join("; ")} gave ${show(actual)}, not ${show(row.result)}`];
  });
}

/** In ULP, for f64 and c128. A complex power magnifies the rounding of its angle, which here is up to 10. */
export const doubleBound = (op) => (op === "pow" ? 16 : 8);
