// The work of the math thread that is not a product of tiles.

export interface VectorWork {
  /** Of the vector unit. */
  readonly instructions: number;
  /** Loops over a tile of DST. */
  readonly sweeps: number;
  /** Tiles brought from L1 into DST, and their bytes. */
  readonly loads: number;
  readonly loadedBytes: number;
  /** Times that the unit is readied for loads, or for products. */
  readonly inits: number;
}

export const NO_VECTOR_WORK: VectorWork = { instructions: 0, sweeps: 0, loads: 0, loadedBytes: 0, inits: 0 };
export const PREPARING: VectorWork = { ...NO_VECTOR_WORK, inits: 1 };

/** What the math thread issues besides the vector unit's own instructions. Read off the SDK compiler's output. */
const MATH_THREAD = { sweep: 120, load: 45, init: 85 };

export function mathThreadInstructions({ instructions, sweeps, loads, inits }: VectorWork): number {
  return instructions + sweeps * MATH_THREAD.sweep + loads * MATH_THREAD.load + inits * MATH_THREAD.init;
}

/** Of a tile with so many rows, as `for_vectors_of` in kernels/math/vector.h visits them. */
export function vectorsIn(rows: number): number {
  return rows > 16 ? 32 : 4 * Math.ceil(rows / 4);
}

export function sweepOf(instructions: number): VectorWork {
  return { ...NO_VECTOR_WORK, instructions, sweeps: 1 };
}

export function loadOf(bytes: number): VectorWork {
  return { ...NO_VECTOR_WORK, loads: 1, loadedBytes: bytes };
}

/** Some sweeps, on tiles of 32 bits. */
export function vectorWork(instructions: number, sweeps: number, loads = 0, inits = loads): VectorWork {
  return { instructions, sweeps, loads, loadedBytes: 4096 * loads, inits };
}

export function repeated(times: number, work: VectorWork): VectorWork {
  return combine((field) => times * work[field]);
}

export function together(...parts: readonly VectorWork[]): VectorWork {
  return combine((field) => parts.reduce((sum, part) => sum + part[field], 0));
}

function combine(total: (field: keyof VectorWork) => number): VectorWork {
  return {
    instructions: total("instructions"),
    sweeps: total("sweeps"),
    loads: total("loads"),
    loadedBytes: total("loadedBytes"),
    inits: total("inits"),
  };
}
