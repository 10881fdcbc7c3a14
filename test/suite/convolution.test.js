import { expect } from "chai";
import fc from "fast-check";
import * as tt from "tenstile";
import { checkGraph, graphOf, reference } from "tenstile/passes";
import { expectElements, expectThrow } from "../support/compare.js";
import { onEachDevice } from "../support/devices.js";
import { itGivesRecordedResults } from "../support/recorded.js";
import { expectEach, indicesOf, positionOf, randomCases } from "../support/samples.js";

const upTo = (max, min = 1) => fc.integer({ min, max });
const pairOf = (arbitrary) => fc.tuple(arbitrary, arbitrary);
const isInside = (index, shape) => index.every((i, axis) => i >= 0 && i < shape[axis]);

onEachDevice("convolution, pooling and resizing", (on) => {
  const { holds, sample } = randomCases(on);
  const dtypes = fc.constantFrom("f32", "bf16", ...(on.isCard ? [] : ["i32", "f64", "f16"]));
  const filtering = fc.record({
    stride: pairOf(upTo(3)),
    dilation: pairOf(upTo(2)),
    padding: pairOf(pairOf(upTo(2, 0))),
    groups: upTo(3),
  });
  // Sums of such values are exact in bf16.
  const SMALL = { low: -1, high: 2 };

  // Means and blends are of values under 5, and round a few times.
  const rounded = { absolute: 2e-6 };
  itGivesRecordedResults(on, "window", {
    bounds: { avgPool1d: rounded, avgPool2d: rounded, resize: rounded },
  });

  it("conv2d sums each window's products", () =>
    holds(
      [filtering, fc.tuple(upTo(2), upTo(3), upTo(3)), pairOf(upTo(3)), pairOf(upTo(9, 5)), dtypes],
      async (options, [count, depth, each], size, sides, dtype, seed) => {
        const { stride, dilation, padding, groups } = options;
        const image = sample([count, groups * depth, ...sides], seed, { dtype, ...SMALL });
        const filters = sample([groups * each, depth, ...size], seed >> 1, { dtype, ...SMALL });
        const windows = sides.map(
          (length, i) =>
            Math.floor(
              (length + padding[i][0] + padding[i][1] - (size[i] - 1) * dilation[i] - 1) / stride[i],
            ) + 1,
        );
        const element = ([n, filter, ...at]) =>
          indicesOf([depth, ...size]).reduce((sum, [channel, ...tap]) => {
            const pixel = at.map((j, i) => j * stride[i] + tap[i] * dilation[i] - padding[i][0]);
            if (!isInside(pixel, sides)) return sum;
            return (
              sum +
              image.at([n, Math.floor(filter / each) * depth + channel, ...pixel]) *
                filters.at([filter, channel, ...tap])
            );
          }, 0);
        const y = tt.conv2d(image.x, filters.x, options);
        checkGraph(graphOf(y));
        expect((await reference(y)).map((x) => x + 0)).to.deep.equal(indicesOf(y.shape).map(element));
        await expectEach(y, [count, groups * each, ...windows], element);
      },
    ));

  it("convTranspose2d adds a filter for each pixel", () =>
    holds(
      [filtering, pairOf(upTo(2)), pairOf(upTo(3)), pairOf(upTo(6, 5)), dtypes],
      (options, [depth, each], size, sides, dtype, seed) => {
        const { stride, dilation, padding, groups } = options;
        const image = sample([groups * depth, ...sides], seed, { dtype, ...SMALL });
        const filters = sample([groups * depth, each, ...size], seed >> 1, { dtype, ...SMALL });
        const shape = [
          groups * each,
          ...sides.map(
            (length, i) =>
              (length - 1) * stride[i] + (size[i] - 1) * dilation[i] + 1 - padding[i][0] - padding[i][1],
          ),
        ];
        const sums = indicesOf(shape).fill(0);
        for (const [channel, ...pixel] of indicesOf(image.x.shape)) {
          for (const [filter, ...tap] of indicesOf([each, ...size])) {
            const at = [
              Math.floor(channel / depth) * each + filter,
              ...pixel.map((j, i) => j * stride[i] + tap[i] * dilation[i] - padding[i][0]),
            ];
            if (isInside(at, shape))
              sums[positionOf(at, shape)] +=
                image.at([channel, ...pixel]) * filters.at([channel, filter, ...tap]);
          }
        }
        return expectEach(
          image.x.convTranspose2d(filters.x, options),
          shape,
          (at) => sums[positionOf(at, shape)],
        );
      },
    ));

  it("pooling folds what each window holds of the image", () =>
    holds(
      [pairOf(upTo(4, 2)), pairOf(upTo(3)), pairOf(upTo(1, 0)), pairOf(upTo(9, 4))],
      async (size, stride, padding, sides, seed) => {
        const { x, at } = sample([2, ...sides], seed, { low: -9, high: -1 });
        const shape = [
          2,
          ...sides.map((length, i) => Math.floor((length + 2 * padding[i] - size[i]) / stride[i]) + 1),
        ];
        const held = ([channel, ...window]) =>
          indicesOf(size)
            .map((tap) => window.map((j, i) => j * stride[i] + tap[i] - padding[i]))
            .filter((pixel) => isInside(pixel, sides))
            .map((pixel) => at([channel, ...pixel]));
        const mean = (index) => held(index).reduce((a, b) => a + b) / held(index).length;
        await expectEach(x.maxPool2d(size, { stride, padding }), shape, (index) => Math.max(...held(index)));
        await expectEach(x.avgPool2d(size, { stride, padding, countIncludePad: false }), shape, mean, {
          ulps: 4,
        });
      },
    ));

  it("a linear resize that aligns its corners interpolates between two neighbours", () =>
    holds([upTo(9, 2), upTo(40, 2)], (from, to, seed) => {
      const { x, at } = sample([3, from], seed);
      const element = ([row, i]) => {
        const place = (i * (from - 1)) / (to - 1);
        const [left, right] = [Math.floor(place), Math.ceil(place)].map((column) => at([row, column]));
        return left + (right - left) * (place % 1);
      };
      return expectEach(x.resize(to, { mode: "linear", alignCorners: true }), [3, to], element, rounded);
    }));
});

