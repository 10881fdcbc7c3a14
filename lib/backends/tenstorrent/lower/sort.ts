// Sorting: the rows are copied into a workspace, a network sorts them there, and the results are copied out.

import { type Access, changeAccess, type KernelOf, writesOf } from "../../../compiler/kernel.js";
import { copyKernel, wholeBuffer } from "../../../compiler/schedule/build-kernel.js";
import { computeTypeOf, type DType } from "../../../ir/dtype.js";
import { type Shape, sizeOf, type TensorType, TILE_SIDE } from "../../../ir/shape.js";
import { contiguousView, reshapeView, sliceView, type View } from "../../../ir/view.js";
import { readKernelFile } from "../codegen/sources.js";
import { repeated, sweepOf, together, type VectorWork, vectorWork } from "../roofline/vector.js";
import { travelsAsBf16 } from "../storage.js";
import { ArgumentList } from "./arguments.js";
import { lowerElementwise } from "./elementwise.js";
import { bitsFor, networkFor, type Round, type Stage, TILE_BITS } from "./network.js";
import { assemble, type Context, type Lowered, readerOf, WORKSPACE } from "./program.js";
import { streamOf } from "./streams.js";
import { axesOf, loopsOver, spreadWalk, type Walk } from "./walk.js";

const TILE_ELEMENTS = 2 ** TILE_BITS;
const SIGN = 2 ** 31;

/** Vector instructions for a tile, as the emulator counts them. */
const INSTRUCTIONS = {
  making: 900,
  orienting: 520,
  resolving: 230,
  acrossVectors: 270,
  acrossColumns: 1150,
  transposing: 288,
};
const [COLUMN_BITS, ROW_BITS] = [
  [1, 2, 3],
  [5, 6],
];

/** The rows lie end to end in each of the workspace's two matrices, that of keys and that of tags. */
interface Layout {
  readonly workspace: TensorType;
  readonly rows: number;
  /** A row is padded to `2 ** rowBits` elements. */
  readonly rowBits: number;
  readonly tiles: number;
}

/** The first stage makes keys and tags of the elements, and the last one undoes that. */
type PlacedStage = Stage & { readonly isFirst: boolean; readonly isLast: boolean };

type Sort = KernelOf<"sort">;

export function lowerSort(kernel: Sort, context: Context): Lowered[] {
  const { operands, count, results } = kernel.anchor;
  const [input] = operands;
  const layout = layoutOf(input.view.shape);
  const copy = (from: Access, to: Access): Lowered => {
    // A lone row is walked as a vector, which fills its tiles.
    const [source, output] = [from, to].map((access) =>
      layout.rows > 1 ? access : changeAccess(access, flat),
    );
    return lowerElementwise(copyKernel(source, output), context);
  };
  const stages = networkFor(layout.rowBits, bitsFor(count));
  const launches = [
    copy(input, counterpartOf(input, "values", layout)),
    ...stages.map((stage, index) => {
      const ends = { isFirst: index === 0, isLast: index === stages.length - 1 };
      return lowerStage(kernel, layout, { ...stage, ...ends }, context);
    }),
    ...writesOf(kernel).map((output, index) => copy(counterpartOf(output, results[index], layout), output)),
  ];
  return launches.map((launch) => ({ ...launch, workspace: layout.workspace }));
}

function layoutOf(shape: Shape): Layout {
  const [rows, rowBits] = [sizeOf(shape.slice(0, -1)), bitsFor(shape[shape.length - 1])];
  const tiles = Math.ceil((rows * 2 ** rowBits) / TILE_ELEMENTS);
  return { workspace: { dtype: "i32", shape: [2, tiles * TILE_SIDE, TILE_SIDE] }, rows, rowBits, tiles };
}

function flat(view: View): View {
  return reshapeView(view, [sizeOf(view.shape)]) as View;
}

/** Where the elements of the input, or of an output, are in the workspace. There they are all 32 bits wide. */
function counterpartOf(access: Access, result: "values" | "indices", layout: Layout): Access {
  const { shape } = access.view;
  const dtype = travelsAsBf16(access) ? "f32" : access.buffer.dtype;
  const { strides } = contiguousView(shape.with(-1, 2 ** layout.rowBits));
  const offset = result === "indices" ? layout.tiles * TILE_ELEMENTS : 0;
  return { slot: WORKSPACE, buffer: { ...layout.workspace, dtype }, view: { shape, strides, offset } };
}

