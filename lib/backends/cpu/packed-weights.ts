// Weights that are multiplied by again and again are rearranged where they lie, into the panels that matmul's inner
// loop reads, and put back for any other use. No result depends on it. See native/cpu/matmul/weights.simd.cpp.
import { broadcastView, contiguousView, permuteView, sameWalk } from "../../graph/view.js";
import { type Kernel, type Plan, readsOf, type Slot } from "../../schedule/kernel.js";

/** These three are as in native/cpu/problem.h. */
const FEWEST_ROWS = 4;
const DEPTH_UNIT = 16;
const COLUMN_UNIT = 64;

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
    const touched = [kernel.output, ...readsOf(kernel)].map((access) => access.slot);
    if (slot !== undefined) weights.add(touched.splice(touched.indexOf(slot), 1)[0]);
    for (const other of touched) others.add(other);
  }
  return new Set([...weights].filter((slot) => slot < inputs && !others.has(slot)));
}

/** The right-hand side of a product, if that is the transpose of a whole f32 matrix which makes whole panels. */
function packableOperandOf({ head, shape }: Kernel): Slot | undefined {
  if (head?.kind !== "matmul" || shape[shape.length - 2] < FEWEST_ROWS) return undefined;
  const { slot, buffer, view } = head.b;
  if (buffer.dtype !== "f32" || buffer.shape.length !== 2) return undefined;
  const [columns, depth] = buffer.shape;
  if (depth % DEPTH_UNIT !== 0 || columns % COLUMN_UNIT !== 0) return undefined;
  const transposed = permuteView(contiguousView(buffer.shape), [1, 0]);
  const forEachBatch = broadcastView(transposed, [...shape.slice(0, -2), depth, columns]);
  return sameWalk(view, forEachBatch) ? slot : undefined;
}
