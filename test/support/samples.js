// For property tests that hold an op, under `strict`, to loops over plain arrays.
import { expect } from "chai";
import fc from "fast-check";
import * as tt from "tenstile";
import { sizeOf } from "#lib/ir/shape.js";
import { expectElements, randomValues } from "./compare.js";
import { sharedDevice } from "./devices.js";

/** Every index of a shape, in row-major order. */
export const indicesOf = (shape) =>
  shape.reduce((all, length) => all.flatMap((at) => Array.from({ length }, (_, i) => [...at, i])), [[]]);

export const positionOf = (at, shape) => at.reduce((position, i, axis) => position * shape[axis] + i, 0);

export async function expectEach(y, shape, element, bound = { absolute: Number.MIN_VALUE }) {
  expect(y.shape).to.deep.equal(shape);
  await expectElements(y, indicesOf(shape).map(element), bound);
}

export function randomCases(on) {
  let device;
  before(async () => {
    device = await sharedDevice(on.name, { strict: true });
  });

  /** `check` takes a value of each arbitrary, and then a seed. */
  function holds(arbitraries, check) {
    const numRuns = Number(process.env.TENSTILE_TEST_RUNS) || (on.isCard ? 2 : 150);
    const seed = Number(process.env.TENSTILE_TEST_SEED ?? 1) + on.name.length;
    const property = fc.asyncProperty(...arbitraries, fc.nat(), (...args) => tt.scope(() => check(...args)));
    return fc.assert(property, { seed, numRuns, endOnFailure: on.isCard });
  }

  /** A tensor of whole numbers, which for an odd seed is a transposed view, and its element at any index. */
  function sample(shape, seed, { dtype = "f32", low = -3, high = 4 } = {}) {
    const stored = seed % 2 ? shape.toReversed() : shape;
    const values = randomValues(sizeOf(shape), { low, high, seed, whole: true });
    const x = tt.tensor(values, { shape: stored, dtype, device });
    return {
      x: seed % 2 ? x.transpose() : x,
      at: (index) => values[positionOf(seed % 2 ? index.toReversed() : index, stored)],
    };
  }
  return { holds, sample };
}
