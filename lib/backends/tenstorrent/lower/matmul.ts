// Matmul: on the matrix unit, or as a sum of products on the vector unit where that is not exact enough.

import { type Access, type Anchor, changeAccess, type KernelOf, readsOf } from "../../../compiler/kernel.js";
import { copyKernel, wholeBuffer } from "../../../compiler/schedule/build-kernel.js";
import { computeTypeOf } from "../../../ir/dtype.js";
import { type Shape, sizeOf, TILE_SIDE } from "../../../ir/shape.js";
import { broadcastView, reshapeView, type View } from "../../../ir/view.js";
import { modelTime } from "../roofline/time.js";
import { changeBody, transposed, withAxis } from "./accesses.js";
import { designBlocks, storedSource } from "./blocks.js";
import { lowerElementwise } from "./elementwise.js";
import { plainSum } from "./folds.js";
import { lowerReduce } from "./lines.js";
import { assemble, type Context, type Lowered, WORKSPACE } from "./program.js";
import { factorOf } from "./streams.js";
import { matrixUnit, suitsMatrixUnit, type Unit, vectorUnitNote } from "./units.js";
import { ACROSS, DOWN, lengthOf } from "./walk.js";

/** In a shallower product there is too little to gain for another program's compilation. */
const LEAST_DEPTH_TO_PACK = 512;

export function lowerMatmul(kernel: Matmul, context: Context): Lowered[] {
  const { precision, operands } = kernel.anchor;
  if (!suitsMatrixUnit(precision, operands[0])) return [lowerAsSum(kernel, context)];
  const stacked = stackBatches(kernel);
  const unit = matrixUnit(precision);
  const direct = [lowerProduct(stacked, unit, context)];
  const [a] = stacked.anchor.operands;
  if (lengthOf(a.view.shape, ACROSS) < LEAST_DEPTH_TO_PACK || factorOf(a, ACROSS, true).paging) return direct;
  const packed = withLeftPacked(stacked, unit, context);
  const secondsOf = (launches: Lowered[]): number =>
    modelTime(
      launches.flatMap(({ work }) => work?.() ?? []),
      context.info.chip,
    ).leastSeconds;
  return secondsOf(packed) < secondsOf(direct) ? packed : direct;
}

function lowerProduct(kernel: Matmul, unit: Unit, context: Context): Lowered {
  const [a, b] = kernel.anchor.operands;
  const product = {
    unit,
    left: storedSource(a, ACROSS, unit, context.info),
    right: isStoredTransposed(b)
      ? storedSource(changeAccess(b, transposed), ACROSS, unit, context.info)
      : storedSource(b, DOWN, unit, context.info),
    depth: lengthOf(a.view.shape, ACROSS),
    reader: "dataflow/matmul_reader.cpp",
  };
  return assemble(kernel, designBlocks(kernel, product, context), context);
}

/** Few cores read the left operand, and in decoding only one. So the whole grid first puts its pieces into pages. */
function withLeftPacked(kernel: Matmul, unit: Unit, context: Context): Lowered[] {
  const [a, b] = kernel.anchor.operands;
  const { shape, strides } = a.view;
  const distinct = shape.map((length, axis) =>
    strides[axis] === 0 && axis < shape.length + DOWN ? 1 : length,
  );
  const workspace = { dtype: a.buffer.dtype, shape: distinct };
  const packed = wholeBuffer(WORKSPACE, workspace);
  const copy = copyKernel({ ...a, view: { ...a.view, shape: distinct } }, packed);
  const operands = [{ ...packed, view: broadcastView(packed.view, shape) }, b];
  const product = lowerProduct({ ...kernel, anchor: { ...kernel.anchor, operands } }, unit, context);
  return [lowerElementwise(copy, context), product].map((launch) => ({ ...launch, workspace }));
}

type Matmul = KernelOf<"matmul">;

/** Weights are usually stored [N, K]. The matrix unit transposes their tiles as it unpacks them. */
function isStoredTransposed({ view: { strides } }: Access): boolean {
  return strides.at(DOWN) === 1 && strides.at(ACROSS) !== 1;
}

/** Makes batches that share the right operand into more rows, unless that would misalign tiles for little gain. */
function stackBatches(kernel: Matmul): Matmul {
  const { shape, anchor } = kernel;
  const [a, b] = anchor.operands;
  const [rows, right] = [lengthOf(shape, DOWN), b.view];
  const isShared = shape.slice(0, DOWN).every((length, axis) => length === 1 || right.strides[axis] === 0);
  if (!isShared || (rows % TILE_SIDE !== 0 && rows > TILE_SIDE / 2)) return kernel;
  const stackedShape = (of: Shape): Shape => [sizeOf(of.slice(0, ACROSS)), lengthOf(of, ACROSS)];
  const stack = (view: View): View | undefined => reshapeView(view, stackedShape(view.shape));
  const stacking = [a, kernel.output, ...readsOf({ ...kernel, anchor: undefined })];
  if (!stacking.every(({ view }) => stack(view))) return kernel;
  const change = (view: View): View => stack(view) as View;
  const lastMatrix = { ...right, shape: right.shape.slice(DOWN), strides: right.strides.slice(DOWN) };
  return {
    ...changeBody(kernel, change),
    anchor: { ...anchor, operands: [changeAccess(a, change), { ...b, view: lastMatrix }] },
  };
}

/** Sums `a[m, k] * b[k, n]` over a shape whose last two axes are those of b as it is stored. */
function lowerAsSum(kernel: Matmul, context: Context): Lowered {
  const [a, b] = kernel.anchor.operands;
  const computeType = computeTypeOf(a.buffer.dtype);
  const transposes = isStoredTransposed(b);
  const [rows, columns] = [lengthOf(kernel.shape, DOWN), lengthOf(kernel.shape, ACROSS)];
  const inOrder = (view: View): View => (transposes ? transposed(view) : view);
  const left = changeAccess(a, (view) => inOrder(withAxis(view, 0, columns)));
  const right = changeAccess(b, (view) => inOrder(withAxis(view, 2, rows)));
  const anchor: Anchor<"reduce"> = {
    op: "reduce",
    kind: "sum",
    shape: left.view.shape,
    axes: [left.view.shape.length + (transposes ? ACROSS : DOWN)],
    correction: 0,
    prologue: {
      steps: [
        { op: "load", operand: 0, computeType, args: [] },
        { op: "load", operand: 1, computeType, args: [] },
        { op: "mul", computeType, args: [0, 1] },
      ],
      operands: [left, right],
      scalars: [],
    },
  };
  const sum = changeBody(kernel, (view) => inOrder(withAxis(view, 1, 1)));
  const lowered = lowerReduce({ ...sum, anchor }, context, plainSum(computeType));
  return { ...lowered, notes: [vectorUnitNote(computeType), ...lowered.notes] };
}
