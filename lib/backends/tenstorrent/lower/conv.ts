// Convolution as an implicit GEMM: each group's filters times a matrix of its windows, which the reader gathers.

import { type Access, type KernelOf, readsOf } from "../../../compiler/kernel.js";
import { copyKernel, wholeBuffer } from "../../../compiler/schedule/build-kernel.js";
import { DTYPES } from "../../../ir/dtype.js";
import type { ConvTranspose } from "../../../ir/ops/conv-transpose.js";
import { type Shape, sizeOf, TILE_SIDE } from "../../../ir/shape.js";
import { broadcastView, contiguousView, permuteView, reshapeView, type View } from "../../../ir/view.js";
import { storageOf, tilesIn } from "../storage.js";
import { changeBody, type ViewChange } from "./accesses.js";
import { designBlocks, type Source, storedSource } from "./blocks.js";
import { lowerElementwise } from "./elementwise.js";
import { pagingOf } from "./paging.js";
import { assemble, BUFFER, type Context, exactBuffer, type Lowered, WORKSPACE } from "./program.js";
import { matrixUnit, suitsMatrixUnit, vectorUnit } from "./units.js";
import { ACROSS, DOWN, lengthOf } from "./walk.js";

/** A rough figure for the reader's work on one tap of 32 windows. */
const INSTRUCTIONS_FOR_TAP = 800;
const FACE_SIDE = TILE_SIDE / 2;

const NOTE =
  "a convolution is a matmul of its filters by its windows, which the reader gathers in pieces that the model only estimates";

const READERS = { conv: "dataflow/conv_reader.cpp", convTranspose: "dataflow/conv_transpose_reader.cpp" };

/**
 * In a transposed convolution only one tap meets a pixel, of as many as the product of its strides. Past this, a matmul
 * with no such waste is quicker, though its patches must then be added up.
 */
const MOST_TAPS_FOR_PIXEL = 16;

type Conv = KernelOf<"conv" | "convTranspose">;

export function isWorthGathering({ stride }: ConvTranspose): boolean {
  return sizeOf(stride) <= MOST_TAPS_FOR_PIXEL;
}

export function lowerConv(kernel: Conv, context: Context): Lowered[] {
  const filters = filtersOf(kernel);
  const { shape } = filters.view;
  const matrices = [shape[0], shape[1], sizeOf(shape.slice(2))];
  const view = reshapeView(filters.view, matrices);
  if (view && pagingOf({ ...filters, view }, "read"))
    return [lowerProduct(kernel, { ...filters, view }, context)];

  // A buffer of four axes has a tile for each small filter. Its pieces are put together once, and not by every core.
  const workspace = { dtype: filters.buffer.dtype, shape: matrices };
  const packed = wholeBuffer(WORKSPACE, workspace);
  const copy = view
    ? copyKernel({ ...filters, view }, packed)
    : copyKernel(filters, { ...packed, view: contiguousView(shape) });
  const launches = [lowerElementwise(copy, context), lowerProduct(kernel, packed, context)];
  return launches.map((launch) => ({ ...launch, workspace }));
}

/** As `[groups, filters of a group, channels of a group, KH, KW]`. */
function filtersOf({ anchor: { op, groups, operands } }: Conv): Access {
  const [, filters] = operands;
  const [first, ...others] = filters.view.shape;
  const view = reshapeView(filters.view, [groups, first / groups, ...others]) as View;
  return { ...filters, view: op === "conv" ? view : permuteView(view, [0, 2, 1, 3, 4]) };
}

