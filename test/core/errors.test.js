import { expect } from "chai";
import fc from "fast-check";
import * as tt from "tenstile";
import { expectElements, expectRejection, expectThrow } from "../support/compare.js";
import { runScript } from "../support/process.js";

describe("bad input", () => {
  const x = () => tt.zeros([2, 3]);
  const z = () => tt.complex(1, 2);
  const CASES = [
    [() => x().add(tt.zeros([4])), "INVALID_SHAPE", /add: shapes \[2,3\] and \[4\] do not broadcast/],
    [() => x().add("1"), "INVALID_ARGUMENT", /add: expected a tensor or a number, received "1"/],
    [() => tt.tensor([[1], [2, 3]]), "INVALID_SHAPE", /1 values in every array along axis 1/],
    [() => tt.tensor([1, "2"]), "INVALID_DTYPE", /tensor: expected a number for f32/],
    [() => tt.tensor([1, 2], { shape: [3] }), "INVALID_SHAPE", /shape \[3\] needs 3 values, received 2/],
    [() => tt.tensor([1.5], { dtype: "i32" }), "OUT_OF_RANGE", /a whole number/],
    [() => tt.tensor([1], { dtype: "float32" }), "INVALID_DTYPE", /f32.*received "float32"/],
    [() => tt.tensor([1], { device: 0 }), "INVALID_ARGUMENT", /a device from openDevice/],
    [() => tt.tensor([1], { device: "gpu" }), "DEVICE_NOT_FOUND", /^tensor: expected a device's name/],
    [() => tt.zeros([1], { dtype: "u8" }).add(256), "OUT_OF_RANGE", /add: .*0 to 255 for u8, received 256/],
    [() => tt.zeros([-1]), "INVALID_SHAPE", /zeros: .*received \[-1\]/],
    [() => tt.zeros(Array(9).fill(1)), "INVALID_SHAPE", /at most 8/],
    [() => tt.zeros([2 ** 40, 2 ** 40]), "OUT_OF_MEMORY", /no device can hold/],
    [() => tt.arange(2 ** 40), "OUT_OF_MEMORY", /bytes/],
    [
      () => tt.fromBytes(new Uint8Array(5), { dtype: "f32" }),
      "INVALID_SHAPE",
      /8 bytes for f32\[2\], received 5/,
    ],
    [() => x().sum(2), "INVALID_SHAPE", /sum: expected an axis of shape \[2,3\], received 2/],
    [() => x().sum([1, -1]), "INVALID_SHAPE", /no axis twice/],
    [
      () => x().sum(0, { keepdims: true }),
      "INVALID_ARGUMENT",
      /an option among keepDims, received "keepdims"/,
    ],
    [() => x().reshape([4, -1]), "INVALID_SHAPE", /reshape: \[2,3\] does not fit \[4,-1\]/],
    [() => x().slice(2), "OUT_OF_RANGE", /slice: .*axis of 2/],
    [() => x().slice([0, 1, 0]), "INVALID_ARGUMENT", /a step that is not 0/],
    [() => x().matmul(x()), "INVALID_SHAPE", /matmul of \[2,3\] and \[2,3\]/],
    [() => x().concat(x().transpose()), "INVALID_SHAPE", /\[2,3\] and \[3,2\] differ/],
    [() => x().powi(0.5), "INVALID_DTYPE", /an integer exponent/],
    [() => x().powi(2n ** 64n), "OUT_OF_RANGE", /powi/],
    [() => x().floorDivide(2), "INVALID_DTYPE", /floorDivide is not defined on float/],
    [() => tt.zeros([5]).tilize(), "INVALID_SHAPE", /tilize: .*at least two axes, received \[5\]/],
    [
      () => x().tilize().untilize(33, 3),
      "INVALID_SHAPE",
      /33 rows and 3 columns tilize to \[64,32\], not \[32,32\]/,
    ],
    [() => z().cast("f32"), "INVALID_DTYPE", /would drop the imaginary part/],
    ...["ceil", "atan2", "hypot", "var", "std"].map((op) => [
      () => (["atan2", "hypot"].includes(op) ? z()[op](1) : z()[op]()),
      "INVALID_DTYPE",
      new RegExp(`^${op} is not defined on complex input, received c64`),
    ]),
  ];
  for (const [work, code, pattern] of CASES) it(pattern.source, () => expectThrow(work, code, pattern));

  it("of any kind, to any function, gives a typed error or a tensor that can be read", async () => {
    const names = Object.keys(tt).filter(
      (name) => /^[a-z]/.test(name) && !/Device|Safetensors|jit|scope/.test(name),
    );
    const small = fc.integer({ min: -3, max: 4 });
    const argument = fc.oneof(
      {
        arbitrary: fc.constantFrom(
          x,
          z,
          () => tt.arange(3, { dtype: "i32" }),
          () => tt.ones([]),
          () => tt.zeros([0, 3]),
          () => tt.tensor([[true]]),
        ),
        weight: 4,
      },
      fc
        .oneof(
          small,
          fc.array(small, { maxLength: 3 }),
          fc.constantFrom(NaN, 0.5, 2 ** 60, 1n, "f16", Symbol.iterator, null),
        )
        .map((value) => () => value),
      fc
        .anything({
          maxDepth: 2,
          withTypedArray: true,
          withNullPrototype: true,
          withSparseArray: true,
          values: [small, fc.string()],
        })
        .map((value) => () => value),
    );
    const property = fc.asyncProperty(
      fc.constantFrom(...names),
      fc.array(argument, { maxLength: 3 }),
      async (name, makers) => {
        try {
          const result = await tt[name](...makers.map((make) => make()));
          if (result instanceof tt.Tensor && result.shape.reduce((a, b) => a * b, 1) < 1e6)
            await result.data();
        } catch (error) {
          if (!(error instanceof tt.TenstileError) || error.code === "INTERNAL") throw error;
        }
      },
    );
    await fc.assert(property, { seed: 1, numRuns: Number(process.env.TENSTILE_TEST_RUNS) || 5000 });
  });
});

describe("devices", () => {
  it("are listed, and each listed emulator's name is kept", async () => {
    expect(tt.listDevices()).to.include.members(["cpu", "emulator:wormhole", "emulator:blackhole"]);
    expect((await tt.openDevice("auto")).name).to.equal(tt.listDevices()[0]);
  });

  it("that are named and missing are an error, not the CPU", async () => {
    await expectRejection(tt.openDevice("tt:999"), "DEVICE_NOT_FOUND", /999/);
    await expectRejection(tt.openDevice("cuda"), "DEVICE_NOT_FOUND", /emulator:wormhole.*received "cuda"/);
    await expectRejection(
      tt.openDevice("cpu", { math: "fast" }),
      "INVALID_ARGUMENT",
      /one of precise, native/,
    );
    const { stderr } = await runScript("tt.tensor([1])", { TENSTILE_DEVICE: "gpu" });
    expect(stderr).to.match(/TENSTILE_DEVICE: expected a device's name/);
  });

  it("finish their work when closed, and then refuse more", async () => {
    const device = await tt.openDevice("emulator:wormhole");
    const x = tt.tensor([1], { device });
    const reading = x.data();
    await Promise.all([device.close(), device.close()]);
    expect(await reading).to.deep.equal(Float32Array.of(1));
    expectThrow(() => x.add(1), "DEVICE_CLOSED", /add: The device emulator:wormhole is closed/);
    await expectRejection(x.data(), "DEVICE_CLOSED", /closed/);
    expectThrow(() => tt.ones([1], { device }), "DEVICE_CLOSED", /ones/);
    x.dispose();
  });

  it("that are shared stay open until each opening is closed", async () => {
    const [first, second] = [
      await tt.openDevice("cpu", { threads: 3 }),
      await tt.openDevice("cpu", { threads: 3 }),
    ];
    const sum = tt.tensor([1], { device: second }).add(tt.tensor([2], { device: first }));
    await first.close();
    await first.close();
    await expectElements(sum, [3]);
    await second.close();
  });

  it("can be made the default", async () => {
    const device = await tt.openDevice("cpu", { threads: 3 });
    tt.setDefaultDevice(device);
    const chosen = tt.tensor([1]);
    tt.setDefaultDevice(undefined);
    expect([chosen.device === device, tt.tensor([1]).device === device]).to.deep.equal([true, false]);
    await device.close();
  });

  it("say what they support", async () => {
    const cpu = await tt.openDevice("cpu");
    expect([
      cpu.supports("sqrt", "c128"),
      cpu.supports("ceil", "c64"),
      cpu.supports("var", "f64"),
    ]).to.deep.equal([true, false, true]);
    expectThrow(() => cpu.supports("fft", "f32"), "INVALID_ARGUMENT", /the name of an op/);
  });
});
