// Random programs. TENSTILE_TEST_SEED and TENSTILE_TEST_RUNS make a longer hunt of them.
import fc from "fast-check";
import * as tt from "tenstile";
import { checkGraph, graphOf, reference } from "tenstile/passes";
import { passesFor, runPasses } from "#lib/compiler/passes/pipeline.js";
import { targetOf } from "#lib/runtime/open.js";
import { expectElements } from "../support/compare.js";
import { deviceWithTarget, onEachDevice } from "../support/devices.js";
import { runExactProgram, runSmoothProgram, runWritingProgram } from "../support/programs.js";

/** A program is a list of choices, so that fast-check can shrink it. */
const choices = fc.array(fc.nat(2 ** 16), { minLength: 20, maxLength: 90, size: "max" });

onEachDevice("random programs", (on) => {
  // On a card each new program is a compile.
  const runs =
    Number(process.env.TENSTILE_TEST_RUNS) ||
    (on.isCard ? { emulator: 6, simulator: 2 }[on.name.split(":")[0]] : 300);
  const seed = Number(process.env.TENSTILE_TEST_SEED ?? 1) + on.name.length;
  const holds = (check) =>
    fc.assert(
      fc.asyncProperty(choices, (list) => tt.scope(() => check(list))),
      { seed, numRuns: runs ?? 2, endOnFailure: on.isCard },
    );

  const variants = {};
  before(() => {
    variants.plain = deviceWithTarget(on.name, () => ({ plain: true }));
    variants.cramped = deviceWithTarget(on.name, ({ limits }) => ({
      limits: { ...limits, operands: 3, scalars: 2, liveValues: 3 },
    }));
  });
  after(() => Promise.all(Object.values(variants).map((device) => device.close())));

  async function expectSameEverywhere(build, bound) {
    for (const device of [on.device, variants.plain, ...(on.isCard ? [] : [variants.cramped])]) {
      const y = build(device);
      if (!y.shape.includes(0)) {
        checkGraph(graphOf(y));
        checkGraph(runPasses(graphOf(y), passesFor(targetOf(on.name))));
      }
      await expectElements(y, await reference(y), bound);
    }
  }

  it("of exact ops, in any shapes, views and dtypes, match the reference with the passes on and off", () =>
    holds((list) =>
      expectSameEverywhere((device) => runExactProgram(list, device), { absolute: Number.MIN_VALUE }),
    ));

  it("of analytic ops match the reference with the passes on and off", () =>
    holds((list) => expectSameEverywhere((device) => runSmoothProgram(list, device), { absolute: 2e-5 })));

  it("of writes, reads and disposals match eager arrays", () =>
    holds((list) => runWritingProgram(list, on.device)));
});
