// Convolutions, in PyTorch's layout and with its options.
import { checkShape } from "../../ir/arguments.js";
import { computeTypeOf, type DType } from "../../ir/dtype.js";
import { type Conv, convolvedShape, type Pair } from "../../ir/ops/conv.js";
import { type ConvTranspose, transposedShape } from "../../ir/ops/conv-transpose.js";
import { ANY_NUMBER, workingDType } from "../../ir/promotion.js";
import { formatShape, type Shape, sameShape, sizeOf } from "../../ir/shape.js";
import { A_COUNT, ANYTHING, checkOptions } from "../../support/arguments.js";
import { expected, TenstileError } from "../../support/errors.js";
import { add, reshape } from "../functions.js";
import { factorOf } from "../matmul.js";
import { commonDType } from "../operands.js";
import { A_PRECISION, type PrecisionOptions, precisionOf } from "../precision.js";
import { checkTensor, deviceOf, Tensor } from "../tensor.js";
import { derive, filled } from "../values.js";
import {
  formatSides,
  imagesOf,
  paddingOf,
  type Sides,
  type SpatialRank,
  sidesOf,
  type WindowPadding,
  withAxesOf,
  withRows,
} from "../windows.js";
import { composite } from "./define.js";

interface FilterOptions extends PrecisionOptions {
  /** One value for each output channel. */
  readonly bias?: Tensor;
  /** 1 by default. */
  readonly stride?: Sides;
  /** How far apart a filter's taps are. 1 by default. */
  readonly dilation?: Sides;
  /** The channels are split into this many groups, each with filters of its own. 1 by default. */
  readonly groups?: number;
}

export interface ConvOptions extends FilterOptions {
  /** Zeros around the input; none by default. "same" gives `ceil(length / stride)` results, and pads more after than before. */
  readonly padding?: WindowPadding | "same" | "valid";
}

export interface ConvTransposeOptions extends FilterOptions {
  /** What is cut from the result's edges; nothing by default. */
  readonly padding?: WindowPadding;
  /** Makes the result this much longer at its end. It is less than the stride or the dilation. */
  readonly outputPadding?: Sides;
}

const OPTIONS = {
  bias: ANYTHING,
  stride: ANYTHING,
  padding: ANYTHING,
  dilation: ANYTHING,
  groups: A_COUNT,
  precision: A_PRECISION,
};
const TRAITS = { dtypesOf: "matmul" };

/** Convolves `[N, C, L]` or `[C, L]` with filters `[O, C / groups, K]`. As in PyTorch, the filters are not flipped. */
export const conv1d = composite("conv1d", convolution("conv1d", 1), TRAITS);
/** Convolves `[N, C, H, W]` or `[C, H, W]` with filters `[O, C / groups, KH, KW]`. The filters are not flipped. */
export const conv2d = composite("conv2d", convolution("conv2d", 2), TRAITS);
/** The transpose of `conv1d`, with filters `[C, O / groups, K]`. */
export const convTranspose1d = composite(
  "convTranspose1d",
  transposedConvolution("convTranspose1d", 1),
  TRAITS,
);
/** The transpose of `conv2d`, with filters `[C, O / groups, KH, KW]`. */
export const convTranspose2d = composite(
  "convTranspose2d",
  transposedConvolution("convTranspose2d", 2),
  TRAITS,
);

/** What both kinds take. */
interface Filtering {
  readonly filters: Tensor;
  readonly attributes: Omit<Conv, "op" | "padding">;
  readonly dtype: DType;
}

function filteringOf(
  name: string,
  rank: SpatialRank,
  x: Tensor,
  w: Tensor,
  options: FilterOptions,
): Filtering {
  const { bias, stride = 1, dilation = 1, groups = 1 } = options;
  const operands = [x, w, ...(bias === undefined ? [] : [bias])].map((operand) => checkTensor(name, operand));
  deviceOf(name, operands);
  if (w.shape.length !== rank + 2 || w.shape.slice(2).includes(0))
    throw expected(name, `filters of ${rank + 2} axes, with at least one tap`, w.shape, "INVALID_SHAPE");
  const dtype = workingDType(name, ANY_NUMBER, commonDType(name, [x, w]));
  const attributes = {
    stride: sidesOf(name, "stride", stride, rank),
    dilation: sidesOf(name, "dilation", dilation, rank),
    groups,
    computeType: computeTypeOf(dtype),
    precision: precisionOf(options, [x, w]),
  };
  return { filters: reshape(w, withRows(w.shape, rank)), attributes, dtype };
}

