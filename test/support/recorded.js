// Runs the cases that scripts/record-tensors.py recorded from NumPy and PyTorch, under `strict`.
import { readFileSync } from "node:fs";
import { expect } from "chai";
import * as tt from "tenstile";
import { expectElements } from "./compare.js";
import { sharedDevice } from "./devices.js";

/** A card's zero has no sign, and nor has a sum of products. */
const EXACT = { absolute: Number.MIN_VALUE };

const parsed = ({ dtype, values }) =>
  Array.from(values.matchAll(/\S+/g), ([text]) => (dtype.endsWith("64") ? BigInt(text) : Number(text)));

function revived(given, device) {
  if (given?.tensor)
    return tt.tensor(parsed(given.tensor), { dtype: given.tensor.dtype, shape: given.tensor.shape, device });
  return given?.bias ? { ...given, bias: revived(given.bias, device) } : given;
}

/** Declares a test for each op of a file. A card runs the cases that are marked for it, and those of ops that are free. */
export function itGivesRecordedResults(on, file, { isFree = () => false, bounds = {} } = {}) {
  const cases = JSON.parse(readFileSync(new URL(`../fixtures/numpy/${file}.json`, import.meta.url)));
  for (const name of new Set(cases.map(({ op }) => op))) {
    it(`${name} gives the recorded results`, async () => {
      const device = await sharedDevice(on.name, { strict: true });
      for (const row of cases.filter(({ op, card }) => op === name && (card || !on.isCard || isFree(op)))) {
        const [x, ...rest] = row.arguments.map((given) => revived(given, device));
        const result = x[name](...rest);
        const [results, recorded] = [
          result instanceof tt.Tensor ? [result] : Object.values(result),
          [row.result].flat(),
        ];
        const typeOf = ({ dtype, shape }) => [dtype, shape];
        expect(results.map(typeOf)).to.deep.equal(recorded.map(typeOf));
        for (const [i, y] of results.entries())
          await expectElements(y, parsed(recorded[i]), bounds[name] ?? EXACT);
      }
    });
  }
}
