// What the scheduler hands to a backend: fused kernels over numbered buffers.
import type { DType, Element, Lane } from "../graph/dtype.js";
import type { NormalizeOp, Precision, ReduceOp, UniformOp } from "../graph/ops.js";
import type { Shape, TensorType } from "../graph/shape.js";
import type { View } from "../graph/view.js";

/** The number of a buffer in a plan. */
export type Slot = number;

/** A kernel's way through one buffer. Its view has the shape that the kernel, or its head, walks. */
export interface Access {
  readonly slot: Slot;
  /** The whole buffer's dtype and shape. */
  readonly buffer: TensorType;
  readonly view: View;
  readonly lookup?: Lookup;
}

/**
 * Makes an access a gather or a scatter: each element lies `index * stride` further on. A negative index counts
 * from `length`. One that is still outside it touches no memory, and fails the run with OUT_OF_RANGE.
 */
export interface Lookup {
  /** i32, or on the CPU i64 too, and with no lookup of its own. */
  readonly indices: Access;
  readonly stride: number;
  readonly length: number;
  /** A scatter adds to what is there. Only the CPU does, in i64, f64 or c128. */
  readonly accumulates?: boolean;
}

/**
 * One value of an expression. `lane` is its type, and `args` are earlier steps.
 *
 * A cast converts to `dtype` and widens back to that dtype's lane, so it also rounds and wraps. Floats round to
 * nearest even; they overflow to infinity, but in f8e4m3, which has none, to NaN. An integer reaches a narrow float
 * by way of f32. A float becomes an integer by truncation, saturating, with NaN as 0. Integers wrap. Anything not zero
 * is true. Complex values are cast only to complex or bool.
 */
export type Step = { readonly lane: Lane; readonly args: readonly number[] } & (
  | { readonly op: "load"; readonly operand: number }
  | { readonly op: "scalar"; readonly scalar: number }
  | { readonly op: "head" }
  | { readonly op: "cast"; readonly dtype: DType }
  | { readonly op: UniformOp | "where" | "powi" }
);

/** Elementwise work. Its value is its last step's. Only `operands` and `scalars` vary with sizes and constants. */
export interface Expression {
  readonly steps: readonly Step[];
  readonly operands: readonly Access[];
  readonly scalars: readonly Element[];
}

/**
 * Folds `input` over `axes`. The kernel's shape is this one with those axes as 1. Integer sums and products wrap
 * in the input's lane; mean, var and std take floats (mean also complex). max, min and argmax let NaN win, and
 * argmax gives the first winner's row-major position among the axes, as i32. There is always an element to fold.
 */
export interface ReduceHead {
  readonly kind: "reduce";
  readonly op: ReduceOp;
  readonly shape: Shape;
  /** Ascending, and never none. */
  readonly axes: readonly number[];
  /** var and std divide by `max(count - correction, 0)`. */
  readonly correction: number;
  readonly input: Expression;
}

/** Normalizes `input` along one axis. A norm's weight and bias are ordinary steps of the kernel's body. */
export interface NormalizeHead {
  readonly kind: "normalize";
  readonly op: NormalizeOp;
  readonly axis: number;
  readonly epsilon: number;
  readonly input: Expression;
}

/**
 * `[...batch, M, K]` times `[...batch, K, N]`, with K at least 1. The operands' dtypes may differ but share a lane,
 * which is not bool; the sum is kept in that lane or better.
 */
export interface MatmulHead {
  readonly kind: "matmul";
  readonly a: Access;
  readonly b: Access;
  readonly precision: Precision;
}

/**
 * `softmax(scale * q k' + mask) v` in the f32 lane, for q `[...batch, Q, D]`, k `[...batch, K, D]` and
 * v `[...batch, K, E]`. Heads are batch axes; those that share keys have a stride of 0 in k and v. A query sees only
 * the keys from `keyStart` up to `keyEnd`: the others may hold anything. One that sees none gives zeros.
 */
export interface AttentionHead {
  readonly kind: "attention";
  readonly q: Access;
  readonly k: Access;
  readonly v: Access;
  readonly scale: number;
  readonly precision: Precision;
  /** A float, `[...batch, Q, K]`. A key masked with -Infinity counts as unseen. */
  readonly mask?: Access;
  /** i32, `[...batch, Q, 1]`, clamped to the keys that there are. */
  readonly keyStart?: Access;
  readonly keyEnd?: Access;
}

/**
 * Moves a whole buffer to or from the tile layout, bit for bit, on a target with `tileKernels`. Or, on one that
 * `storesBfp8`, rounds a view into such a buffer.
 */
export interface TileHead {
  readonly kind: "tilize" | "untilize" | "quantize";
  readonly source: Access;
}

/** Work that is not elementwise. Its operands have no lookups, but for those inside an expression. */
export type Head = ReduceHead | NormalizeHead | MatmulHead | AttentionHead | TileHead;

/**
 * One launch: for each element of `shape`, which is never empty, computes `body` and stores it, rounded to the
 * buffer's dtype. A body that only loads the output's dtype is a copy, and keeps every bit.
 *
 * The body may load from the output's buffer, but only the very element that it stores. The rest of that buffer is
 * left alone. After an attention or tile head the body is just the head; after a tile head the output is whole.
 */
export interface Kernel {
  readonly shape: Shape;
  readonly head?: Head;
  readonly body: Expression;
  readonly output: Access;
}

/** Kernels in running order. Each slot that is not an input is first written by the kernel that needs it. */
export interface Plan {
  /** The first `inputs` of these are the run's arguments. A slot may have no elements. */
  readonly slots: readonly TensorType[];
  readonly inputs: number;
  readonly kernels: readonly Kernel[];
  /** All different. An input among them was overwritten, and its buffer is returned. */
  readonly outputs: readonly Slot[];
}

export function expressionsOf({ head, body }: Kernel): Expression[] {
  return head && "input" in head ? [head.input, body] : [body];
}

function operandsOf(head: Head | undefined): (Access | undefined)[] {
  if (head?.kind === "matmul") return [head.a, head.b];
  if (head?.kind === "attention") return [head.q, head.k, head.v, head.mask, head.keyStart, head.keyEnd];
  return head && "source" in head ? [head.source] : [];
}

/** Everything that a kernel reads, the indices of its lookups included. */
export function readsOf(kernel: Kernel): Access[] {
  const direct = [...operandsOf(kernel.head), ...expressionsOf(kernel).flatMap(({ operands }) => operands)];
  const indices = [...direct, kernel.output].map((access) => access?.lookup?.indices);
  return [...direct, ...indices].filter((access) => access !== undefined);
}

/** For each kernel, the temporary slots that no later kernel touches. */
export function slotsEndingAt({ kernels, inputs, outputs }: Plan): Slot[][] {
  const seen = new Set<Slot>(outputs);
  const ending = kernels.toReversed().map((kernel) => {
    const touched = [kernel.output, ...readsOf(kernel)].map(({ slot }) => slot);
    return touched.filter((slot) => slot >= inputs && !seen.has(slot) && seen.add(slot));
  });
  return ending.reverse();
}
