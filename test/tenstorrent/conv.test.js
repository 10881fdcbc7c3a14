import { expect } from "chai";
import * as tt from "tenstile";
import { expectElements, expectReference, randomTensor } from "../support/compare.js";
import { onEachCard, sharedDevice } from "../support/devices.js";
import { launchesOf, onEachBackend } from "./card.js";

/** Sums of their products are exact on either unit. */
const SMALL = { low: -2, high: 3, whole: true };
const EXACT = { absolute: Number.MIN_VALUE };
const UNITS = [
  ["f32", "highest"],
  ["f32", "high"],
  ["i32", "highest"],
];

onEachCard("An implicit GEMM", (on) => {
  let device;
  before(async () => {
    device = await sharedDevice(on.name, { strict: true });
  });
  const small = (shape, dtype) =>
    randomTensor(shape, { ...SMALL, dtype, device, seed: shape[0] + shape.length });

  const CASES = {
    "several tiles of filters, taps and windows": [[2, 4, 7, 9], [35, 4, 3, 3], { padding: 1 }],
    "rows that span tiles, with gaps": [
      [1, 2, 5, 75],
      [3, 2, 2, 5],
      {
        stride: [2, 3],
        dilation: [1, 2],
        padding: [
          [1, 0],
          [4, 7],
        ],
      },
    ],
    "a filter for each channel": [[1, 5, 6, 40], [5, 1, 3, 3], { groups: 5, stride: 2, padding: 1 }],
    "windows that see only padding": [[1, 1, 2, 3], [1, 1, 1, 1], { padding: [3, 40], stride: [1, 20] }],
    "several panels": [[1, 130, 3, 4], [2, 130, 3, 3], {}],
  };
  for (const [name, [images, filters, options]] of Object.entries(CASES)) {
    it(`is right for ${name}`, async () => {
      for (const [dtype, precision] of UNITS)
        await expectReference(
          small(images, dtype).conv2d(small(filters, dtype), { ...options, precision }),
          EXACT,
        );
    });
  }

  const TRANSPOSED = {
    "several tiles": [[2, 3, 4, 21], [3, 33, 4, 4], { stride: 2, padding: 1 }],
    "groups, and results that no tap reaches": [
      [1, 4, 3, 9],
      [4, 3, 2, 3],
      {
        groups: 2,
        stride: [3, 5],
        dilation: [1, 2],
        padding: [
          [0, 1],
          [6, 0],
        ],
        outputPadding: [2, 4],
      },
    ],
    "strides that are left to a matmul": [[1, 2, 2, 3], [2, 2, 6, 5], { stride: 5, padding: 1 }],
  };
  for (const [name, [images, filters, options]] of Object.entries(TRANSPOSED)) {
    it(`is right when transposed, for ${name}`, async () => {
      for (const [dtype, precision] of UNITS)
        await expectReference(
          small(images, dtype).convTranspose2d(small(filters, dtype), { ...options, precision }),
          EXACT,
        );
    });
  }

  it("keeps an infinite tap from the results in which it meets no pixel", async () => {
    const w = tt.tensor([[[Infinity, 3]]], { device });
    for (const dtype of ["f32", "bf16"]) {
      const y = tt
        .tensor([[1, 0, -2]], { dtype, device })
        .convTranspose1d(w, { stride: 2, precision: "highest" });
      await expectElements(y, [Infinity, 3, NaN, 0, -Infinity, -6]);
    }
  });

  it("leaves to the CPU the dtypes that a card does not hold", async () => {
    const [x, w] = [
      [1, 2, 5],
      [2, 2, 3],
    ].map((shape) => randomTensor(shape, { ...SMALL, dtype: "f64", device: on.device }));
    for (const y of [x.conv1d(w), x.convTranspose1d(w)]) await expectReference(y, EXACT);
  });

  it("gives two f32 operands true f32, NaN included", async () => {
    const [x, w] = [
      [1, 8, 40],
      [4, 8, 5],
    ].map((shape) => randomTensor(shape, { low: 1, high: 2, device }));
    await expectReference(x.conv1d(w), { ulps: 8 });
    const signal = tt.tensor([[1, NaN, 2, 3, Infinity]], { device });
    await expectElements(signal.conv1d(tt.ones([1, 1, 2], { device })), [NaN, NaN, 5, Infinity]);
  });

  it("wraps integers", async () => {
    const [x, w] = [
      [1, 3, 9],
      [2, 3, 2],
    ].map((shape) => randomTensor(shape, { low: 0, high: 2 ** 32, dtype: "u32", device }));
    await expectReference(x.conv1d(w));
  });

  it("takes narrow and quantized operands on either unit", async () => {
    const [x, w] = [small([1, 8, 4, 21], "bf16"), small([3, 8, 2, 2])];
    const quantized = [
      small([8, 84]).quantize("bfp8_b").reshape(x.shape),
      small([3, 32]).quantize("bfp8_b").reshape(w.shape),
    ];
    for (const precision of ["high", "highest"]) {
      for (const [images, filters] of [[x, w], [x.cast("f32"), w.cast("bf16")], quantized])
        await expectReference(images.conv2d(filters, { precision, stride: [1, 2] }), EXACT);
    }
  });

  it("reads images that are flipped, broadcast or stored with their channels last", async () => {
    const w = small([3, 2, 4, 2]).permute([3, 2, 0, 1]);
    for (const x of [
      small([1, 4, 5, 20]).flip([2, 3]),
      small([1, 4, 5, 1]).broadcastTo([2, 4, 5, 20]),
      small([1, 5, 20, 4]).permute([0, 3, 1, 2]),
    ])
      await expectReference(x.conv2d(w, { padding: 1 }), EXACT);
  });

  it("fuses what follows, even where that repeats along one side of the result", async () => {
    const [x, w, bias, ramp] = [[2, 4, 5, 35], [6, 2, 3, 3], [6], [35]].map((shape) => small(shape));
    for (const added of [bias.reshape([6, 1, 1]), ramp]) {
      const y = x.conv2d(w, { groups: 2, padding: 1 }).add(added).relu();
      expect((await tt.explain(y)).kernels).to.have.length(1);
      await expectReference(y, EXACT);
    }
  });
});

onEachBackend(
  "An implicit GEMM",
  (card) => {
    it("writes nothing but its result, and spreads its windows over the grid", async () => {
      const launches = await launchesOf(card, (device) => {
        const [x, w] = [
          [1, 8, 64, 32],
          [32, 72],
        ].map((shape) => randomTensor(shape, { device }));
        return x.conv2d(w.reshape([32, 8, 3, 3]), { padding: 1, precision: "high" }).eval();
      });
      expect(launches).to.have.length(1);
      expect(launches[0]).to.include({ dramWrittenBytes: 4 * 32 * 64 * 32, busyCores: 64 });
    });
  },
  /^emulator:/,
);
