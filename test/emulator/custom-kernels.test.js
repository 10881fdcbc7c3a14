// What a user sees when a custom kernel is at fault.
import * as tt from "tenstile";
import { expectElements, expectRejection } from "../support/compare.js";
import { ADD, READ_TWO, WRITE_ONE } from "../support/custom-kernels.js";
import { sharedDevice } from "../support/devices.js";

const WORKING = { name: "add", reader: READ_TWO, compute: ADD, writer: WRITE_ONE };
const edited = (role, from, to) => ({ [role]: WORKING[role].replace(from, to) });
const withArgs = (role, args) => ({ [role]: { source: WORKING[role], args } });

const FAULTS = {
  "a deadlock": [
    edited("compute", "tile = 0", "tile = 3"),
    "KERNEL_FAULT",
    /^add: Deadlock.*\n.*writer kernel: waits in cb_wait_front for 1 tiles of circular buffer 16/s,
  ],
  "the wrong init": [
    edited("compute", "add_init", "mul_init"),
    "KERNEL_FAULT",
    /^add: core \(0, 0\), compute kernel: add_tiles needs add_init/,
  ],
  "a crash": [
    edited("compute", "add_init(0, 1);", "*(volatile int*)8 = 0;"),
    "KERNEL_FAULT",
    /^add: .*compute kernel: crashed/,
  ],
  "a write to an input": [
    withArgs("writer", ({ inputs, core }) => [inputs[0], core.count, 0]),
    "KERNEL_FAULT",
    /^add: .*writer kernel: noc_async_write writes to page 0 of a tensor that is not an output/,
  ],
  "a tile that nothing wrote": [
    { cores: "all", ...withArgs("writer", ({ outputs, core }) => [outputs[0], core.count, 0]) },
    "KERNEL_FAULT",
    /^add: No kernel wrote tile 1 of output 0, which has 4 tiles/,
  ],
  "a buffer that unpacks to DST": [
    { circularBuffers: { 1: { unpackToDst: true } } },
    "KERNEL_FAULT",
    /add_tiles cannot take circular buffer 1/,
  ],
  "too few arguments": [
    withArgs("compute", () => []),
    "KERNEL_FAULT",
    /reads run-time argument 0, but was given 0/,
  ],
  "too few compile-time arguments": [
    { reader: { source: READ_TWO, compileArgs: ({ inputs }) => [inputs[0]] } },
    "COMPILE_FAILED",
    /^add: line \d of the reader kernel: .*more compile-time arguments than it is given/,
  ],
  "a missing include": [
    edited("compute", "add_init(0, 1);", "exp_tile_init();"),
    "COMPILE_FAILED",
    /uses exp_tile_init, which api\/compute\/eltwise_unary\/exp.h declares/,
  ],
  "the names of an older SDK": [
    {
      compute: ADD.replace("api/compute/eltwise", "compute_kernel_api/eltwise").replace(
        "add_init",
        "add_tiles_init",
      ),
    },
    "COMPILE_FAILED",
    /^add: line 2 .*It is now api\/compute\/\nadd_tiles_init is from an older SDK. It is now add_init\n/s,
  ],
  "a call that is not modelled": [
    edited("writer", "noc_async_write_barrier()", "noc_inline_dw_write(0, 0)"),
    "COMPILE_FAILED",
    /^add: line 8 of the writer kernel: .*uses noc_inline_dw_write, which the emulator does not model/s,
  ],
  "an argument that is a fraction": [
    withArgs("compute", () => [0.5]),
    "INVALID_ARGUMENT",
    /^add: compute: args: .*\{ f32: number \}, received 0.5/,
  ],
  "arguments that are no array": [
    withArgs("compute", () => 1),
    "INVALID_ARGUMENT",
    /^add: compute: args: expected a flat array/,
  ],
  "more arguments on one core": [
    { cores: "all", ...withArgs("compute", ({ core }) => Array(core.column + 1).fill(1)) },
    "INVALID_ARGUMENT",
    /expected 1 arguments on every core, as on the first, received 2/,
  ],
  "too many cores": [
    { cores: { columns: 2 ** 40, rows: 1 } },
    "INVALID_ARGUMENT",
    /^add: expected at most 8 columns and 8 rows/,
  ],
  "too much L1": [
    { circularBuffers: { 24: { tiles: 2 ** 40 } } },
    "OUT_OF_MEMORY",
    /^add: its circular buffers take \d+ bytes/,
  ],
  "a format that the default reader cannot fill": [
    { reader: undefined, circularBuffers: { 0: { dtype: "bf16" } } },
    "INVALID_DTYPE",
    /^add: expected circular buffer 0 to hold f32/,
  ],
};

describe("a custom kernel on the emulator", () => {
  const allOf = (value) => Array(64 * 64).fill(value);

  for (const [fault, [change, code, pattern]] of Object.entries(FAULTS)) {
    it(`reports ${fault}, and loses nothing`, async () => {
      const x = await tt.ones([64, 64], { device: await sharedDevice("emulator:wormhole") }).eval();
      await expectRejection(
        tt
          .customKernel({ ...WORKING, ...change })(x, x)
          .eval(),
        code,
        pattern,
      );
      await expectElements(tt.customKernel(WORKING)(x, x), allOf(2));
    });
  }

  it("keeps a tensor that was assigned to just before a fault", async () => {
    const device = await sharedDevice("emulator:wormhole");
    const x = await tt.zeros([64, 64], { device }).eval();
    x.assign(x.add(1));
    const [change, code, pattern] = FAULTS["a deadlock"];
    await expectRejection(
      tt
        .customKernel({ ...WORKING, ...change })(x, x)
        .eval(),
      code,
      pattern,
    );
    await expectElements(x, allOf(1));
  });

  for (const [what, statement, code] of [
    ["never ends", "for (volatile int i = 0;; i = 0) {}", "DEVICE_TIMEOUT"],
    ["ends its process", "__builtin_abort();", "DEVICE_LOST"],
  ]) {
    it(`costs only its device if it ${what}`, async () => {
      const device = await tt.openDevice("emulator:wormhole", {
        timeoutMs: code === "DEVICE_TIMEOUT" ? 1000 : undefined,
      });
      const x = tt.ones([2], { device });
      const kernel = tt.customKernel({ ...WORKING, ...edited("compute", "add_init(0, 1);", statement) });
      await expectRejection(kernel(x, x).eval(), code, /worker/).finally(() => device.close());
    });
  }
});