/** `filters` is `[groups, filters of a group, taps]`. */
function lowerProduct(given: Conv, filters: Access, context: Context): Lowered {
  const { anchor } = given;
  const [images] = anchor.operands;
  const kernel = changeBody(given, asMatrices(given));
  const batch = kernel.shape.slice(0, DOWN);
  const ofEachGroup = reshapeView(filters.view, filters.view.shape.toSpliced(1, 0, 1)) as View;
  const left = {
    ...filters,
    view: broadcastView(ofEachGroup, [...batch, ...filters.view.shape.slice(DOWN)]),
  };
  const unit = suitsMatrixUnit(anchor.precision, images)
    ? matrixUnit(anchor.precision)
    : vectorUnit(left, images, anchor.op === "convTranspose");
  const product = {
    unit,
    left: storedSource(left, ACROSS, unit, context.info),
    right: windowsOf(given, kernel.shape, unit.absent ?? 0),
    depth: lengthOf(left.view.shape, ACROSS),
    reader: READERS[anchor.op],
    circularBuffers: [exactBuffer(BUFFER.values, 1)],
  };
  const design = designBlocks(kernel, product, context);
  const notes = [NOTE, ...unit.notes];
  return assemble(
    { ...kernel, anchor: { ...anchor, operands: [images, left] } },
    { ...design, notes },
    context,
  );
}

/**
 * From `[N, O, OH, OW]` to `[N, groups, bands, filters of a group, windows of a band]`. All of an image's windows are
 * one band, unless the output or an operand of the body has no strides for that. Then each row of them is.
 */
function asMatrices(kernel: Conv): ViewChange {
  const { groups } = kernel.anchor;
  const [count, filters, rows, columns] = kernel.shape;
  const inBands = (view: View, bands: number): View | undefined =>
    reshapeView(view, [count, groups, filters / groups, bands, (rows * columns) / bands]);
  const accesses = [kernel.output, ...readsOf({ ...kernel, anchor: undefined })];
  const bands = accesses.every(({ view }) => inBands(view, 1)) ? 1 : rows;
  return (view) => permuteView(inBands(view, bands) as View, [0, 1, 3, 2, 4]);
}

/** The arguments are those of `Windows` in kernels/dataflow/windows.h. */
function windowsOf(kernel: Conv, shape: Shape, filler: number): Source {
  const { stride, dilation, padding, operands } = kernel.anchor;
  const [images] = operands;
  const { strides, offset } = images.view;
  const [, , channels, ...size] = filtersOf(kernel).view.shape;
  const [windows, taps] = [lengthOf(shape, ACROSS), channels * sizeOf(size)];
  const firstChannels = { shape, strides: [strides[0], channels * strides[1], 0, 0, 0], offset };
  const sides = size.flatMap((side, i) => [
    images.view.shape[2 + i],
    strides[2 + i],
    side,
    stride[i],
    dilation[i],
    padding[i][0],
  ]);
  const { format, stored, memory } = storageOf(images.buffer);
  const tilesOfGroup = shape[2] * tilesIn(windows) * tilesIn(taps);
  return {
    format,
    memory,
    bytesForTile: (channels * pixelsRead(kernel) * DTYPES[stored].bytes) / tilesOfGroup,
    instructionsForTile: INSTRUCTIONS_FOR_TAP * Math.min(taps, TILE_SIDE),
    addArguments: (list) =>
      list
        .access({ ...images, view: firstChannels })
        .strides([0, 0, windows, 0, 0])
        .add(strides[1], ...sides, lengthOf(kernel.shape, ACROSS), windows, taps, filler),
  };
}

/** Of one channel, by all its taps. It is exact for a stride of 1. With a short one, the pixels between are read too. */
function pixelsRead({ shape, anchor: { op, stride, dilation, padding, operands } }: Conv): number {
  const [image, filter] = operands.map(({ view }) => view.shape.slice(2));
  const result = shape.slice(2);
  // Each element of the one has its taps a stride further on in the other.
  const [strided, dense] = op === "conv" ? [result, image] : [image, result];
  const [down, across] = filter.map((taps, i) => {
    const stepsBefore = (end: number): number =>
      Math.min(Math.max(Math.ceil(end / stride[i]), 0), strided[i]);
    let inside = 0;
    for (let tap = 0; tap < taps; tap++) {
      const start = padding[i][0] - tap * dilation[i];
      inside += stepsBefore(start + dense[i]) - stepsBefore(start);
    }
    return inside;
  });
  const step = (op === "conv" ? stride[1] : 1) * lengthOf(operands[0].view.strides, ACROSS);
  return down * across * (step > 1 && step < FACE_SIDE ? step : 1);
}
