import { expect } from "chai";
import fc from "fast-check";
import { keepNucleus, largestOf, likeliestOf, weightsOf } from "#lib/engine/token-weights.js";

describe("the weights of tokens", () => {
  const SEEDED = { seed: 14, numRuns: 300 };
  const logit = fc.oneof(
    fc.integer({ min: -3, max: 3 }),
    fc.integer({ min: -3000, max: 3000 }).map((x) => x / 1000),
    fc.constantFrom(-Infinity, -200),
  );
  const someLogits = fc
    .array(logit, { maxLength: 150, size: "max" })
    .map((all) => Float32Array.of(...all, 1));
  const likeliestFirst = (weights) => [...weights.keys()].sort((a, b) => weights[b] - weights[a]);

  it("follow the logits at any temperature", () => {
    const temperatures = fc.constantFrom(1e-300, 0.05, 0.7, 1, 30, 1e300);
    const property = fc.property(someLogits, temperatures, (logits, temperature) => {
      const largest = Math.max(...logits);
      expect(largestOf(logits)).to.equal(largest);
      for (const [id, weight] of weightsOf(logits, temperature).entries()) {
        const exact = Math.exp((logits[id] - largest) / temperature);
        expect(weight).to.be.closeTo(exact, exact * 2e-5 + 2e-38);
      }
    });
    fc.assert(property, SEEDED);
  });

  it("are refused for a NaN in any place", () => {
    for (let place = 0; place < 37; place++)
      expect(() => largestOf(new Float32Array(37).with(place, NaN))).to.throw(/a logit of NaN/);
  });

  it("are cut to the top k as sorting would cut them", () => {
    const property = fc.property(someLogits, fc.integer({ min: 1, max: 160 }), (logits, k) => {
      const weights = weightsOf(logits, 1);
      const least = weights[likeliestFirst(weights)[k - 1]] ?? 0;
      const kept = [...weights.keys()].filter((id) => weights[id] > 0 && weights[id] >= least);
      expect(likeliestOf(weights, k)).to.deep.equal(kept);
    });
    fc.assert(property, SEEDED);
  });

  it("are cut to a nucleus as sorting would cut them", () => {
    const property = fc.property(someLogits, fc.nat(1000), (logits, thousandths) => {
      const weights = weightsOf(logits, 1);
      const [expected, share] = [new Float32Array(weights.length), thousandths / 1000];
      const wanted = share * weights.reduce((sum, weight) => sum + weight);
      let kept = 0;
      for (const id of likeliestFirst(weights)) {
        if (kept === 0 || kept < wanted) expected[id] = weights[id];
        kept += weights[id];
      }
      keepNucleus(weights, share);
      expect(weights).to.deep.equal(expected);
    });
    fc.assert(property, SEEDED);
  });
});
