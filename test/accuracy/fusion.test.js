// Fusing must change no bit, however the generator has to juggle registers and DST tiles.
import { expect } from "chai";
import fc from "fast-check";
import * as tt from "tenstile";
import { limits } from "#lib/backends/tenstorrent/codegen/limits.js";
import { sample } from "../../scripts/accuracy/samples.js";
import { isCard, useDevices } from "./support.js";

/** They need from 2 to all 8 registers, and keep values finite. Native mode has tile functions for three. */
const MIXERS = [
  (a, b) => a.sub(b),
  (a, b) => a.atan2(b),
  (a, b) => a.hypot(b),
  (a, b) => a.tanh().sub(b),
  (a, b) => a.sub(b.atan()),
  (a, b) => a.sigmoid().mul(0.75).sub(b),
];

const INPUTS = limits.operands;
const CHAINS = limits.liveValues - 1;
const STEP = fc.record({
  mixer: fc.nat(MIXERS.length - 1),
  chain: fc.nat(CHAINS - 1),
  other: fc.nat(CHAINS + INPUTS - 1),
});
const RECIPES = fc.sample(fc.array(STEP, { minLength: 20, maxLength: 20 }), { seed: 1, numRuns: 2 });

/** Some chains of values, each step of which takes in an input or another chain. `settle` sees each value. */
async function follow(recipe, inputs, settle) {
  const chains = inputs.slice(0, CHAINS);
  for (const { mixer, chain, other } of recipe) {
    chains[chain] = await settle(MIXERS[mixer](chains[chain], [...chains, ...inputs][other]));
  }
  return chains.reduce((a, b) => a.sub(b));
}

for (const math of ["precise", "native"]) {
  describe(`fusion in ${math} math`, () => {
    const onEachCard = useDevices({ math }, isCard);
    const values = sample("f32", 1024 + INPUTS, [[-3, 3]])[0].slice(-1024 - INPUTS);

    for (const [index, recipe] of RECIPES.entries()) {
      it(`gives the same bits as step by step, for random expression ${index + 1}`, () =>
        onEachCard(async (device) => {
          const inputs = Array.from({ length: INPUTS }, (_, at) =>
            tt.tensor(values.slice(at, at + 1024), { device }),
          );
          const result = await follow(recipe, inputs, (value) => value);
          const sources = (await tt.explain(result)).kernels.flatMap((kernel) => kernel.sources);
          expect(sources.join(""), "a value was parked").to.match(/_again|_pass2/);
          const fused = await result.data();
          expect(fused.every(Number.isFinite)).to.equal(true);
          const stepwise = await follow(recipe, inputs, (value) => value.eval());
          expect(fused).to.deep.equal(await stepwise.data());
        }));
    }
  });
}

describe("the longest kernels", () => {
  // The simulator builds them with the SDK's compiler, which refuses a spill or too much code.
  for (const math of ["precise", "native"]) {
    describe(`in ${math} math`, () => {
      const onEachCard = useDevices({ math }, isCard);

      it("fit beside a softmax", () =>
        onEachCard(async (device) => {
          const row = [0.5, 1, 2, 3];
          const steps = 40;
          const repeat = (start, step) => Array.from({ length: steps }).reduce(step, start);
          const result = repeat(tt.tensor(row, { device }).softmax(), (x) => x.cos().mul(0.999));
          const fixedPoint = repeat(1, (x) => Math.cos(x) * 0.999);
          for (const value of await result.data()) expect(value).to.be.closeTo(fixedPoint, 1e-4);
        }));
    });
  }
});
