import { expect } from "chai";
import fc from "fast-check";
import * as tt from "tenstile";
import { reference } from "tenstile/passes";
import {
  composeViews,
  contiguousView,
  permuteView,
  positionsOf,
  reshapeView,
  sliceView,
} from "#lib/ir/view.js";
import { onEachDevice } from "../support/devices.js";

describe("composeViews", () => {
  const turn = fc.record({
    order: fc.shuffledSubarray([0, 1, 2], { minLength: 3 }),
    axis: fc.nat(2),
    cut: fc.nat(3),
  });
  function changed(view, { order, axis, cut }) {
    const length = view.shape[axis];
    const cuts = [
      [0, length],
      [length - 1, length, -1],
      [0, Math.ceil(length / 2), 2],
      [length >> 1, length - (length >> 1)],
    ];
    return permuteView(sliceView(view, axis, ...cuts[cut]), order);
  }

  it("reaches the elements that the two views reach in turn, or gives up", () => {
    let composed = 0;
    const lengths = fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 3, maxLength: 3 });
    const property = fc.property(lengths, turn, turn, fc.boolean(), (shape, first, second, reshapes) => {
      const inner = changed(contiguousView(shape), first);
      const whole = contiguousView(inner.shape);
      const outer = changed(reshapes ? reshapeView(whole, inner.shape.toReversed()) : whole, second);
      const both = composeViews(outer, inner);
      expect(both !== undefined || reshapes, "only a reshape may fail").to.equal(true);
      if (!both) return;
      composed++;
      const positions = positionsOf(inner);
      expect(positionsOf(both)).to.deep.equal(positionsOf(outer).map((position) => positions[position]));
    });
    fc.assert(property, { seed: 12, numRuns: 2000 });
    expect(composed).to.be.above(1000);
  });
});

onEachDevice("fusion through views", (on) => {
  const ramp = (shape, dtype = "f32") => {
    const values = Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => (i % 17) - 8);
    return tt.tensor(values, { shape, dtype, device: on.device });
  };
  const CASES = {
    "a slice of a sum with a bias": [
      1,
      () =>
        ramp([4, 40])
          .add(ramp([40]))
          .slice([1, 3], [8, 24])
          .abs(),
    ],
    "a transpose": [
      1,
      () =>
        ramp([4, 40])
          .mul(3)
          .transpose()
          .add(ramp([40, 4])),
    ],
    "a reshape that splits an axis, into a reduction": [
      1,
      () =>
        ramp([4, 40])
          .add(ramp([40]))
          .reshape([4, 5, 8])
          .sum(2),
    ],
    "a reshape that merges what a bias repeats": [
      2,
      () =>
        ramp([4, 40])
          .add(ramp([40]))
          .reshape([160])
          .neg(),
    ],
    "two views of one value": [2, (x = ramp([4, 40]).abs()) => x.slice([0, 2]).add(x.slice([2, 4]))],
    "a broadcast, which would repeat the work": [
      2,
      () =>
        ramp([40])
          .abs()
          .broadcastTo([4, 40])
          .add(ramp([4, 40])),
    ],
  };
  for (const [name, [kernels, build]] of Object.entries(CASES)) {
    it(`takes ${kernels} for ${name}`, async () => {
      const y = build();
      expect((await tt.explain(y)).kernels).to.have.length(kernels);
      const expected = await reference(y);
      expect(Array.from(await y.data(), (x) => x + 0)).to.deep.equal(expected.map((x) => x + 0));
    });
  }

  it("rounds a narrow float where storing it would have", async () => {
    const x = tt.tensor([[256, 512]], { dtype: "bf16", device: on.device });
    const y = x.add(1).transpose().sub(x.transpose());
    expect((await tt.explain(y)).kernels).to.have.length(1);
    expect(await y.toArray()).to.deep.equal([[0], [0]]);
  });
});
