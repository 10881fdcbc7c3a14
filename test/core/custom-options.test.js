import { expect } from "chai";
import * as tt from "tenstile";
import { expectElements, expectThrow } from "../support/compare.js";
import { ADD } from "../support/custom-kernels.js";

const VALID = { name: "add", compute: ADD, fallback: (a, b) => a.add(b) };
const ones = (shape = [2], dtype = "f32") => tt.ones(shape, { dtype, device: "cpu" });

describe("customKernel", () => {
  it("refuses bad options by name", () => {
    for (const [change, pattern] of [
      [{ kernel: ADD }, /^customKernel: expected an option among name, .*"kernel"/],
      [{ name: undefined }, /expected a name .*received undefined/],
      [{ name: 'a"\n#error' }, /expected a name of at most 64 letters, digits and underscores/],
      [{ compute: undefined }, /^add: give the source of a compute kernel/],
      [
        { compute: "kernels/add.cpp" },
        /^add: compute: expected a string of C\+\+ that defines void kernel_main/,
      ],
      [{ reader: Buffer.from(ADD) }, /^add: reader: expected a string of C\+\+ .*Buffer/],
      [{ compute: "namespace NAMESPACE { void MAIN {} }" }, /^add: compute: MAIN is from an older SDK/],
      [{ reader: null }, /^add: reader: .*received null/],
      [{ compute: `#include "/src/mine.h"\n${ADD}` }, /only the SDK's headers.*mine\.h/],
      [{ compute: ` # include <api/../../mine.h>\n${ADD}` }, /only the SDK's headers/],
      [{ compute: { source: ADD, fidelity: "high" } }, /^add: compute: expected fidelity to be one of LoFi/],
      [
        { writer: { source: ADD, dst32: true } },
        /^add: writer: expected an option among source, args, compileArgs/,
      ],
      [{ compute: { source: ADD, args: [1] } }, /expected args to be a function/],
      [{ circularBuffers: { 32: {} } }, /index, from 0 to 31, received "32"/],
      [
        { circularBuffers: { 1: { tiles: 0 } } },
        /^add: circular buffer 1: expected tiles to be a positive integer/,
      ],
      [{ cores: 4 }, /expected cores to be "all" or \{ columns, rows \}/],
      [{ cores: { x: 2 } }, /^add: cores: expected an option among columns, rows/],
      [{ semaphores: 9 }, /expected semaphores to be an integer from 0 to 8/],
      [{ output: () => ({}), outputs: () => [{}] }, /output or outputs, and not both/],
    ])
      expectThrow(() => tt.customKernel({ ...VALID, ...change }), "INVALID_ARGUMENT", pattern);
  });

  it("refuses bad calls on the CPU as it would on a card", () => {
    const pair = [ones(), ones()];
    for (const [change, inputs, code, pattern] of [
      [{}, [], "INVALID_ARGUMENT", /^add: expected 1 to 16 tensors, received 0/],
      [{}, Array(17).fill(ones()), "INVALID_ARGUMENT", /received 17/],
      [{}, [ones(), 2], "INVALID_ARGUMENT", /^add: expected a tensor, received 2/],
      [{}, [ones()], "INVALID_ARGUMENT", /^add: expected 2 tensors, as its fallback does, received 1/],
      [{}, [ones([2], "f16"), ones()], "INVALID_DTYPE", /tensors of f32, bf16, i32, u32, received "f16"/],
      [
        {},
        [ones([3, 2]), ones()],
        "INVALID_SHAPE",
        /shape, \[3,2\], since it has no reader of its own, received \[2\]/,
      ],
      [{ fallback: (a) => a.sum() }, [ones([0])], "INVALID_SHAPE", /a shape with elements/],
      [
        { output: () => ({ dtype: "bf16" }) },
        pair,
        "INVALID_ARGUMENT",
        /gives bf16\[2\], but its fallback gives f32\[2\]/,
      ],
      [{ output: () => ({ shape: [-1] }) }, pair, "INVALID_SHAPE", /^add: output: expected a shape/],
      [{ output: () => [2] }, pair, "INVALID_ARGUMENT", /^add: output: expected an object/],
      [{ fallback: (a) => [a, a] }, pair, "INVALID_ARGUMENT", /return a tensor, or outputs to be given/],
      [{ fallback: async (a) => a }, pair, "INVALID_ARGUMENT", /return a tensor.*Promise/],
      [
        { fallback: (a) => [a], outputs: (a) => [a, a] },
        pair,
        "INVALID_ARGUMENT",
        /but its fallback gives f32\[2\]$/,
      ],
      [
        { fallback: (a) => [a, a.sum()], outputs: () => [{}, {}] },
        pair,
        "INVALID_SHAPE",
        /no writer of its own/,
      ],
      [
        { fallback: (a, b) => a.assign(b) ?? a },
        pair,
        "INVALID_ARGUMENT",
        /may assign only to tensors that it makes/,
      ],
    ])
      expectThrow(() => tt.customKernel({ ...VALID, ...change })(...inputs), code, pattern);
  });

  it("gives a tensor of its own where the fallback returns an argument", async () => {
    const x = ones();
    const same = tt.customKernel({ ...VALID, fallback: (a) => a })(x);
    same.assign(5);
    await expectElements(same, [5, 5]);
    await expectElements(x, [1, 1]);
  });

  it("holds no memory once its tensors are disposed", async () => {
    const device = await tt.openDevice("cpu", { threads: 3 });
    await tt.scope(async () => {
      const [x, bias] = [tt.tensor([1, 2], { device }), tt.tensor([3, 4], { device })];
      const fallback = (a) => a.add(bias).add(tt.tensor([5, 6], { device }));
      await expectElements(tt.customKernel({ ...VALID, fallback })(x), [9, 12]);
    });
    expect(device.stats().liveBytes).to.equal(0);
    await device.close();
  });
});
