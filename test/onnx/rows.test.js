import { expect } from "chai";
import { InferenceSession, Tensor } from "tenstile/onnx";
import { checkGraph, graphOf } from "tenstile/passes";
import { nodesOf } from "#lib/ir/node.js";
import { dropUnreadRows } from "#lib/onnx/passes/rows.js";
import { randomTensor, randomValues } from "../support/compare.js";
import { onEachDevice } from "../support/devices.js";
import { graph, model, node, port, weight } from "./build.js";

describe("dropping the rows that nothing reads", () => {
  const [x, w, column] = [
    [2, 5, 8],
    [8, 8],
    [5, 1],
  ].map((shape, seed) => randomTensor(shape, { seed: seed + 1, device: "cpu" }));
  const block = () => {
    const h = x.matmul(w).add(column);
    return [h.softmax(-1).matmul(w).gelu().add(h), h];
  };

  async function heightsOfProducts(...outputs) {
    const captured = graphOf(...outputs);
    const dropped = dropUnreadRows(captured);
    checkGraph(dropped);
    return nodesOf(dropped).flatMap(({ op, shape }) => (op === "matmul" ? shape.at(-2) : []));
  }

  it("goes back as far as no other row is read", async () => {
    const [y, h] = block();
    expect(await heightsOfProducts(y.slice(null, 3))).to.deep.equal([1, 1]);
    expect(await heightsOfProducts(y.slice(null, 3), h.slice(null, 3))).to.deep.equal([1, 1]);
    expect(await heightsOfProducts(y.slice(null, 3), h.slice(null, 2))).to.deep.equal([5, 1]);
    expect(await heightsOfProducts(y.slice(null, 3), h)).to.deep.equal([5, 1]);
  });

  it("leaves work that mixes rows, and views of anything but a row", async () => {
    const [y] = block();
    for (const read of [
      y.softmax(1).slice(null, 0),
      y.slice(1),
      y.slice(null, [0, 2]),
      y.slice(null, null, 0),
    ])
      expect(await heightsOfProducts(read)).to.deep.equal([5, 5]);
  });
});

onEachDevice("a model that reads one token", (on) => {
  it("gives that token's row of the whole result", async () => {
    const nodes = [
      "h = MatMul x w",
      "shifted = Add h places",
      "weights = Softmax shifted",
      "mixed = MatMul weights w",
      "all = Add mixed shifted",
      node("y = Gather all token", { axis: 1 }),
    ];
    const initializers = [
      weight("w", "float32", randomValues(32 * 32), [32, 32]),
      weight("places", "float32", randomValues(5, { seed: 2 }), [5, 1]),
      weight("token", "int64", [3], []),
    ];
    const main = graph([port("x", "float32", [2, 5, 32])], nodes, ["y", "all"], initializers);
    const session = await InferenceSession.create(model(main), { device: on.device });
    const feeds = { x: new Tensor("float32", [...randomValues(320, { seed: 3 })], [2, 5, 32]) };
    const [{ y }, { all }] = [await session.run(feeds, ["y"]), await session.run(feeds, ["all"])];
    expect([...y.data]).to.deep.equal(
      [3, 8].flatMap((row) => [...all.data.subarray(row * 32, (row + 1) * 32)]),
    );
    await session.release();
  });
});
