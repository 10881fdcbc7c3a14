import { expect } from "chai";
import * as tt from "tenstile";
import * as passes from "tenstile/passes";
import { expectElements, expectThrow } from "../support/compare.js";

const { checkGraph, graphOf, printGraph } = passes;

/** The ops of a graph, inputs first. */
function opsOf(graph) {
  checkGraph(graph);
  return printGraph(graph)
    .match(/(?<== )\w+/g)
    .join(" ");
}

describe("graphs", () => {
  it("print one line for each node", () => {
    const x = tt.tensor([[1, 2, 3]]);
    expect(printGraph(graphOf(x.transpose().mul(2).sum(0))).split("\n")).to.deep.equal([
      "%0 = input(0) : f32[1,3]",
      "%1 = view(%0, [3,1] by [1,3] from 0) : f32[3,1]",
      "%2 = constant(2) : f32[]",
      "%3 = mul(%1, %2) : f32[3,1]",
      "%4 = sum(%3, axes [0]) : f32[1]",
      "return %4",
    ]);
  });

  it("are refused by the checker when a node is malformed", () => {
    const x = tt.tensor([[1, 2, 3]]);
    const broken = (y, change) => () =>
      checkGraph({ outputs: [{ ...graphOf(y).outputs[0], ...change }], rewrites: {} });
    expectThrow(broken(x.exp(), { dtype: "i32" }), "INVALID_ARGUMENT", /the result must be f32/);
    expectThrow(broken(x.exp(), { shape: [2] }), "INVALID_ARGUMENT", /must broadcast/);
    expectThrow(broken(x.exp(), { op: "add" }), "INVALID_ARGUMENT", /2 inputs/);
    expectThrow(broken(x.sum(), { shape: [2] }), "INVALID_ARGUMENT", /shape must follow/);
    expectThrow(
      broken(x.slice(0), { view: { shape: [3], strides: [2], offset: 0 } }),
      "INVALID_ARGUMENT",
      /inside its base/,
    );
  });
});

describe("the passes between the bases", () => {
  const MATCHES = [
    ["f32", Math.LOG2E, Math.LN2, true],
    ["f32", 1.442695, 0.693147, true],
    ["f32", 1.4426958, 0.6931464, true],
    ["f32", 1.442697, 0.693149, false],
    ["f32", 1.44, 0.69, false],
    ["f32", -Math.LOG2E, -Math.LN2, false],
    ["bf16", 1.4453125, 0.69140625, true],
    ["bf16", 1.4375, 0.6953125, false],
    ["f16", 1.4423828125, 0.693359375, true],
    ["f64", Math.LOG2E, Math.LN2, true],
    ["f64", 1.442695, 0.693147, false],
  ];
  const FORMS = {
    "a number": (value) => value,
    "a tensor of rank 0": (value, dtype) => tt.tensor(value, { dtype }),
    "a tensor of equal values": (value, dtype) => tt.tensor([value, value], { dtype }),
    "a view of full": (value, dtype) => tt.full([4], value, { dtype }).slice([1, 3]),
  };

  for (const [dtype, log2e, ln2, matches] of MATCHES) {
    it(`${matches ? "take" : "do not take"} ${log2e} and ${ln2} in ${dtype}, in any form and on either side`, () => {
      const x = tt.tensor([1, 2], { dtype });
      for (const [form, make] of Object.entries(FORMS)) {
        for (const times of [tt.mul, (a, b) => tt.mul(b, a)]) {
          const exp = passes.exp2ToExp(graphOf(times(x, make(log2e, dtype)).exp2()));
          const log = passes.log2ToLn(graphOf(times(x.log2(), make(ln2, dtype))));
          expect([opsOf(exp) === "input exp", opsOf(log) === "input log"], form).to.deep.equal([
            matches,
            matches,
          ]);
          expect([exp.rewrites.exp2ToExp, log.rewrites.log2ToLn]).to.deep.equal([
            Number(matches),
            Number(matches),
          ]);
        }
      }
    });
  }

  it("take a constant that is computed, and not one whose elements differ", () => {
    const x = tt.tensor([1, 2]);
    expect(opsOf(passes.exp2ToExp(graphOf(x.mul(tt.log(2).reciprocal()).exp2())))).to.equal("input exp");
    expect(opsOf(passes.exp2ToExp(graphOf(x.mul(tt.tensor([Math.LOG2E, 2])).exp2())))).to.equal(
      "input input mul exp2",
    );
  });

  it("undo one another, each in one step", () => {
    const original = graphOf(tt.tensor([1, 2]).exp().log());
    const inBase2 = passes.lnToLog2(passes.expToExp2(original));
    expect(opsOf(inBase2)).to.equal("input constant mul exp2 log2 constant mul");
    expect(printGraph(passes.log2ToLn(passes.exp2ToExp(inBase2)))).to.equal(printGraph(original));
  });
});

describe("the passes that remove work", () => {
  it("fold constants, exp2 and log2 among them", () => {
    const folded = passes.foldConstants(graphOf(tt.full([2], 3).exp2().add(tt.log2(1024))));
    expect(printGraph(folded)).to.equal("%0 = constant(18) : f32[2]\nreturn %0");
  });

  it("fold at the precision of a kernel", async () => {
    await expectElements(
      tt
        .full([1], 2 ** 24)
        .add(1)
        .sub(2 ** 24),
      [0],
    );
    await expectElements(tt.full([1], 256, { dtype: "bf16" }).add(1).sub(256), [1]);
  });

  it("merge common subexpressions, and keep 0 and -0 apart", () => {
    const x = tt.tensor([1, 2]);
    const merged = (y) => opsOf(passes.mergeCommonSubexpressions(graphOf(y)));
    expect(merged(x.mul(2).exp().add(x.mul(2).exp()))).to.equal("input constant mul exp add");
    expect(merged(x.div(0).add(x.div(-0)))).to.equal("input constant div constant div add");
  });

  it("keep IEEE results", async () => {
    const x = tt.tensor([NaN, Infinity, -0, -1]);
    await expectElements(x.mul(0), [NaN, NaN, -0, -0]);
    await expectElements(x.div(x), [NaN, NaN, NaN, 1]);
    await expectElements(x.add(0), [NaN, Infinity, 0, -1]);
  });

  it("leave out dead code, and the work that a rewrite made dead", async () => {
    const x = tt.tensor([1, 2]);
    x.sum().log();
    const { kernels } = await tt.explain(x.mul(Math.LOG2E).exp2());
    expect(kernels.map(({ summary }) => summary)).to.deep.equal(["f32 out = exp(in0), over [2]"]);
  });
});
