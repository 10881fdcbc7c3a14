import { jit, type Tensor, zeros } from "../index.js";
import { BLOCK_KEYS } from "../ir/ops/attention.js";
import { bytesOf, type TensorType } from "../ir/shape.js";
import type { Stage } from "../nn/network.js";
import { serially } from "../support/serial.js";
import { ReservedLayers } from "./reserved-layers.js";

export interface KVShape {
  readonly layers: number;
  readonly kvHeads: number;
  readonly headDim: number;
}

const FEWEST_BLOCKS = 8;
const MOST_RESERVED_BLOCKS = 1024;
/** For each chip. */
const BUDGET_BYTES = 2 ** 31;

export const powerOfTwoFrom = (count: number): number => 2 ** Math.ceil(Math.log2(count));

/** The capacity doubles, so rows are seldom copied and plans are few. */
export const capacityFor = (blocks: number): number => Math.max(powerOfTwoFrom(blocks), FEWEST_BLOCKS);

/** The keys and values of all a model's sequences: a pool of blocks, of which each stage keeps its own layers. */
export class KVCache {
  readonly parts: readonly CachePart[];

  constructor(
    private readonly shape: KVShape,
    private readonly stages: readonly Stage<unknown>[],
    private readonly budgetBytes = BUDGET_BYTES * stages.length,
  ) {
    const reserved = stages[0].device.name === "cpu" ? Math.min(this.limit, MOST_RESERVED_BLOCKS) : 0;
    this.parts = stages.map((stage) => new CachePart(shape, stage, reserved));
  }

  /** In blocks, not counting the spare one. */
  get capacity(): number {
    return Math.min(...this.parts.map(({ capacity }) => capacity));
  }

  /** The largest capacity that is within the budget. */
  get limit(): number {
    const { layers, kvHeads, headDim } = this.shape;
    const block = {
      dtype: this.stages[0].activationDtype,
      shape: [layers, 2 * kvHeads, BLOCK_KEYS, headDim],
    };
    return Math.max(2 ** Math.floor(Math.log2(this.budgetBytes / bytesOf(block))), FEWEST_BLOCKS);
  }

  /** If it fails, it holds what it held. */
  async reserve(blocks: number): Promise<void> {
    for (const part of this.parts)
      if (blocks > part.capacity) await part.exclusively(() => part.grow(blocks));
  }

  /** Gives all the memory back. It can grow again. */
  empty(): void {
    for (const part of this.parts) part.empty();
  }

  /** The same, and it keeps no tensor, which a failed step may have lost. */
  release(): void {
    for (const part of this.parts) part.release();
  }
}

const rowsFor = (capacity: number): number => (capacity + 1) * BLOCK_KEYS;

class CachePart {
  /** Each is `[2 * kvHeads, rows, headDim]`, with the keys' heads before the values'. */
  layers: readonly Tensor[] = [];
  capacity = 0;
  /** What a step wrote while the layers were being copied would be lost. */
  readonly exclusively = serially();
  /** One plan makes all the layers, since a generation that begins on an idle model waits for it. */
  readonly #grown = jit((old: readonly Tensor[], rows: number): Tensor[] =>
    Array.from({ length: this.stage.end - this.stage.first }, (_, layer) => this.#withRows(old[layer], rows)),
  );
  #reserved?: ReservedLayers;

  /** Up to `reservedBlocks`, it grows where it lies. */
  constructor(
    private readonly shape: KVShape,
    private readonly stage: Stage<unknown>,
    private readonly reservedBlocks: number,
  ) {}

  async grow(blocks: number): Promise<void> {
    const capacity = capacityFor(blocks);
    this.layers = this.#claimed(capacity) ?? (await this.#copied(capacity));
    this.capacity = capacity;
  }

  /** A reservation stays, since V8 takes each new one for as much memory, and collects all its garbage. */
  empty(): void {
    if (this.#reserved) this.#reserved.claim(0);
    else this.release();
    this.capacity = 0;
  }

  release(): void {
    for (const layer of this.#reserved?.layers ?? this.layers) layer.dispose();
    [this.layers, this.capacity, this.#reserved] = [[], 0, undefined];
  }

  #claimed(capacity: number): readonly Tensor[] | undefined {
    if (capacity > this.reservedBlocks) return undefined;
    const { first, end, device } = this.stage;
    if (this.capacity === 0)
      this.#reserved ??= ReservedLayers.reserve(
        end - first,
        this.#typeWith(rowsFor(this.reservedBlocks)),
        device,
      );
    this.#reserved?.claim(rowsFor(capacity));
    return this.#reserved?.layers;
  }

  async #copied(capacity: number): Promise<readonly Tensor[]> {
    const grown = this.#grown(this.layers, rowsFor(capacity));
    try {
      await grown[0].eval();
    } catch (error) {
      for (const layer of grown) layer.dispose();
      throw error;
    }
    this.release();
    return grown;
  }

  #typeWith(rows: number): TensorType {
    const { kvHeads, headDim } = this.shape;
    return { dtype: this.stage.activationDtype, shape: [2 * kvHeads, rows, headDim] };
  }

  #withRows(old: Tensor | undefined, rows: number): Tensor {
    const { dtype, shape } = this.#typeWith(rows);
    if (!old) return zeros(shape, { device: this.stage.device, dtype });
    return old.pad([
      [0, 0],
      [0, rows - old.shape[1]],
      [0, 0],
    ]);
  }
}
