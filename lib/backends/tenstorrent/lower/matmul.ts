// Matmul: on the matrix unit, or as a sum of products on the vector unit where that is not exact enough.
import {
  type ChipInfo,
  type CircularBuffer,
  type Fidelity,
  type Grid,
  TILE_BYTES,
} from "../../../drivers/driver.js";
import { laneOf } from "../../../graph/dtype.js";
import { type Shape, sizeOf, TILE_SIDE } from "../../../graph/shape.js";
import { reshapeView, type View } from "../../../graph/view.js";
import {
  type Access,
  type Kernel,
  type MatmulHead,
  type ReduceHead,
  readsOf,
} from "../../../schedule/kernel.js";
import { ArgumentList } from "../arguments.js";
import { bytesMoved, tilesOf } from "../model/traffic.js";
import type { HeadWork } from "../model/work.js";
import {
  assemble,
  BUFFER,
  type Context,
  type Design,
  exactBuffer,
  type Lowered,
  spareTiles,
} from "../program.js";
import { isWholeMatrices, storageOf, tilesIn } from "../storage.js";
import { ACROSS, DOWN, lengthOf, type Walk } from "../walk.js";
import { changeAccess, changeBody, transposed, withAxis } from "./accesses.js";
import { type Blocking, chooseBlocking, type Problem } from "./blocking.js";
import { plainSum } from "./folds.js";
import { lowerReduce } from "./lines.js";
import { MATRIX_UNIT, matrixUnitNote } from "./matrix-unit.js";
import { channelsOf, teamWalk } from "./teams.js";

/** A panel's room in L1. Each operand has two. */
const SLOT_BYTES = 128 * 1024;

export function lowerMatmul(kernel: Kernel, head: MatmulHead, context: Context): Lowered {
  if (head.precision === "highest" || laneOf(head.a.buffer.dtype) !== "f32") {
    return lowerAsSum(kernel, head, context);
  }
  const stacked = stackBatches({ ...kernel, head });
  const design = designBlocks(stacked, MATRIX_UNIT[head.precision].fidelity, context.info);
  return assemble(stacked, { ...design, notes: [matrixUnitNote("matmul", head.precision)] }, context);
}

type Matmul = Kernel & { readonly head: MatmulHead };

/** Weights are usually stored [N, K]. The matrix unit transposes their tiles as it unpacks them. */
function isStoredTransposed({ view: { strides } }: Access): boolean {
  return strides.at(DOWN) === 1 && strides.at(ACROSS) !== 1;
}

/** Makes batches that share the right operand into more rows, unless that would misalign tiles for little gain. */
function stackBatches(kernel: Matmul): Matmul {
  const { shape, head } = kernel;
  const [rows, { view: right }] = [lengthOf(shape, DOWN), head.b];
  const isShared = shape.slice(0, DOWN).every((length, axis) => length === 1 || right.strides[axis] === 0);
  if (!isShared || (rows % TILE_SIDE !== 0 && rows > TILE_SIDE / 2)) return kernel;
  const stackedShape = (of: Shape): Shape => [sizeOf(of.slice(0, ACROSS)), lengthOf(of, ACROSS)];
  const stack = (view: View): View | undefined => reshapeView(view, stackedShape(view.shape));
  const stacking = [head.a, kernel.output, ...readsOf({ ...kernel, head: undefined })];
  if (!stacking.every(({ view }) => stack(view))) return kernel;
  const change = (view: View): View => stack(view) as View;
  const lastMatrix = { ...right, shape: right.shape.slice(DOWN), strides: right.strides.slice(DOWN) };
  return {
    ...changeBody(kernel, change),
    head: { ...head, a: changeAccess(head.a, change), b: { ...head.b, view: lastMatrix } },
  };
}

function designBlocks(kernel: Matmul, fidelity: Fidelity, info: ChipInfo): Design {
  const { a, b } = kernel.head;
  const transposes = isStoredTransposed(b);
  const right = transposes ? changeAccess(b, transposed) : b;
  const panels = [panelBuffer(BUFFER.left, a), panelBuffer(BUFFER.right, right)];
  const problem = problemOf(kernel, panels, spareTiles(kernel, info, panels));
  const blocking = chooseBlocking(problem, info.grid);
  const walk = teamWalk(kernel.shape, blocking, info.grid);
  const { block, panelDepth } = blocking;
  const blockArguments = (): ArgumentList =>
    new ArgumentList(walk)
      .add(block.rows, block.columns, problem.depth, panelDepth)
      .add(problem.leftSlot, problem.rightSlot, transposes);
  const factors = blockArguments()
    .factor(a, ACROSS, staysPacked(a))
    .factor(right, transposes ? ACROSS : DOWN, staysPacked(right));
  return {
    reader: {
      file: "dataflow/matmul_reader.cpp",
      arguments: factors.forDataflow((core) => channelsOf(core, blocking.team, info)),
    },
    compute: { template: { name: "matmul" }, arguments: blockArguments(), fidelity },
    outputWalk: walk,
    circularBuffers: [...panels, exactBuffer(BUFFER.kept, problem.keptTiles)],
    semaphores: 4,
    work: () => workOfBlocks(a, right, problem, blocking, walk),
  };
}

