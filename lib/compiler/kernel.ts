// What the scheduler hands to a backend: fused kernels over numbered buffers.

import type { ComputeType, DType, Element } from "../ir/dtype.js";
import type { UniformOp } from "../ir/ops/elementwise.js";
import type { AnchorOp, OperationOf, OpsWith } from "../ir/ops/index.js";
import type { Shape, TensorType } from "../ir/shape.js";
import type { View } from "../ir/view.js";

/** The number of a buffer in a plan. */
export type Slot = number;

/** A kernel's way through one buffer. Its view has the shape that the kernel, or its anchor, walks. */
export interface Access {
  readonly slot: Slot;
  /** The whole buffer's dtype and shape. */
  readonly buffer: TensorType;
  readonly view: View;
  readonly lookup?: Lookup;
  /** The whole buffer's. `explain` gives them for the bounds of attention, on which its time depends. */
  readonly elements?: ArrayLike<number>;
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
 * One value of an expression. `computeType` is its type, and `args` are earlier steps.
 *
 * A cast converts to `dtype` and widens back to that dtype's compute type, so it also rounds and wraps. Floats round to
 * nearest even; they overflow to infinity, but in f8e4m3, which has none, to NaN. An integer reaches a narrow float
 * by way of f32. A float becomes an integer by truncation, saturating, with NaN as 0. Integers wrap. Anything not zero
 * is true. Complex values are cast only to complex or bool.
 */
export type Step = { readonly computeType: ComputeType; readonly args: readonly number[] } & (
  | { readonly op: "load"; readonly operand: number }
  | { readonly op: "scalar"; readonly scalar: number }
  | { readonly op: "anchor" }
  | { readonly op: "cast"; readonly dtype: DType }
  | { readonly op: UniformOp | "where" | "powi" }
);

/** Elementwise work. Its value is its last step's. Only `operands` and `scalars` vary with sizes and constants. */
export interface Expression {
  readonly steps: readonly Step[];
  readonly operands: readonly Access[];
  readonly scalars: readonly Element[];
}

type PrologueOp = OpsWith<{ anchor: { reads: "prologue" } }>;

/**
 * The work of a kernel that is not elementwise: an op with its attributes, and its inputs in the way that the op table
 * says it reads them. A prologue walks `shape`. Operands come in the order of the op's inputs, and have no lookups.
 */
export type Anchor<Op extends AnchorOp = AnchorOp> = Op extends PrologueOp
  ? OperationOf<Op> & { readonly shape: Shape; readonly prologue: Expression }
  : OperationOf<Op> & { readonly operands: readonly Access[] };

/**
 * One launch: for each element of `shape`, which is never empty, computes `body` and stores it, rounded to the
 * buffer's dtype. A body that only loads the output's dtype is a copy, and keeps every bit.
 *
 * The body may load from the output's buffer, but only the very element that it stores. The rest of that buffer is
 * left alone. The body is the anchor's epilogue, and just the anchor's value if the op takes no epilogue.
 */
export interface Kernel {
  readonly shape: Shape;
  readonly anchor?: Anchor;
  readonly body: Expression;
  readonly output: Access;
  /** Of an anchor with several outputs, those after the first. Each is a whole buffer. */
  readonly furtherOutputs?: readonly Access[];
}

export type KernelOf<Op extends AnchorOp> = Kernel & { readonly anchor: Anchor<Op> };

/** Kernels in running order. Each slot that is not an input is first written by the kernel that needs it. */
export interface Plan {
  /** The first `inputs` of these are the run's arguments. A slot may have no elements. */
  readonly slots: readonly TensorType[];
  readonly inputs: number;
  readonly kernels: readonly Kernel[];
  /** All different. An input among them was overwritten, and its buffer is returned. */
  readonly outputs: readonly Slot[];
}

export function prologueOf({ anchor }: Kernel): Expression | undefined {
  return anchor && "prologue" in anchor ? anchor.prologue : undefined;
}

export function expressionsOf(kernel: Kernel): Expression[] {
  const prologue = prologueOf(kernel);
  return prologue ? [prologue, kernel.body] : [kernel.body];
}

export function lastLength({ view }: Access): number {
  return view.shape[view.shape.length - 1];
}

/** Changes the views of an access and of its indices alike. */
export function changeAccess(access: Access, change: (view: View) => View): Access {
  const { view, lookup } = access;
  const changed = { ...access, view: change(view) };
  return lookup
    ? { ...changed, lookup: { ...lookup, indices: changeAccess(lookup.indices, change) } }
    : changed;
}

/** Changes all that a kernel reads and writes, the indices of its lookups included. */
export function changeAccesses(kernel: Kernel, change: (access: Access) => Access): Kernel {
  const changed = (access: Access): Access => {
    const { lookup } = access;
    return change(lookup ? { ...access, lookup: { ...lookup, indices: changed(lookup.indices) } } : access);
  };
  const reading = <T extends { readonly operands: readonly Access[] }>(part: T): T => ({
    ...part,
    operands: part.operands.map(changed),
  });
  const { anchor, body, output, furtherOutputs } = kernel;
  return {
    ...kernel,
    anchor:
      anchor && ("operands" in anchor ? reading(anchor) : { ...anchor, prologue: reading(anchor.prologue) }),
    body: reading(body),
    output: changed(output),
    furtherOutputs: furtherOutputs?.map(changed),
  };
}

export function writesOf({ output, furtherOutputs = [] }: Kernel): Access[] {
  return [output, ...furtherOutputs];
}

/** Everything that a kernel reads, the indices of its lookups included. */
export function readsOf(kernel: Kernel): Access[] {
  const { anchor, body, output } = kernel;
  const first = anchor && ("operands" in anchor ? anchor : anchor.prologue).operands;
  const reads = first ? first.concat(body.operands) : body.operands.slice();
  for (const { lookup } of reads.concat(output)) if (lookup) reads.push(lookup.indices);
  return reads;
}

/** For each kernel, the temporary slots that no later kernel touches. */
export function slotsEndingAt({ kernels, inputs, outputs }: Plan): Slot[][] {
  const seen = new Set<Slot>(outputs);
  const ending = kernels.toReversed().map((kernel) => {
    const touched = [...writesOf(kernel), ...readsOf(kernel)].map(({ slot }) => slot);
    return touched.filter((slot) => slot >= inputs && !seen.has(slot) && seen.add(slot));
  });
  return ending.reverse();
}