function misfit(name: string, x: Tensor, w: Tensor, groups: number): TenstileError {
  const grouped = groups > 1 ? ` in ${groups} groups` : "";
  return new TenstileError(
    "INVALID_SHAPE",
    `${name}: the channels of ${formatShape(x.shape)} do not fit filters ${formatShape(w.shape)}${grouped}`,
  );
}

function convolution(name: string, rank: SpatialRank) {
  return (x: Tensor, w: Tensor, given?: ConvOptions): Tensor => {
    const images = imagesOf(name, x, rank);
    const options = checkOptions(name, given ?? {}, OPTIONS);
    const filtering = filteringOf(name, rank, x, w, options);
    const { filters, attributes } = filtering;
    const { groups } = attributes;
    if (images.shape[1] !== w.shape[1] * groups || w.shape[0] % groups !== 0)
      throw misfit(name, x, w, groups);
    const padding =
      options.padding === "same"
        ? samePadding(images.shape, filtering)
        : paddingOf(name, options.padding === "valid" ? 0 : (options.padding ?? 0), rank);
    const operation: Conv = { op: "conv", ...attributes, padding };
    const shape = convolvedShape(operation, images.shape, filters.shape);
    if (shape[2] < 1 || shape[3] < 1) {
      const sizes = `filters of ${formatSides(w.shape, rank)} do not fit in ${formatSides(x.shape, rank)} and its padding`;
      throw new TenstileError("INVALID_SHAPE", `${name}: ${sizes}`);
    }
    const result = filtered(name, operation, images, filtering, withAxesOf(x, shape, rank));
    return withBias(name, rank, result, options.bias);
  };
}

/** The node has the result's own shape, so that what follows can fuse with it. */
function filtered(
  name: string,
  operation: Conv | ConvTranspose,
  images: Tensor,
  { filters, dtype }: Filtering,
  shape: Shape,
): Tensor {
  const { device } = images;
  const type = { dtype, shape: checkShape(name, shape) };
  const factors = [images, filters].map((factor) => factorOf(name, factor, dtype));
  return new Tensor(
    device,
    sizeOf(images.shape) === 0 ? filled(device.session, type, 0) : derive(operation, type, factors),
  );
}

function withBias(name: string, rank: SpatialRank, result: Tensor, bias: Tensor | undefined): Tensor {
  if (bias === undefined) return result;
  const [channels, ...sides] = result.shape.slice(-1 - rank);
  if (!sameShape(bias.shape, [channels]))
    throw expected(name, `a bias of shape [${channels}]`, bias.shape, "INVALID_SHAPE");
  return add(result, reshape(bias, [channels, ...sides.fill(1)]));
}

function samePadding(shape: Shape, { filters, attributes: { stride, dilation } }: Filtering): Pair<Pair> {
  const along = (i: number): Pair => {
    const lastStart = (Math.ceil(shape[2 + i] / stride[i]) - 1) * stride[i];
    const total = Math.max(lastStart + (filters.shape[2 + i] - 1) * dilation[i] + 1 - shape[2 + i], 0);
    return [Math.floor(total / 2), Math.ceil(total / 2)];
  };
  return [along(0), along(1)];
}

function transposedConvolution(name: string, rank: SpatialRank) {
  return (x: Tensor, w: Tensor, given?: ConvTransposeOptions): Tensor => {
    const images = imagesOf(name, x, rank);
    const options = checkOptions(name, given ?? {}, { ...OPTIONS, outputPadding: ANYTHING });
    const filtering = filteringOf(name, rank, x, w, options);
    const { filters, attributes } = filtering;
    const { stride, dilation, groups } = attributes;
    if (images.shape[1] !== w.shape[0] || w.shape[0] % groups !== 0) throw misfit(name, x, w, groups);
    const padding = paddingOf(name, options.padding ?? 0, rank);
    const extra = sidesOf(name, "outputPadding", options.outputPadding ?? 0, rank, 0);
    if (extra.some((side, i) => side >= Math.max(stride[i], dilation[i])))
      throw expected(name, "outputPadding to be less than the stride or the dilation", options.outputPadding);

    const [rows, columns] = padding.map(([before, after], i): Pair => [before, after - extra[i]]);
    const operation: ConvTranspose = { op: "convTranspose", ...attributes, padding: [rows, columns] };
    const shape = transposedShape(operation, images.shape, filters.shape);
    if (images.shape.slice(2).includes(0) || shape[2] < 1 || shape[3] < 1)
      throw new TenstileError(
        "INVALID_SHAPE",
        `${name}: nothing is left of ${formatShape(x.shape)} after the padding is cut`,
      );
    const result = filtered(name, operation, images, filtering, withAxesOf(x, shape, rank));
    return withBias(name, rank, result, options.bias);
  };
}
