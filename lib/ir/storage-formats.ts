// The table of storage formats: the ways of keeping floats in fewer bits than any dtype has. A target says which of them
// it has kernels for. Elsewhere a quantized tensor holds the rounded values in its own dtype.
import { apply, cast, stretched } from "./build.js";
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
  /** What a block reads back as. */
  round(block: readonly number[]): number[];
  /** The same by plain ops, from `[blocks, blockLength]` to f32. */
  roundByOps(blocks: Node): Node;
}

export const STORAGE_FORMATS = {
  bfp8_b: { ...blockFloat(8), packedBits: 8 },
  bfp4_b: { ...blockFloat(4), packedBits: 4 },
} as const satisfies Record<string, StorageFormatInfo>;

export type StorageFormat = keyof typeof STORAGE_FORMATS;

export const STORAGE_FORMAT_NAMES = Object.keys(STORAGE_FORMATS) as readonly StorageFormat[];

/** 0 for plain floats, and for a format that a card does not store. */
export function packedBitsOf(format: StorageFormat | undefined): number {
  return (format && (STORAGE_FORMATS[format] as StorageFormatInfo).packedBits) ?? 0;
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
