// The values here were recorded by scripts/record-tensors.py. Each device is held to them, and so is the reference.
import { readFileSync } from "node:fs";
import { expect } from "chai";
import * as tt from "tenstile";
import { checkGraph, graphOf, reference } from "tenstile/passes";
import { expectElements } from "../support/compare.js";
import { onEachDevice, sharedDevice } from "../support/devices.js";

const load = (name) => JSON.parse(readFileSync(new URL(`../fixtures/numpy/${name}.json`, import.meta.url)));

function valuesOf({ dtype, values }) {
  return (values.match(/\S+/g) ?? []).map(/^[iu]64/.test(dtype) ? BigInt : Number);
}

function build({ op, arguments: given }, device) {
  const [x, ...rest] = given.map((argument) => {
    const { dtype, shape } = argument?.tensor ?? {};
    return dtype ? tt.tensor(valuesOf(argument.tensor), { dtype, shape, device }) : argument;
  });
  return x[op](...rest);
}

/** The absolute error allowed, for inputs of about 1. A card's attention is on its matrix unit. */
const TABLES = {
  integer: {},
  cast: {},
  movement: {},
  product: {},
  reduction: { ulps: 16, absolute: 2e-6 },
  attention: { absolute: 2e-6, onCard: { absolute: 0.02 } },
};

onEachDevice("NumPy's results", (on) => {
  for (const [table, bound] of Object.entries(TABLES)) {
    for (const op of new Set(load(table).map((row) => row.op))) {
      it(`${table}: ${op}`, async () => {
        for (const row of load(table).filter((other) => other.op === op)) {
          const y = build(row, on.device);
          expect([y.dtype, y.shape]).to.deep.equal([row.result.dtype, row.result.shape]);
          await expectElements(y, valuesOf(row.result), (on.isCard && bound.onCard) || bound);
        }
      });
    }
  }
});

describe("NumPy's results and the reference", () => {
  for (const [table, { absolute = 0 }] of Object.entries(TABLES)) {
    it(table, async () => {
      for (const row of load(table)) {
        const y = build(row, await sharedDevice("cpu"));
        const expected = valuesOf(row.result);
        if (expected.length > 0) checkGraph(graphOf(y));
        const isRight = (value, i) =>
          Object.is(value, expected[i]) ||
          (absolute > 0 && Math.abs(value - expected[i]) <= 2 ** -23 * Math.abs(value));
        const values = await reference(y);
        expect(values.length === expected.length && values.every(isRight), `${row.op}: ${values}`).to.equal(
          true,
        );
      }
    });
  }

  it("promotes integers as NumPy does", () => {
    for (const [pair, promoted] of Object.entries(load("promotion"))) {
      const [a, b] = pair.split(" ").map((dtype) => tt.ones([1], { dtype }));
      expect(a.add(b).dtype, pair).to.equal(promoted);
    }
  });
});
