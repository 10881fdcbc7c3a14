import { inspect } from "node:util";
import { expect } from "chai";
import { TenstileError, tensor } from "tenstile";
import { reference } from "tenstile/passes";
import { ulpError } from "#lib/ir/reference/ulp.js";

const SMALLEST_NORMAL = 2 ** -126;

/** Row-major, with bools as 0 and 1, as the reference gives them. */
export async function elementsOf(x) {
  return [await x.toArray()]
    .flat(Infinity)
    .map((value) => (typeof value === "boolean" ? Number(value) : value));
}

function isClose(actual, exact, dtype, { ulps = 0, absolute = 0, isCard = false }) {
  if (typeof exact === "object") {
    const bound = {
      ulps,
      absolute: absolute + ulps * (dtype === "c64" ? 2 ** -23 : 2 ** -52) * Math.hypot(exact.re, exact.im),
    };
    return isClose(actual.re, exact.re, dtype, bound) && isClose(actual.im, exact.im, dtype, bound);
  }
  if (!/^b?f|^c/.test(dtype)) return BigInt(actual) === BigInt(exact);
  if (isCard && Math.abs(exact) < SMALLEST_NORMAL && actual === 0) return true;
  if (ulps === 0 && absolute === 0) return Object.is(actual, exact);
  return Math.abs(actual - exact) <= absolute || ulpError(actual, exact, dtype) <= ulps;
}

/** Element by element; exact unless `ulps` or `absolute` (a number, or one for each element) allows more. */
export async function expectElements(x, expected, { ulps, absolute } = {}) {
  const actual = await elementsOf(x);
  expect(actual.length, "the number of elements").to.equal(expected.length);
  const isCard = x.device.name !== "cpu";
  const wrong = expected.findIndex(
    (exact, i) => !isClose(actual[i], exact, x.dtype, { ulps, absolute: absolute?.[i] ?? absolute, isCard }),
  );
  if (wrong >= 0)
    expect.fail(`${x}: element ${wrong} is ${inspect(actual[wrong])}, not ${inspect(expected[wrong])}`);
}

export async function expectReference(x, bound) {
  await expectElements(x, await reference(x), bound);
}

export function expectThrow(work, code, pattern) {
  expect(work).to.throw(TenstileError, pattern).with.property("code", code);
}

export async function expectRejection(promise, code, pattern = /./) {
  const error = await promise.then(
    () => expect.fail(`expected ${code}, but it succeeded`),
    (reason) => reason,
  );
  expect(error).to.be.instanceOf(TenstileError).with.property("code", code);
  expect(error.message).to.match(pattern);
}

/** Values from `low` up to `high` that are the same on every run. */
export function randomValues(length, { low = -1, high = 1, seed = 1, whole = false } = {}) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  return Float64Array.from({ length }, () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    const value = low + ((state >>> 0) / 2 ** 32) * (high - low);
    return whole ? Math.floor(value) : value;
  });
}

export function randomTensor(shape, { dtype = "f32", device, ...range } = {}) {
  const length = shape.reduce((a, b) => a * b, 1);
  return tensor(randomValues(length, { whole: !/^b?f|^c/.test(dtype), ...range }), { shape, dtype, device });
}
