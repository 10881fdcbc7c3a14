// The table of storage formats: the ways of keeping floats in fewer bits than any dtype has. Where a device does not store
// one, a quantized tensor holds the rounded values in its own dtype.
import { apply, cast, stretched } from "./build.js";
import { castElement } from "./element.js";
import { exponentOf } from "./narrow-float.js";
import { makeNode, type Node } from "./node.js";
import { roundHalfToEven } from "./reference/real.js";

export interface StorageFormatInfo {
  /** This many neighbours along the last axis share a scale. The last block of a row may be shorter. */
  readonly blockLength: number;
  /** Of a block, with its scale. */
  readonly blockBytes: number;
  /** Set if a card stores it: the bits of each element in a tile. */
  readonly packedBits?: number;
  /** Set if the CPU stores it: the bits of each element in a panel. Its values are f32, whatever they were made from. */
  readonly panelBits?: number;
  /** The format that a card takes in its place. */
  readonly onCard?: string;
  /** Set if each column has a scale too, by which it is divided before its blocks are rounded. */
  columnScales?(rows: readonly (readonly number[])[]): number[];
  /** What a block reads back as. */
  round(block: readonly number[]): number[];
  /** The same by plain ops, from `[blocks, blockLength]` to f32. It is for a device that does not store it. */
  roundByOps?(blocks: Node): Node;
}

export const STORAGE_FORMATS = {
  bfp8_b: { ...blockFloat(8), packedBits: 8 },
  bfp4_b: { ...blockFloat(4), packedBits: 4 },
  q8: { ...scaledIntegers(8, { first: 125, step: 1, count: 5 }), onCard: "bfp8_b" },
  q4: { ...scaledIntegers(4, { first: 6.75, step: 0.125, count: 19 }), onCard: "bfp4_b" },
} as const satisfies Record<string, StorageFormatInfo>;

export type StorageFormat = keyof typeof STORAGE_FORMATS;

export const STORAGE_FORMAT_NAMES = Object.keys(STORAGE_FORMATS) as readonly StorageFormat[];

export const formatInfoOf = (format: StorageFormat): StorageFormatInfo => STORAGE_FORMATS[format];

/** 0 for plain floats, and for a format that a card does not store. */
export function packedBitsOf(format: StorageFormat | undefined): number {
  return (format && formatInfoOf(format).packedBits) ?? 0;
}

/** The same for the CPU. */
export function panelBitsOf(format: StorageFormat | undefined): number {
  return (format && formatInfoOf(format).panelBits) ?? 0;
}

export function isStorageFormat(name: unknown): name is StorageFormat {
  return STORAGE_FORMAT_NAMES.includes(name as StorageFormat);
}

/**
 * Tenstorrent's block floats: 16 values share the exponent of the largest, and each is a sign and a whole number of
 * steps. There is no NaN or infinity, so a block with either becomes all NaN. Nor is there a minus zero.
 */
function blockFloat(bits: number): StorageFormatInfo {
  const blockLength = 16;
  const [places, mostSteps] = [bits - 2, 2 ** (bits - 1) - 1];
  // No step may be a denormal, which the hardware cannot unpack.
  const leastExponent = places - 126;

  /** Each block's step, or NaN. In f64, the logarithm of an f32 never rounds up to a whole number. */
  function stepsOf(blocks: Node): Node {
    const type = { dtype: blocks.dtype, shape: [blocks.shape[0], 1] };
    const reduce = { op: "reduce", kind: "max", axes: [1], correction: 0 } as const;
    const largest = cast(makeNode(reduce, type, [apply("abs", blocks)]), "f64");
    const exponent = apply("maximum", apply("floor", apply("log2", largest)), leastExponent);
    const zeroIfFinite = apply("sub", largest, largest);
    return cast(apply("add", apply("exp2", apply("sub", exponent, places)), zeroIfFinite), "f32");
  }

  return {
    blockLength,
    blockBytes: 1 + (blockLength * bits) / 8,
    round(block) {
      const largest = Math.max(...block.map(Math.abs));
      if (!Number.isFinite(largest)) return block.map(() => Number.NaN);
      const step = 2 ** (Math.max(exponentOf(largest), leastExponent) - places);
      return block.map(
        (x) => Math.min(Math.max(roundHalfToEven(x / step), -mostSteps), mostSteps) * step + 0,
      );
    },
    roundByOps(blocks) {
      const step = stretched(stepsOf(blocks), blocks.shape);
      const steps = apply("round", apply("div", cast(blocks, "f32"), step));
      const kept = apply("minimum", apply("maximum", steps, -mostSteps), mostSteps);
      return apply("add", apply("mul", kept, step), 0);
    },
  };
}

/**
 * How large each column is beside the rest of its rows, in a sample of those. A model's small columns tend to meet its
 * large activations, so they must not be rounded as coarsely as their neighbours. In 4 bits this halves the loss.
 */
function columnScales(all: readonly (readonly number[])[]): number[] {
  const [mostRows, largestSquares, leastScale] = [1024, 1e60, 1 / 8];
  const rows = all
    .filter((_, index) => index % Math.ceil(all.length / mostRows) === 0)
    .map((row) => ({ row, squares: row.reduce((sum, x) => sum + x * x, 0) }))
    .filter(({ squares }) => squares > 0 && squares < largestSquares);
  return all[0].map((_, column) => {
    const total = rows.reduce(
      (sum, { row, squares }) => sum + row[column] * row[column] * (row.length / squares),
      0,
    );
    const size = rows.length > 0 ? Math.fround(Math.sqrt(total / rows.length)) : 1;
    return castElement(Math.max(size, leastScale), "f32", "bf16") as number;
  });
}

/** The numbers of steps that a block's largest value is tried at. */
type Search = Readonly<Record<"first" | "step" | "count", number>>;

/**
 * 32 values share a bf16 scale, and each is a whole number of steps. Of the scales that are tried, the one with the least
 * squared error wins, where large values count for more. A block with a NaN or an infinity becomes all NaN.
 * native/cpu/quantized/quantize.simd.cpp rounds at the same places.
 */
function scaledIntegers(bits: number, { first, step, count }: Search): StorageFormatInfo {
  const [blockLength, zero, f32] = [32, 2 ** (bits - 1), Math.fround];
  const stepsOf = (quotient: number): number =>
    Math.min(Math.max(roundHalfToEven(quotient), -zero), zero - 1);

  function errorOf(block: readonly number[], scale: number): number {
    return block.reduce((error, x) => {
      const quotient = f32(x / scale);
      const miss = f32(quotient - stepsOf(quotient));
      return f32(error + f32(f32(miss * miss) * f32(Math.abs(quotient) + zero / 4)));
    }, 0);
  }

  return {
    blockLength,
    blockBytes: 2 + (blockLength * bits) / 8,
    panelBits: bits,
    columnScales,
    round(block) {
      const [lowest, highest] = [Math.min(0, ...block), Math.max(0, ...block)];
      // There is one more step below zero than above, and the largest value gets it.
      const [sign, largest] = highest > -lowest ? [-1, highest] : [1, -lowest];
      let [best, leastError] = [Number.NaN, Infinity];
      for (let steps = first; steps < first + count * step; steps += step) {
        const size = castElement(Math.max(f32(largest / steps), 2 ** -126), "f32", "bf16") as number;
        const error = f32(errorOf(block, sign * size) / steps ** 3);
        if (error < leastError && f32(size * zero) < Infinity) [best, leastError] = [sign * size, error];
      }
      return block.map((x) => stepsOf(f32(x / best)) * best + 0);
    },
  };
}
