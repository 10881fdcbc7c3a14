import { expect } from "chai";
import * as tt from "tenstile";
import { checkGraph, graphOf, printGraph, reference } from "tenstile/passes";
import { expectElements } from "../support/compare.js";
import { onEachDevice } from "../support/devices.js";

// Quadratic time would need billions of steps at this depth, and so would run into the test's deadline.
const DEPTH = 100_000;

function repeated(times, x, step) {
  let y = x;
  for (let i = 0; i < times; i++) y = step(y, i);
  return y;
}

onEachDevice("a graph 100,000 ops deep", (on) => {
  it("is computed", async () => {
    await expectElements(
      repeated(DEPTH, tt.tensor([0, 1], { device: on.device }), (y) => y.add(1)),
      [DEPTH, DEPTH + 1],
    );
  });
});

describe("a very deep graph", () => {
  it("is printed, checked, interpreted and disposed", async () => {
    const y = tt.scope(() => repeated(DEPTH, tt.tensor([0, 1]), (x) => x.neg()));
    checkGraph(graphOf(y));
    expect(printGraph(graphOf(y))).to.include(`return %${DEPTH}`);
    expect(await reference(y)).to.deep.equal([0, 1]);
    y.dispose();
  });

  it("may use each value twice", async () => {
    await expectElements(
      repeated(DEPTH / 2, tt.tensor([3, 5]), (y) => y.add(y).mul(0.5)),
      [3, 5],
    );
  });

  it("may be all kernels, writes or jitted calls", async () => {
    const count = DEPTH / 5;
    await expectElements(
      repeated(count, tt.tensor([[0, 1]]), (y) => y.transpose().add(1)),
      [count, count + 1],
    );
    await expectElements(repeated(count, tt.zeros([count]), (y, i) => tt.assign(y.slice(i), 1) && y).sum(), [
      count,
    ]);
    const next = tt.jit((y) => y.add(1));
    await expectElements(
      repeated(count, tt.tensor([0, 1]), (y) => next(y)),
      [count, count + 1],
    );
  });
});
