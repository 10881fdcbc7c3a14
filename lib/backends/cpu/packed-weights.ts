// Weights that are multiplied by again and again are rearranged where they lie, into the panels that the inner loops
// of matmul and convolution read, and put back for any other use. No result depends on it. See native/cpu/matmul/weights.simd.cpp.

import {
  type Access,
  type Anchor,
  type Kernel,
  type Plan,
  readsOf,
  type Slot,
  writesOf,
} from "../../compiler/kernel.js";
import { type Shape, sizeOf } from "../../ir/shape.js";
import { broadcastView, contiguousView, isContiguous, permuteView, sameWalk } from "../../ir/view.js";
import { isInPanels } from "./panels.js";

/** These two are as in native/cpu/problem.h. */
const DEPTH_UNIT = 16;
const COLUMN_UNIT = 64;
/** These two are as in native/cpu/conv/. */
const MOST_TAPS = 256;
const MOST_POINTWISE_WINDOWS = 256;

/** Each undoing makes the wait this much longer, so a buffer that has two uses settles on the plain layout. */
const BACK_OFF = 4;

/** Whether a buffer is packed, and whether it should be. */
export class Packing {
  isPacked = false;
  /** How many runs in a row have had it as weights and nothing else. */
  #runs = 0;
  #runsToWait = 2;

  noteUse(asWeights: boolean): void {
    this.#runs = asWeights ? this.#runs + 1 : 0;
  }

  get shouldChange(): boolean {
    const shouldBePacked = this.#runs >= this.#runsToWait;
    return this.isPacked !== shouldBePacked;
  }

  noteChange(): void {
    if (this.isPacked) this.#runsToWait *= BACK_OFF;
    this.isPacked = !this.isPacked;
  }
}

/** The inputs that a plan can take packed. */
export function weightsOf({ kernels, inputs, outputs }: Plan): Set<Slot> {
  const weights = new Set<Slot>();
  const others = new Set<Slot>(outputs);
  for (const kernel of kernels) {
    const slot = packableOperandOf(kernel);
    const touched = [...writesOf(kernel), ...readsOf(kernel)].map((access) => access.slot);
    if (slot !== undefined) weights.add(touched.splice(touched.indexOf(slot), 1)[0]);
    for (const other of touched) others.add(other);
  }
  return new Set([...weights].filter((slot) => slot < inputs && !others.has(slot)));
}

/** Weights that are a whole f32 buffer, with a row for each column of the result, and that make whole panels. */
function packableOperandOf({ anchor, shape }: Kernel): Slot | undefined {
  let weights: Access | undefined;
  if (anchor?.op === "matmul") weights = transposedMatrixOf(anchor, shape);
  if (anchor?.op === "conv") weights = filtersOf(anchor, shape);
  if (weights?.buffer.dtype !== "f32" || isInPanels(weights.buffer)) return undefined;
  const [columns, ...depth] = weights.buffer.shape;
  return sizeOf(depth) % DEPTH_UNIT === 0 && columns % COLUMN_UNIT === 0 ? weights.slot : undefined;
}

/** The right-hand side of a product, if that is the transpose of a whole matrix. */
export function transposedMatrixOf({ operands: [, b] }: Anchor<"matmul">, shape: Shape): Access | undefined {
  if (b.buffer.shape.length !== 2) return undefined;
  const transposed = permuteView(contiguousView(b.buffer.shape), [1, 0]);
  return sameWalk(b.view, broadcastView(transposed, [...shape.slice(0, -2), ...transposed.shape]))
    ? b
    : undefined;
}

/** A convolution's filters, if it gains by packing. Those of one tap on a large image are read as they lie. */
function filtersOf({ groups, operands: [, w] }: Anchor<"conv">, shape: Shape): Access | undefined {
  const taps = sizeOf(w.view.shape.slice(2));
  const gains =
    groups === 1 && taps <= MOST_TAPS && (taps > 1 || sizeOf(shape.slice(2)) <= MOST_POINTWISE_WINDOWS);
  const isWhole = w.view.shape[0] === w.buffer.shape[0] && sizeOf(w.view.shape) === sizeOf(w.buffer.shape);
  return gains && isWhole && isContiguous(w.view) ? w : undefined;
}
