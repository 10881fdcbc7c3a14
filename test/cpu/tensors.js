// Inputs for the CPU's kernels, and their comparison with the reference interpreter.
import { expect } from "chai";
import * as tt from "tenstile";
import { categoryOf } from "#lib/ir/dtype.js";
import { castElement, formatElement, integerRange, roundFloat, wrapInteger } from "#lib/ir/element.js";
import { ulpError, ulpOf } from "#lib/ir/reference/ulp.js";
import { sizeOf } from "#lib/ir/shape.js";
import { decodeElements, encodeElements } from "#lib/tensor/encoding.js";
import { reference } from "#lib/tensor/inspect.js";

export const device = await tt.openDevice("cpu", { threads: 3 });

export function tensorOf(elements, dtype, shape = [elements.length], on = device) {
  return tt.fromBytes(encodeElements("test", elements, dtype), { dtype, shape, device: on });
}

export const isPacked = (weights) => weights.value("test").state.buffer.packing.isPacked;

let seed = 1;

function uniform() {
  seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
  return seed / 2 ** 31 - 1;
}

/** Floats within 1 of `centre`, or small integers. */
export function random(shape, dtype = "f32", centre = 0) {
  const make = {
    bool: () => Number(uniform() > 0),
    integer: () => wrapInteger(BigInt(Math.round(100 * uniform())), dtype),
    float: () => centre + uniform(),
    complex: () => ({ re: uniform(), im: uniform() }),
  }[categoryOf(dtype)];
  return tensorOf(Array.from({ length: sizeOf(shape) }, make), dtype, shape);
}

const MAGNITUDES = [
  0,
  1e-40,
  2 ** -9,
  0.3,
  0.5,
  1,
  1.5,
  2.5,
  7,
  127.5,
  300,
  65520,
  2 ** 31,
  2 ** 32,
  2 ** 63,
  3e38,
  Infinity,
];

/** The values at which ops tend to go wrong. Complex ones are tame: test/numerics has their corners. */
export function corners(dtype) {
  const category = categoryOf(dtype);
  if (category === "bool") return [0, 1];
  if (category === "float")
    return [NaN, ...MAGNITUDES.flatMap((x) => [x, -x])].map((x) => roundFloat(x, dtype));
  if (category === "complex") {
    return [-1.5, 0.25, 2].flatMap((re) => [-0.75, 0.5].map((im) => castElement({ re, im }, "c128", dtype)));
  }
  const { min, max } = integerRange(dtype);
  const values = [
    min,
    min + 1n,
    -7n,
    -2n,
    -1n,
    0n,
    1n,
    2n,
    3n,
    100n,
    2n ** 24n + 1n,
    max / 2n + 1n,
    max - 1n,
    max,
  ];
  return values.map((value) => wrapInteger(value, dtype));
}

/** With neither allowance, a result must be the rounded reference, in its sign and NaN too. */
function isClose(actual, wanted, dtype, { ulps = 0, absolute = 0 }) {
  if (typeof actual === "object") {
    const allowance = ulps * ulpOf(Math.hypot(wanted.re, wanted.im) || 0, dtype) + absolute;
    return ["re", "im"].every((part) => isClose(actual[part], wanted[part], dtype, { absolute: allowance }));
  }
  if (["bool", "integer"].includes(categoryOf(dtype))) return actual === wanted;
  if (Object.is(actual, roundFloat(wanted, dtype))) return true;
  return ulpError(actual, wanted, dtype) < ulps || Math.abs(actual - wanted) < absolute;
}

export async function expectReference(x, label, allowance = {}) {
  const wanted = await reference(x);
  const actual = decodeElements((await x.bytes()).buffer, x.dtype);
  expect(actual.length, label).to.equal(wanted.length);
  const wrong = actual.findIndex((element, i) => !isClose(element, wanted[i], x.dtype, allowance));
  if (wrong < 0) return;
  expect.fail(
    `${label}: element ${wrong} is ${formatElement(actual[wrong])}, not ${formatElement(wanted[wrong])}`,
  );
}
