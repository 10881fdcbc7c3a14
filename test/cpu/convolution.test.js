import { expect } from "chai";
import fc from "fast-check";
import * as tt from "tenstile";
import { sizeOf } from "#lib/ir/shape.js";
import { sameBytes } from "./support.js";
import { device, expectReference, isPacked, random, tensorOf } from "./tensors.js";

/** Small whole numbers, whose sums are exact in any order. */
function whole(shape, on = device) {
  const data = Float32Array.from(
    { length: sizeOf(shape) },
    (_, i) => (Math.imul(i + 1, i * 2654435761) >> 29) + 1,
  );
  return tt.tensor(data, { shape, device: on });
}

/** In f64 a convolution is a matmul of patches, which shares no code with the f32 kernel. */
async function expectAsInF64(compute, operands, label) {
  const wanted = await compute(...operands.map((x) => x.cast("f64"))).data();
  const actual = await compute(...operands).data();
  expect(actual.length, label).to.equal(wanted.length);
  expect(
    actual.findIndex((x, i) => x !== wanted[i]),
    label,
  ).to.equal(-1);
}

/** Compares a layer's results before and after its weights are packed with those in f64. */
async function expectPackedAsInF64(x, w, options) {
  const wanted = Float32Array.from(await x.cast("f64").conv2d(w.cast("f64"), options).data());
  for (const shouldBePacked of [false, true]) {
    const actual = await x.conv2d(w, options).cast("f32").data();
    expect(isPacked(w)).to.equal(shouldBePacked);
    expect(actual.length).to.equal(wanted.length);
    expect(actual.findIndex((y, i) => y !== wanted[i] && !Object.is(y, wanted[i]))).to.equal(-1);
  }
}

const upTo = (max, min = 1) => fc.integer({ min, max });
const AXIS = fc
  .record({ length: upTo(9), taps: upTo(4), stride: upTo(3), dilation: upTo(3), padding: upTo(5, 0) })
  .filter(({ length, taps, dilation, padding }) => length + 2 * padding > (taps - 1) * dilation);

const LAYERS = {
  "rows of whole vectors": [[1, 5, 9, 32], [14, 5, 3, 3], { padding: 1 }],
  "short rows": [[1, 40, 7, 7], [131, 40, 3, 3], { padding: 1 }],
  "a vector of filters that is not full": [[2, 70, 14, 14], [25, 70, 3, 3], { padding: 1 }],
  "pointwise on a small image": [[1, 600, 7, 7], [30, 600, 1, 1], {}],
  "pointwise, with a vector that is not full": [[3, 20, 5, 3], [9, 20, 1, 1], {}],
  "pointwise on a large image": [[1, 16, 48, 50], [13, 16, 1, 1], {}],
  "pointwise with few filters": [[1, 400, 8, 8], [2, 400, 1, 1], {}],
  "pointwise and strided": [[1, 130, 28, 28], [20, 130, 1, 1], { stride: 2 }],
  "pointwise and padded": [[1, 3, 4, 4], [8, 3, 1, 1], { padding: 2 }],
  "one window": [[4, 200, 1, 1], [50, 200, 1, 1], {}],
  "more filters than a piece": [[1, 310, 3, 3], [1100, 310, 1, 1], {}],
  "more windows than a piece": [[1, 20, 23, 25], [64, 20, 3, 3], { padding: 1 }],
  "channels that are whole pages apart": [[1, 18, 32, 32], [64, 18, 3, 3], { padding: 1, stride: 3 }],
  "a stem": [[1, 3, 75, 70], [16, 3, 7, 7], { stride: 2, padding: 3 }],
  "patches that do not overlap": [[1, 3, 32, 48], [10, 3, 16, 16], { stride: 16 }],
  "one column of windows": [[1, 9, 300, 3], [12, 9, 3, 3], {}],
  "one long row": [[1, 6, 1, 5000], [7, 6, 1, 5], { stride: [1, 3], dilation: [1, 2] }],
  "taps far apart": [[1, 4, 30, 33], [5, 4, 3, 3], { dilation: 12, padding: 3, stride: [1, 2] }],
  "strides and dilations with a common factor": [
    [1, 4, 50, 61],
    [7, 4, 4, 5],
    { dilation: [4, 2], stride: [6, 4] },
  ],
  groups: [[2, 12, 13, 13], [21, 4, 3, 3], { groups: 3, padding: 1 }],
  depthwise: [[1, 17, 40, 37], [17, 1, 3, 3], { groups: 17, padding: 1 }],
  "depthwise, strided and doubled": [[2, 5, 19, 40], [10, 1, 5, 5], { groups: 5, padding: 2, stride: 2 }],
};