/** An operand is read once for each patch along the other. The first core has the first block of its patches. */
function workOfBlocks(
  left: Access,
  right: Access,
  problem: Problem,
  blocking: Blocking,
  walk: Walk,
): HeadWork {
  const { team, block, patches } = blocking;
  const [leftBytes, rightBytes] = [left, right].map((factor) =>
    staysPacked(factor) ? tilesOf(factor) * TILE_BYTES.bfp8_b : bytesMoved(factor),
  );
  const inside = (side: keyof Grid, patch: number): number =>
    Math.min(block[side], problem[side] - (patch % patches[side]) * team[side] * block[side]);
  let [outputTiles, bytesInStep] = [0, 0];
  for (let job = 0; job < walk.shares[0].count / (block.rows * block.columns); job++) {
    const [rows, columns] = [inside("rows", Math.floor(job / patches.columns)), inside("columns", job)];
    outputTiles += rows * columns;
    bytesInStep += (rows * leftBytes) / tilesOf(left) + (columns * rightBytes) / tilesOf(right);
  }
  return {
    readBytes: leftBytes * patches.columns + rightBytes * patches.rows,
    receivedBytes: bytesInStep * problem.depth,
    tileProducts: outputTiles * problem.depth,
    outputTiles,
  };
}

/** The matrix unit takes bfp8_b as it is stored, if the view is whole matrices. Any other is unpacked by the reader. */
function staysPacked(access: Access): boolean {
  return access.buffer.isBfp8 === true && isWholeMatrices(access);
}

function panelBuffer(index: number, access: Access): CircularBuffer {
  const format = staysPacked(access) ? "bfp8_b" : storageOf(access.buffer).format;
  return { index, format, tiles: 2 * Math.floor(SLOT_BYTES / TILE_BYTES[format]) };
}

function problemOf({ shape, head }: Matmul, [left, right]: CircularBuffer[], keptTiles: number): Problem {
  const rows = lengthOf(shape, DOWN);
  return {
    batches: sizeOf(shape.slice(0, DOWN)),
    rows: tilesIn(rows),
    columns: tilesIn(lengthOf(shape, ACROSS)),
    depth: tilesIn(lengthOf(head.a.view.shape, ACROSS)),
    leftTileBytes: TILE_BYTES[left.format],
    rightTileBytes: TILE_BYTES[right.format],
    leftSlot: left.tiles / 2,
    rightSlot: right.tiles / 2,
    keptTiles,
  };
}

/** Sums `a[m, k] * b[k, n]` over a shape whose last two axes are those of b as it is stored. */
function lowerAsSum(kernel: Kernel, { a, b }: MatmulHead, context: Context): Lowered {
  const lane = laneOf(a.buffer.dtype);
  const transposes = isStoredTransposed(b);
  const [rows, columns] = [lengthOf(kernel.shape, DOWN), lengthOf(kernel.shape, ACROSS)];
  const inOrder = (view: View): View => (transposes ? transposed(view) : view);
  const left = changeAccess(a, (view) => inOrder(withAxis(view, 0, columns)));
  const right = changeAccess(b, (view) => inOrder(withAxis(view, 2, rows)));
  const head: ReduceHead = {
    kind: "reduce",
    op: "sum",
    shape: left.view.shape,
    axes: [left.view.shape.length + (transposes ? ACROSS : DOWN)],
    correction: 0,
    input: {
      steps: [
        { op: "load", operand: 0, lane, args: [] },
        { op: "load", operand: 1, lane, args: [] },
        { op: "mul", lane, args: [0, 1] },
      ],
      operands: [left, right],
      scalars: [],
    },
  };
  const sum = changeBody(kernel, (view) => inOrder(withAxis(view, 1, 1)));
  const lowered = lowerReduce({ ...sum, head }, head, context, plainSum(lane));
  const note = `matmul is summed in ${lane} on the vector unit, which is far slower than the matrix unit`;
  return { ...lowered, notes: [note, ...lowered.notes] };
}