describe("convolution, pooling and resizing", () => {
  const [x, w] = [tt.ones([1, 4, 5, 5]), tt.ones([2, 4, 3, 3])];

  it("name what is wrong with their arguments", () => {
    const shapes = [
      [
        () => x.conv2d(w, { groups: 2 }),
        /conv2d: the channels of \[1,4,5,5\] do not fit filters \[2,4,3,3\] in 2 groups/,
      ],
      [() => x.conv2d(w, { dilation: 3 }), /filters of \[3,3\] do not fit in \[5,5\]/],
      [() => x.conv2d(w, { bias: tt.ones([4]) }), /a bias of shape \[2\]/],
      [() => x.conv1d(w), /conv1d: expected a shape \[N, C, L\]/],
      [() => x.convTranspose2d(w), /convTranspose2d: the channels/],
      [() => x.convTranspose2d(tt.ones([4, 1, 1, 1]), { padding: 3 }), /nothing is left/],
      [() => x.maxPool2d(6), /maxPool2d: a window of \[6,6\] does not fit/],
      [() => x.resize([0, 4]), /resize: expected/],
    ];
    for (const [work, message] of shapes) expectThrow(work, "INVALID_SHAPE", message);
    const options = [
      [() => x.conv2d(w, { stride: 0 }), /stride to be a whole number from 1/],
      [() => x.conv2d(w, { stride: [1, 1, 1] }), /or 2 of them/],
      [() => x.conv2d(w, { padding: -1 }), /padding to be/],
      [() => x.conv2d(w, { strides: 2 }), /an option among/],
      [() => x.convTranspose2d(tt.ones([4, 1, 1, 1]), { outputPadding: 1 }), /less than the stride/],
      [() => x.avgPool2d(2, { padding: 2 }), /less than the size/],
      [() => x.avgPool2d(2, { dilation: 2 }), /an option among/],
      [() => x.resize([2, 2], { antialias: true }), /the mode "linear" or "cubic"/],
    ];
    for (const [work, message] of options) expectThrow(work, "INVALID_ARGUMENT", message);
  });

  it("take an empty batch, and no channels", async () => {
    const none = tt.ones([0, 4, 5, 5]);
    const results = [
      none.conv2d(w),
      none.convTranspose2d(w.transpose(0, 1)),
      none.maxPool2d(2),
      none.avgPool2d(2),
      none.resize([2, 2]),
    ];
    expect(results.map(({ shape }) => shape.join())).to.deep.equal([
      "0,2,3,3",
      "0,2,7,7",
      "0,4,2,2",
      "0,4,2,2",
      "0,4,2,2",
    ]);
    await expectElements(tt.ones([0, 3]).conv1d(tt.ones([1, 0, 2]), { bias: tt.tensor([7]) }), [7, 7]);
  });

  it("pool every ordered dtype, and never choose the padding", async () => {
    const lows = { bool: 0, u8: 0, i8: -128, i64: -(2n ** 63n), f8e4m3: -448, f16: -Infinity };
    for (const [dtype, low] of Object.entries(lows))
      await expectElements(tt.full([1, 2], low, { dtype }).maxPool1d(2, { padding: 1 }), [low, low]);
  });

  it("keep an infinity from the results that it has no share in", () =>
    expectElements(tt.tensor([1, 3, Infinity]).resize(5, { mode: "linear", alignCorners: true }), [
      1,
      2,
      3,
      Infinity,
      Infinity,
    ]));
});