describe("the CPU's convolution", () => {
  for (const [name, [images, filters, options]] of Object.entries(LAYERS)) {
    it(`handles ${name}`, async () => {
      const operands = [whole(images), whole(filters), whole([filters[0]])];
      const plain = (x, w) => x.conv2d(w, options);
      await expectAsInF64(plain, operands, "alone");
      await expectAsInF64(
        (x, w, bias) => x.conv2d(w, { ...options, bias }).relu(),
        operands,
        "bias and relu",
      );
      await expectAsInF64((x, w) => plain(x, w).mul(2).abs(), operands, "another epilogue");
    });
  }

  it("reads views, and writes into them", async () => {
    const operands = [whole([2, 11, 18, 8]), whole([3, 3, 8, 9]), whole([18])];
    const layer = (x, w, bias) =>
      x
        .permute([0, 3, 1, 2])
        .flip(3)
        .conv2d(w.permute([3, 2, 0, 1]), { bias: bias.slice([3, 12]).flip(0) });
    await expectAsInF64(layer, operands, "from views");
    for (const window of [
      [null, [2, 11]],
      [null, [0, 9], [1, 10], [0, 16]],
    ]) {
      const into = (x, w, bias) => {
        const sides = window.length > 2 ? [12, 20] : [9, 16];
        const all = tt.ones([2, 12, ...sides], { dtype: x.dtype, device });
        all.slice(...window).assign(layer(x, w, bias));
        return all;
      };
      await expectAsInF64(into, operands, "into a view");
    }
  });

  it("takes for a bias only what varies with the filter alone", async () => {
    for (const shape of [[], [8, 1, 1], [8], [8, 1], [2, 1, 1, 1], [2, 8, 8, 8]]) {
      const operands = [whole([2, 8, 8, 8]), whole([8, 8, 1, 1]), whole(shape)];
      await expectAsInF64((x, w, other) => other.add(x.conv2d(w)).relu(), operands, `plus [${shape}]`);
    }
  });

  it("goes on after a bias, which it leaves to the rest where that needs either term", async () => {
    const operands = [whole([2, 8, 8, 8]), whole([8, 8, 1, 1]), whole([8, 1, 1])];
    for (const [name, rest] of Object.entries({
      "a residual": (y, bias, x) => y.add(bias).add(x).relu(),
      "the sum twice": (y, bias) => y.add(bias).pow(2),
      "the bias again": (y, bias) => y.add(bias).mul(bias),
      "the product again": (y, bias) => y.add(bias).mul(y),
      "another relu": (y, bias, x) => y.add(bias).mul(x.relu()),
    }))
      await expectAsInF64((x, w, bias) => rest(x.conv2d(w), bias, x), operands, name);
  });

  it("widens narrow floats, and rounds once", async () => {
    for (const dtype of ["bf16", "f16", "f8e5m2"]) {
      const [x, w] = [whole([1, 9, 5, 5]).cast(dtype), whole([14, 9, 3, 3]).cast(dtype)];
      await Promise.all([x.eval(), w.eval()]);
      await expectReference(x.conv2d(w, { padding: 1 }), dtype);
    }
  });

  it("keeps an infinity to the windows that see it, and multiplies the padding", async () => {
    const pixels = Array.from({ length: 8 * 49 }, (_, i) => (i === 24 ? Infinity : 1));
    const weights = Array.from({ length: 40 * 72 }, (_, i) => (i === 72 ? -Infinity : 1));
    const [x, w] = [tensorOf(pixels, "f32", [1, 8, 7, 7]), tensorOf(weights, "f32", [40, 8, 3, 3])];
    await expectReference(x.conv2d(w, { padding: 1 }), "alone");
    await expectReference(x.conv2d(w, { padding: 1 }).relu(), "with relu");
  });

  it("gives the same with packed weights, wherever the taps fall and whether or not a weight is finite", async () => {
    const layers = fc.record({
      axes: fc.tuple(AXIS, AXIS).filter(([down, across]) => down.taps * across.taps > 1),
      channels: fc.constantFrom(16, 48),
      filters: fc.constantFrom(64, 128),
      isView: fc.boolean(),
      infinity: fc.option(fc.nat(), { freq: 2 }),
    });
    const property = fc.asyncProperty(layers, async ({ axes, channels, filters, isView, infinity }) => {
      const both = (name) => axes.map((axis) => axis[name]);
      const x = isView
        ? whole([2, ...both("length"), channels])
            .permute([0, 3, 1, 2])
            .flip(2)
        : whole([2, channels, ...both("length")]);
      const shape = [filters, channels, ...both("taps")];
      const weights = await whole(shape).data();
      if (infinity !== null) weights[infinity % weights.length] = Infinity;
      const options = { stride: both("stride"), dilation: both("dilation"), padding: both("padding") };
      await expectPackedAsInF64(x, tt.tensor(weights, { shape, device }), options);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  it("takes packed weights with one tap, in many blocks, and on an image of narrow floats", async () => {
    for (const [images, filters, options, dtype = "f32"] of [
      [[1, 208, 7, 7], [128, 208, 1, 1], {}],
      [[1, 112, 16, 16], [64, 112, 1, 1], {}],
      [[1, 32, 13, 12], [64, 32, 1, 1], { stride: 2, padding: 1 }],
      [[1, 16, 2, 600], [64, 16, 3, 3], { padding: 1 }],
      [[1, 2, 20, 20], [64, 2, 16, 16], { stride: 5, padding: 9 }],
      [[1, 16, 6, 7], [64, 16, 3, 3], { padding: 1 }, "bf16"],
    ]) {
      await expectPackedAsInF64(await whole(images).cast(dtype).eval(), whole(filters), options);
    }
  });

  it("needs no memory for padding that no window reads", async () => {
    const far = 2 ** 24;
    const y = whole([1, 2, 4, 4]).conv2d(whole([3, 2, 3, 3]), { dilation: far, padding: far });
    await expectReference(y, "far taps");
  });

  it("gives the same bits on any number of threads", async () => {
    const alone = await tt.openDevice("cpu", { threads: 1 });
    for (const [images, filters] of [
      [
        [1, 64, 7, 7],
        [200, 64, 3, 3],
      ],
      [
        [1, 40, 30, 30],
        [20, 40, 3, 3],
      ],
    ]) {
      const [x, w] = [random(images), random(filters)];
      const [shared, single] = [device, alone].map((on) => x.to(on).conv2d(w.to(on), { padding: 1 }));
      expect(sameBytes(await shared.bytes(), await single.bytes())).to.equal(true);
    }
  });
});

describe("the CPU's convolution at less than the highest precision", () => {
  const HIGH = { precision: "high" };

  /** As a share of the largest finite result. The others must be the same. */
  async function errorOf(actual, wanted) {
    const [found, exact] = [await actual.data(), await wanted.data()];
    expect(found.length).to.equal(exact.length);
    expect(exact.findIndex((y, i) => !Number.isFinite(y) && !Object.is(y, found[i]))).to.equal(-1);
    const largest = (size) =>
      exact.reduce((most, y, i) => (Number.isFinite(y) ? Math.max(most, size(y, i)) : most), 0);
    return largest((y, i) => Math.abs(y - found[i])) / largest((y) => Math.abs(y));
  }

  for (const [name, [images, filters, padding]] of Object.entries({
    "whole tiles": [[1, 64, 16, 16], 64, 1],
    "a small image of many channels": [[1, 208, 7, 7], 128, 1],
    "channels and filters that fill no vector": [[2, 75, 13, 18], 61, 1],
    "several patches down an image": [[1, 32, 41, 30], 64, 0],
    "several patches across an image": [[1, 32, 8, 300], 64, 1],
    "tiles that see only padding": [
      [1, 48, 9, 9],
      64,
      [
        [7, 0],
        [2, 8],
      ],
    ],
  })) {
    it(`takes Winograd's way with ${name}, packed or not`, async () => {
      const [x, w, bias] = [random(images), random([filters, images[1], 3, 3]), random([filters])];
      const layer = (input, weights, options) =>
        input.conv2d(weights, { padding, bias: bias.cast(input.dtype), ...options }).relu();
      const wanted = await layer(x.cast("f64"), w.cast("f64")).eval();
      const [first, second] = [await layer(x, w, HIGH).eval(), await layer(x, w, HIGH).eval()];
      expect(await errorOf(first, wanted)).to.be.below(1e-5);
      expect(sameBytes(await first.bytes(), await second.bytes())).to.equal(true);
      expect(sameBytes(await first.bytes(), await layer(x, w).bytes())).to.equal(false);
    });
  }

  it("reads a view, and adds to the buffer that it writes", async () => {
    const [x, w] = [random([2, 18, 20, 40]).permute([0, 3, 1, 2]).flip(3), random([64, 40, 3, 3])];
    const wanted = x.cast("f64").conv2d(w.cast("f64")).add(1);
    const actual = await tt.ones(wanted.shape, { device }).eval();
    actual.assign(x.conv2d(w, HIGH).add(actual));
    expect(await errorOf(actual, wanted)).to.be.below(1e-5);
  });

  it("keeps what is not finite to the windows that see it", async () => {
    const [images, filters] = [
      [1, 80, 14, 14],
      [64, 80, 3, 3],
    ];
    const [pixels, weights] = [await random(images).data(), await random(filters).data()];
    [pixels[70 * 196 + 61], pixels[150], weights[720]] = [Infinity, Number.NaN, -Infinity];
    const [x, w] = [
      tt.tensor(pixels, { shape: images, device }),
      tt.tensor(weights, { shape: filters, device }),
    ];
    const wanted = await x.cast("f64").conv2d(w.cast("f64"), { padding: 1 }).eval();
    for (const shouldBePacked of [false, true]) {
      expect(await errorOf(x.conv2d(w, { padding: 1, ...HIGH }), wanted)).to.be.below(1e-5);
      expect(isPacked(w)).to.equal(shouldBePacked);
    }
  });

  it("gives the same bits on any number of threads", async () => {
    const alone = await tt.openDevice("cpu", { threads: 1 });
    const [x, w] = [random([1, 64, 14, 14]), random([200, 64, 3, 3])];
    const [shared, single] = [device, alone].map((on) => x.to(on).conv2d(w.to(on), HIGH));
    expect(sameBytes(await shared.bytes(), await single.bytes())).to.equal(true);
  });
});
