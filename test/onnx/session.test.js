import { expect } from "chai";
import { openDevice, scope } from "tenstile";
import { createBackend, InferenceSession, Tensor } from "tenstile/onnx";
import { expectRejection, expectThrow } from "../support/compare.js";
import { onEachDevice } from "../support/devices.js";
import { graph, model, node, port, weight } from "./build.js";

const floats = (values, dims) => new Tensor("float32", values, dims);
const open = (main, options) => InferenceSession.create(model(main), { device: "cpu", ...options });
const listed = ({ data }) => Array.from(data);

const LINEAR = graph(
  [port("x", "float32", ["rows", 2])],
  ["y = MatMul x w", "z = Neg y"],
  [port("y", "float32", ["rows", 40]), "z"],
  [weight("w", "float32", [...Array(80).keys()], [2, 40])],
);
const X = { x: floats([1, 2], [1, 2]) };

/** As a merged decoder: its cache grows, and a flag chooses the branch. */
const DECODER = graph(
  [port("past", "float32", ["length", 4096]), port("x", "float32", [1, 4096]), port("cached", "bool", [1])],
  [
    node("y = If cached", {
      then_branch: graph([], [node("joined = Concat past x", { axis: 0 })], ["joined"]),
      else_branch: graph([], ["first = Neg x"], ["first"]),
    }),
  ],
);