/** The keys of a stage's jobs, as `[...jobs, tiles of a job, 32, 32]`. */
function keysOf({ pairBit, liveBits }: Stage, { rows, rowBits, tiles }: Layout): View {
  if (pairBit === undefined) return contiguousView([tiles, 1, TILE_SIDE, TILE_SIDE]);
  return {
    shape: [rows, 2 ** (liveBits - pairBit - 1), 2 ** (pairBit - TILE_BITS), 2, TILE_SIDE, TILE_SIDE],
    strides: [2 ** rowBits, 2 ** (pairBit + 1), TILE_ELEMENTS, 2 ** pairBit, TILE_SIDE, 1],
    offset: 0,
  };
}

/** Each tile of keys, and then its tags. */
function withTags({ shape, strides, offset }: View, { workspace, tiles }: Layout): Access {
  const view = {
    shape: shape.toSpliced(-2, 0, 2),
    strides: strides.toSpliced(-2, 0, tiles * TILE_ELEMENTS),
    offset,
  };
  return { ...wholeBuffer(WORKSPACE, workspace), view };
}

/** It is a copy of the workspace onto itself, with the network between the reader and the writer. */
function lowerStage({ anchor }: Sort, layout: Layout, stage: PlacedStage, context: Context): Lowered {
  const { rounds, halves, isFirst, isLast } = stage;
  const keys = keysOf(stage, layout);
  const jobAxes = keys.shape.length - 3;
  const jobTiles = keys.shape[jobAxes];
  const keptTiles = halves ? 1 : jobTiles;
  const walkOver = ({ shape }: View): Walk => {
    const loops = loopsOver(shape, axesOf(shape));
    return spreadWalk(context.info.grid, shape, loops.slice(0, jobAxes), loops.slice(jobAxes));
  };
  const [source, output] = [keys, sliceView(keys, jobAxes, 0, keptTiles)].map((view) =>
    withTags(view, layout),
  );
  const walk = walkOver(keys);
  const copy = assemble(
    copyKernel(source, output),
    {
      reader: readerOf(streamOf(walkOver(source.view), [source])),
      outputWalk: walkOver(output.view),
      work: () => ({
        vector: repeated(walk.shares[0].count / jobTiles, workOfJob(stage, jobTiles, keptTiles)),
      }),
    },
    context,
  );

  const [{ buffer, view }] = anchor.operands;
  const compute = new ArgumentList(walk)
    .strides(keys.strides)
    .add(computeTypeOf(buffer.dtype) === "f32", flippedBits(buffer.dtype, anchor.isDescending))
    .add(view.shape[view.shape.length - 1], 2 ** layout.rowBits)
    .add(jobTiles, keptTiles, isFirst, isLast, rounds.length, ...rounds.map(wordOf));
  const network = {
    source: readKernelFile("compute/sort.cpp"),
    fidelity: "HiFi4",
    dst32: true,
    fullSync: false,
  } as const;
  return { ...copy, program: { ...copy.program, compute: network }, compute: compute.forCompute([], []) };
}

/** As in `Ordering` of kernels/compute/entries.h. */
function flippedBits(dtype: DType, isDescending: boolean): number {
  const computeType = computeTypeOf(dtype);
  const reversing = computeType === "f32" ? SIGN : ~0;
  return (isDescending ? reversing : 0) ^ (computeType === "u32" ? SIGN : 0);
}

/** As in `Round` of kernels/compute/sort.cpp, where a pair's bit comes right above those of a tile. */
function wordOf({ bits, directionBit }: Round): number {
  return bits.reduce((word, bit) => word | (1 << Math.min(bit, TILE_BITS)), directionBit << 16);
}

/** A sweep takes one tile of keys and its tags, but for that across a pair. */
function workOfJob(
  { rounds, isFirst, isLast }: PlacedStage,
  jobTiles: number,
  keptTiles: number,
): VectorWork {
  let tiles = jobTiles;
  const parts = [vectorWork(0, 0, 2 * tiles)];
  const sweep = (instructions: number): number => parts.push(repeated(tiles, sweepOf(instructions)));
  if (isFirst) sweep(INSTRUCTIONS.making);
  for (const { bits } of rounds) {
    sweep(INSTRUCTIONS.orienting);
    for (const bit of bits) {
      if (bit < TILE_BITS) {
        sweep(COLUMN_BITS.includes(bit) ? INSTRUCTIONS.acrossColumns : INSTRUCTIONS.acrossVectors);
        continue;
      }
      parts.push(sweepOf(tiles * INSTRUCTIONS.acrossVectors));
      tiles = keptTiles;
    }
    if (bits.some((bit) => ROW_BITS.includes(bit))) sweep(INSTRUCTIONS.transposing);
  }
  if (isLast) sweep(INSTRUCTIONS.resolving);
  return together(...parts);
}
