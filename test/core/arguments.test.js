import { expect } from "chai";
import * as tt from "tenstile";
import * as passes from "tenstile/passes";
import { expectElements, expectRejection, expectThrow } from "../support/compare.js";
import { sharedDevice } from "../support/devices.js";

/** Classes, internal methods, and the hook that Node calls with arguments of its own. */
const NOT_CALLED_BY_USERS = [
  ...["Tensor", "TenstileError", "constructor", "storage", "value", "checkUsable"],
  Symbol.for("nodejs.util.inspect.custom"),
];
/** These take any number of arguments, and check each. */
const VARIADIC = ["slice", "graphOf", "einsum"];

function functionsOf(owner) {
  return Reflect.ownKeys(owner).filter(
    (name) =>
      typeof Object.getOwnPropertyDescriptor(owner, name).value === "function" &&
      !NOT_CALLED_BY_USERS.includes(name),
  );
}

describe("arguments", () => {
  const x = () => tt.ones([2, 2, 2]);

  it("are refused past the last that any public function or method takes", async () => {
    const objects = [x(), await sharedDevice("cpu"), await tt.explain(x())];
    const calls = [
      ...[tt, passes].flatMap((module) => functionsOf(module).map((name) => [module, name])),
      ...objects.flatMap((object) =>
        functionsOf(Object.getPrototypeOf(object)).map((name) => [object, name]),
      ),
    ];
    expect(calls.length).to.be.above(180);
    for (const [owner, name] of calls.filter(([, name]) => !VARIADIC.includes(name))) {
      const call = async () => owner[name](...new Array(4), "extra");
      await expectRejection(call(), "INVALID_ARGUMENT", /: expected no further argument, received "extra"/);
    }
    expectThrow(() => x().slice(0, 0, 0, 0), "INVALID_SHAPE", /at most one range for each axis/);
    expectThrow(() => x().einsum("ijk", "extra"), "INVALID_ARGUMENT", /a tensor, received "extra"/);
    expectThrow(() => passes.graphOf(x(), "extra"), "INVALID_ARGUMENT", /a tensor, received "extra"/);
  });

  it("that other libraries take are refused, and not ignored", () => {
    for (const call of [
      () => x().transpose(0, 2, 1),
      () => x().add(x(), { alpha: 2 }),
      () => x().gelu({ approximate: true }),
      () => x().round(2),
      () => x().reshape([8], 1),
      () => [x(), x()].map(tt.softmax),
    ])
      expectThrow(call, "INVALID_ARGUMENT", /expected no further argument/);
  });

  it("that are options must be known", async () => {
    const unknown = { unknown: 1 };
    for (const call of [
      ...["sum", "mean", "max", "min", "prod", "argmax", "var", "std"].map((op) => () => x()[op](0, unknown)),
      ...["argmin", "any", "all", "norm"].map((op) => () => x()[op](0, unknown)),
      () => x().einsum("ijk", unknown),
      ...["layerNorm", "rmsNorm"].map((op) => () => x()[op](unknown)),
      ...["matmul", "assign"].map((op) => () => x()[op](x(), unknown)),
      ...["tensor", "zeros", "ones", "fromBytes", "rand", "randn"].map(
        (name) => () => tt[name]([1], unknown),
      ),
      () => tt.attention(x(), x(), x(), unknown),
      () => tt.full([1], 1, unknown),
      () => tt.arange(1, unknown),
      () => tt.openDevice("cpu", unknown),
      () => tt.loadSafetensors("none.safetensors", unknown),
    ])
      await expectRejection((async () => call())(), "INVALID_ARGUMENT", /an option among .*"unknown"/);
  });

  it("make an asynchronous function reject", () =>
    expectRejection(x().data("f32", 1), "INVALID_ARGUMENT", /^data: expected no further argument/));

  it("may be undefined, or what an array's map and reduce add", async () => {
    const xs = [tt.tensor([1]), tt.tensor([2]), tt.tensor([3])];
    await expectElements(xs.map(tt.neg).reduce(tt.add).abs(undefined), [6]);
    await expectElements(tt.einsum("i,i,i", ...xs, undefined), [6]);
  });
});
