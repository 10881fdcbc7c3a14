import { expect } from "chai";
import { InferenceSession, Tensor } from "tenstile/onnx";
import { expectRejection } from "../support/compare.js";
import { counted, onEachDevice, sharedDevice } from "../support/devices.js";
import { graph, model, node, port, weight } from "./build.js";
import { RECORDED } from "./recorded.js";

const ONE_KERNEL = ["layerNorm", "rmsNorm", "gelu"];
const longs = (values, dims) => new Tensor("int64", values, dims);

onEachDevice("ONNX ops", (on) => {
  const open = async (bytes, options = { strict: true }) =>
    InferenceSession.create(bytes, { device: await sharedDevice(on.name, options), precision: "highest" });

  async function resultOf(main, feeds, options) {
    const session = await open(model(main), options);
    const { y } = await session.run(feeds).finally(() => session.release());
    return Array.from(y.data);
  }

  for (const { name, model: bytes, feeds, outputs } of RECORDED) {
    it(`give onnxruntime's ${name}`, async () => {
      const session = await open(bytes);
      for (const [key, found] of Object.entries(await session.run(feeds))) {
        const { type, dims, data } = outputs[key];
        expect([found.type, found.dims]).to.deep.equal([type, dims]);
        if (type !== "float32") expect(found.data).to.deep.equal(data);
        else
          for (const [i, x] of data.entries())
            expect(found.data[i], `${key}[${i}]`).to.be.closeTo(x, 2e-5 * (4 + Math.abs(x)));
      }
      const { launches } = await counted(session.device, () => session.run(feeds));
      if (ONE_KERNEL.includes(name)) expect(launches).to.equal(1);
      // The other makes the mask.
      if (name.startsWith("attention")) expect(launches).to.equal(2);
      await session.release();
    });
  }

  it("keep 64 bits where 32 might not do", async () => {
    const square = graph([port("x", "int64", [2])], ["y = Mul x x"]);
    expect(await resultOf(square, { x: longs([1, 0]) })).to.deep.equal([1n, 0n]);
    const large = { x: longs([100_000, -(2 ** 31)]) };
    expect(await resultOf(square, large, {})).to.deep.equal([10n ** 10n, 2n ** 62n]);
    if (on.isCard) await expectRejection(resultOf(square, large), "UNSUPPORTED", /strict/);
    const far = graph([port("x", "int64", [1])], ["y = Gather w x"], ["y"], [weight("w", "float32", [1, 2])]);
    await expectRejection(resultOf(far, { x: longs([2 ** 32]) }, {}), "OUT_OF_RANGE");
  });

  it("loop until a computed value says to stop", async () => {
    const body = graph(
      [port("turn"), port("goes"), port("z")],
      ["next = Mul z two", node("most = ReduceMax next", { keepdims: 0 }), "again = Less most limit"],
      ["again", "next", "most"],
    );
    const main = graph(
      [port("x", "float32", [1, 2])],
      [node("last y = Loop - true x", { body })],
      ["y"],
      [
        weight("two", "float32", [2], []),
        weight("limit", "float32", [20], []),
        weight("true", "bool", [1], []),
      ],
    );
    const session = await open(model(main));
    const run = async (values) =>
      Array.from((await session.run({ x: new Tensor("float32", values, [1, 2]) })).y.data);
    expect(await run([1, 3])).to.deep.equal([6, 12, 24]);
    expect(await run([9, 3])).to.deep.equal([18, 36]);
    await session.release();
  });

  it("choose on the host, and go on on the device", async () => {
    const main = graph([port("x", "float32", [2, 2])], ["places = NonZero x", "y = Neg places"]);
    const x = new Tensor("float32", [0, 5, 7, 0], [2, 2]);
    expect(await resultOf(main, { x })).to.deep.equal([0n, -1n, -1n, 0n]);
  });
});
