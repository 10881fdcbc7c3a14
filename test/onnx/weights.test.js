import { expect } from "chai";
import { openDevice } from "tenstile";
import { InferenceSession, Tensor } from "tenstile/onnx";
import { randomValues } from "../support/compare.js";
import { graph, model, node, port, weight } from "./build.js";

describe("a decoder's f32 weights", () => {
  const SIDE = 128;
  const BYTES = 4 * SIDE * SIDE;
  const steps = [...randomValues(SIDE * SIDE, { low: -100, high: 100, whole: true })];
  const x = new Tensor(
    "float32",
    [...randomValues(2 * SIDE, { low: -4, high: 4, whole: true, seed: 2 })],
    [2, SIDE],
  );
  const product = (values, at) =>
    Array.from({ length: 2 * SIDE }, (_, i) =>
      x.data
        .subarray(i - (i % SIDE))
        .slice(0, SIDE)
        .reduce((sum, factor, k) => sum + factor * values[at(k, i % SIDE)], 0),
    );

  /** Runs it for two shapes, since each is traced, and gives the last results and the bytes that it then holds. */
  async function run(input, nodes, values, outputs = ["y"]) {
    const device = await openDevice("cpu");
    const weights = [weight("w", "float32", values, [SIDE, SIDE])];
    const main = graph([port(input, "float32", ["rows", SIDE])], nodes, outputs, weights);
    const before = device.stats().liveBytes;
    const session = await InferenceSession.create(model(main), { device });
    await session.run({ [input]: new Tensor("float32", x.data.slice(0, SIDE), [1, SIDE]) });
    const results = await session.run({ [input]: x });
    const bytes = device.stats().liveBytes - before;
    await session.release();
    return [Object.values(results).map(({ data }) => [...data]), bytes];
  }

  for (const [name, values, share] of [
    ["take half the memory if bf16 has them all", steps.map((step) => step * 2 ** 20), 0.5],
    ["take half the memory if f16 has them all", steps.map((step) => step * 8 + 1), 0.5],
    ["stay in f32 if one needs it", steps.with(5000, 2 ** 16 + 1), 1],
  ]) {
    it(name, async () => {
      for (const [layer, at] of [
        ["y = MatMul past_0 w", (k, column) => k * SIDE + column],
        [node("y = Gemm past_0 w", { transB: 1 }), (k, column) => column * SIDE + k],
      ])
        expect(await run("past_0", [layer], values)).to.deep.equal([[product(values, at)], share * BYTES]);
    });
  }

  it("stay in f32 in a model with no cache", async () => {
    expect((await run("pasta", ["y = MatMul pasta w"], steps))[1]).to.equal(BYTES);
  });

  it("keep their values for the other nodes that read them", async () => {
    const nodes = ["y = MatMul past w", node("joined = Concat past w", { axis: 0 })];
    for (const order of [nodes, nodes.toReversed()]) {
      const [[y, joined]] = await run("past", order, steps, ["y", "joined"]);
      expect(y).to.deep.equal(product(steps, (k, column) => k * SIDE + column));
      expect(joined).to.deep.equal([...x.data, ...steps]);
    }
  });
});
