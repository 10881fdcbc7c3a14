import { type Device, type DType, jit, type Tensor, zeros } from "../index.js";
import { BLOCK_KEYS } from "../ir/ops/attention.js";
import type { Precision } from "../ir/ops/matmul.js";
import { bytesOf } from "../ir/shape.js";

export interface KVShape {
  readonly layers: number;
  readonly kvHeads: number;
  readonly headDim: number;
}

export interface KVPlacement {
  readonly device: Device;
  readonly activationDtype: DType;
  readonly precision?: Precision;
  /** The budget of the KV cache. */
  readonly cacheBytes?: number;
}

const FEWEST_BLOCKS = 8;
const BUDGET_BYTES = 2 ** 31;

export const powerOfTwoFrom = (count: number): number => 2 ** Math.ceil(Math.log2(count));

/** The capacity doubles, so rows are seldom copied and plans are few. */
export const capacityFor = (blocks: number): number => Math.max(powerOfTwoFrom(blocks), FEWEST_BLOCKS);

/** The keys and values of all a model's sequences: a pool of blocks, which stays on the device. */
export class KVCache {
  /** Each is `[2 * kvHeads, rows, headDim]`, with the keys' heads before the values'. */
  layers: readonly Tensor[] = [];
  /** In blocks, not counting the spare one. */
  capacity = 0;
  /** One plan makes all the layers, since a generation that begins on an idle model waits for it. */
  readonly #grown = jit((old: readonly Tensor[], rows: number): Tensor[] =>
    Array.from({ length: this.shape.layers }, (_, layer) => this.#withRows(old[layer], rows)),
  );

  constructor(
    private readonly shape: KVShape,
    private readonly placement: KVPlacement,
  ) {}

  /** The largest capacity that is within the budget. */
  get limit(): number {
    const { layers, kvHeads, headDim } = this.shape;
    const block = {
      dtype: this.placement.activationDtype,
      shape: [layers, 2 * kvHeads, BLOCK_KEYS, headDim],
    };
    const { cacheBytes = BUDGET_BYTES } = this.placement;
    return Math.max(2 ** Math.floor(Math.log2(cacheBytes / bytesOf(block))), FEWEST_BLOCKS);
  }

  /** If it fails, nothing has changed. */
  async reserve(blocks: number): Promise<void> {
    if (blocks <= this.capacity) return;
    const capacity = capacityFor(blocks);
    const grown = this.#grown(this.layers, (capacity + 1) * BLOCK_KEYS);
    try {
      await grown[0].eval();
    } catch (error) {
      for (const layer of grown) layer.dispose();
      throw error;
    }
    this.release();
    [this.layers, this.capacity] = [grown, capacity];
  }

  /** Gives all the memory back. It can grow again. */
  release(): void {
    for (const layer of this.layers) layer.dispose();
    [this.layers, this.capacity] = [[], 0];
  }

  #withRows(old: Tensor | undefined, rows: number): Tensor {
    const { kvHeads, headDim } = this.shape;
    const { device, activationDtype: dtype } = this.placement;
    if (!old) return zeros([2 * kvHeads, rows, headDim], { device, dtype });
    return old.pad([
      [0, 0],
      [0, rows - old.shape[1]],
      [0, 0],
    ]);
  }
}