describe("an ONNX session", () => {
  it("describes its model", async () => {
    const session = await open(LINEAR);
    expect([session.inputNames, session.outputNames]).to.deep.equal([["x"], ["y", "z"]]);
    expect(session.inputMetadata).to.deep.equal([
      { name: "x", isTensor: true, type: "float32", shape: ["rows", 2] },
    ]);
  });

  it("gives the outputs that are asked for, into a tensor if there is one", async () => {
    const session = await open(LINEAR);
    expect(await session.run(X, ["z"])).to.have.keys("z");
    expect(await session.run(X, { logSeverityLevel: 3 })).to.have.keys("y", "z");
    const y = floats(new Float32Array(40), [1, 40]);
    expect((await session.run(X, { y, z: null })).y).to.equal(y);
    expect(y.data[1]).to.equal(83);
    expect((await session.run({ x: floats([], [0, 2]) })).y.dims).to.deep.equal([0, 40]);
  });

  it("names what is wrong with a call", async () => {
    const session = await open(LINEAR);
    for (const [args, code, pattern] of [
      [[{}], "INVALID_ARGUMENT", /input x: expected a tensor/],
      [[{ ...X, w: X.x }], "INVALID_ARGUMENT", /among x, received "w"/],
      [[{ x: new Tensor("int32", [1, 2], [1, 2]) }], "INVALID_DTYPE", /float32/],
      [[{ x: floats([1, 2, 3], [1, 3]) }], "INVALID_SHAPE", /\[rows,2\]/],
      [[{ x: { ...X.x, dims: [9, 2] } }], "INVALID_SHAPE", /18 elements/],
      [[X, ["q"]], "INVALID_ARGUMENT", /among y, z/],
      [[X, { terminate: true }], "INVALID_ARGUMENT", /terminate/],
      [[X, { y: X.x }], "INVALID_SHAPE", /\[1,40\]/],
    ])
      await expectRejection(session.run(...args), code, pattern);
    await expectRejection(
      open(LINEAR, { optimizedModelFilePath: "x" }),
      "INVALID_ARGUMENT",
      /optimizedModel/,
    );
    await expectRejection(InferenceSession.create(5), "INVALID_ARGUMENT", /a path or bytes/);
    expectThrow(() => new Tensor("float32", Int32Array.of(1)), "INVALID_DTYPE", /float32/);
    await session.release();
    await expectRejection(session.run(X), "DISPOSED");
  });

  it("names the node that fails, and stays usable", async () => {
    const session = await open(
      graph([port("x", "float32", ["n"]), port("to", "int64", [2])], ["y = Reshape x to"]),
    );
    const run = (to) => session.run({ x: floats([1, 2, 3, 4]), to: new Tensor("int64", to) });
    await expectRejection(run([3, 3]), "INVALID_SHAPE", /The Reshape node "y": .*\[4\] does not fit \[3,3\]/);
    for (const to of [
      [1, 4],
      [2, 2],
      [1, 4],
    ])
      expect((await run(to)).y.dims).to.deep.equal(to);
  });

  it("calls the model's own functions, with their attributes", async () => {
    const leaky = {
      domain: "own",
      name: "Leaky",
      inputs: ["a"],
      outputs: ["b"],
      nodes: [node("b = LeakyRelu a", { alpha: { reference: "slope" } })],
      defaults: [{ name: "slope", type: 1, f: 0.25 }],
    };
    const main = graph(
      [port("x", "float32", [1])],
      [node("y = own.Leaky x", { slope: 0.5 }), "z = own.Leaky x"],
      ["y", "z"],
    );
    const session = await InferenceSession.create(model(main, { functions: [leaky] }), { device: "cpu" });
    expect(Object.values(await session.run({ x: floats([-8]) })).map(listed)).to.deep.equal([[-4], [-2]]);
  });

  it("draws anew in each run, unless it has a seed", async () => {
    const nodes = [
      node("y = RandomNormal", { shape: [8] }),
      node("z = RandomUniform", { shape: [8], seed: 1.5 }),
    ];
    const session = await open(graph([], nodes, ["y", "z"]));
    const [first, second] = [await session.run({}), await session.run({})];
    expect(listed(first.y)).not.to.deep.equal(listed(second.y));
    expect(listed(first.z)).to.deep.equal(listed(second.z));
  });

  it("never writes to a feed, though it reads its own outputs in place", async () => {
    const weights = [weight("at", "int64", [0], [1, 1]), weight("five", "float32", [5])];
    const session = await open(
      graph([port("x", "float32", [20_000])], ["y = ScatterND x at five"], ["y"], weights),
    );
    const { y: x } = await session.run({ x: floats(new Float32Array(20_000)) });
    x.data.fill(1);
    const results = await Promise.all([session.run({ x }), session.run({ x })]);
    for (const { y } of results) expect(listed(y).slice(0, 2)).to.deep.equal([5, 1]);
    await session.release();
    expect(new Set(x.data)).to.deep.equal(new Set([1]));
  });

  it("is a backend of onnxruntime-common", async () => {
    const backend = createBackend({ device: "cpu" });
    const handler = await backend.createInferenceSessionHandler(model(LINEAR), {
      executionProviders: ["tenstile"],
    });
    expect((await handler.run(X, { z: null }, {})).z.data[0]).to.equal(-80);
    await handler.dispose();
  });
});

onEachDevice("an ONNX session", (on) => {
  it("follows each branch, in runs that overlap", async () => {
    const session = await open(DECODER, { device: on.device });
    async function decode(value) {
      let past = floats([], [0, 4096]);
      for (let step = 0; step < 4; step++) {
        const x = floats(new Float32Array(4096).fill(value + step), [1, 4096]);
        past = (await session.run({ past, x, cached: new Tensor([step > 0]) })).y;
      }
      return [0, 1, 2, 3].map((row) => past.data[row * 4096 + 9]);
    }
    expect(await Promise.all([1, 10].map(decode))).to.deep.equal([
      [-1, 2, 3, 4],
      [-10, 11, 12, 13],
    ]);
    await session.release();
  });

  it("outlives a scope, and frees everything once its runs have ended", async () => {
    const device = await openDevice(on.name, { threads: 5 });
    const session = await scope(() => open(LINEAR, { device }));
    await scope(() => session.run(X));
    const last = session.run({ x: floats([1, 2, 3, 4], [2, 2]) });
    await session.release();
    expect((await last).z.data[40]).to.equal(-160);
    expect(device.stats().liveBytes).to.equal(0);
    await device.close();
  });
});
