// The seam between a compute kernel, which moves tiles, and the elementwise math that is generated into it.
import type { DType } from "../../../ir/dtype.js";
import type { MathMode } from "../../backend.js";
import type { VectorWork } from "../roofline/vector.js";

/**
 * DST is 32 bits wide. In it, as in a 32-bit tile, floats are f32, integers are two's complement and bools are
 * 0 or 1. An anchor's value is in DST tile 0 at the start; every other tile is the expression's to overwrite.
 */
export interface ExpressionContext {
  /** Names the generated functions, so that a kernel can hold two expressions. */
  readonly name: string;
  readonly math: MathMode;
  /** The dtype to round the value to, so that packing it loses nothing more. */
  readonly roundTo: DType;
  /** Whether the value is packed as bf16. */
  readonly givesHalves: boolean;
  /** The circular buffer of its first operand. The others follow. */
  readonly firstOperand: number;
  /** Whether loads of whole words are prepared at its start. */
  readonly startsPrepared?: boolean;
  /** How many of a tile's rows may be more than padding, and a C++ expression for that. */
  readonly rows: { readonly count: number; readonly source: string };
  /** A `uint32_t` C++ expression, valid in the kernel's main function, for a scalar's bits. */
  scalar(index: number): string;
}

export interface ExpressionCode {
  /** Files to include: ours relative to kernels/, or the SDK's. */
  readonly headers: readonly string[];
  /** Code for global scope. */
  readonly definitions: string;
  /** Code to run for each tile, between `tile_regs_acquire` and `tile_regs_commit`. It does its own inits. */
  readonly statements: readonly string[];
  /** The DST tile that then holds the value. */
  readonly resultTile: number;
  /** How many DST tiles it uses: at most 8, and more than 4 needs full sync. */
  readonly dstTiles: number;
  /** Whether loads of whole words are prepared at its end. */
  readonly endsPrepared: boolean;
  /** For a tile. The SDK's tile functions count for nothing. */
  readonly work: VectorWork;
  readonly tileFunctions: readonly string[];
  readonly notes: readonly string[];
}
