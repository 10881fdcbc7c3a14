// Runs a batch of sequences through an encoder end to end, so that none is padded to another's length.
import { type Device, jit, scope, type Tensor, tensor } from "../index.js";
import { type Attend, attendWithin } from "../nn/attention.js";
import type { Pooling } from "../nn/pooling.js";
import { bucketOf, type EncoderSequence } from "./batching.js";

export interface EncoderShape {
  /** The rows of the table of token types, if there is one. */
  readonly tokenTypes?: number;
  /** RoBERTa numbers its tokens from after this id, which also stands for the position of a padding token. */
  readonly paddingId?: number;
}

/** Sequences laid end to end. Each tensor has one i32 for each token. */
type Batch = {
  readonly ids: Tensor;
  readonly positions: Tensor;
  readonly types: Tensor;
  /** Where the token's own sequence starts and ends. */
  readonly keyStart: Tensor;
  readonly keyEnd: Tensor;
};

export interface EncoderInput extends Batch {
  /** Attention of each token to its own sequence. */
  readonly attend: Attend;
}

/** Gives the last layer's state for each token. */
export type Encoder = (input: EncoderInput) => Tensor;

/**
 * A card's matrix unit rounds this many products together. Each sequence starts such a group, so that its result does
 * not depend on those before it.
 */
const KEYS_ROUNDED_TOGETHER = 8;

/** An encoder and its pooling, planned once for each size of batch. */
export class EncoderRunner {
  readonly #encode: (batch: Batch) => Tensor;
  readonly #pool: Pooling;

  constructor(
    private readonly shape: EncoderShape,
    private readonly device: Device,
    encode: Encoder,
    pool: Pooling,
  ) {
    // Apart, since only the pooling's plan depends on the number of sequences.
    this.#encode = jit((batch) => encode({ ...batch, attend: attendWithin(batch) }));
    this.#pool = jit(pool);
  }

  /** One pooled row for each sequence. */
  async run(sequences: readonly EncoderSequence[]): Promise<Float32Array[]> {
    const pooled = this.pooled(sequences);
    const width = pooled.shape[1];
    const rows = (await pooled.take()) as Float32Array;
    return sequences.map((_, row) => rows.slice(row * width, (row + 1) * width));
  }

  /** The same as one tensor, which is not yet computed and may have further rows. */
  pooled(sequences: readonly EncoderSequence[]): Tensor {
    return scope(() => {
      const { batch, starts, ends } = this.#batchOf(sequences);
      return this.#pool(this.#encode(batch), starts, ends);
    });
  }

  /** The tokens that fill the gaps and the bucket attend to nothing, and nothing attends to them. */
  #batchOf(sequences: readonly EncoderSequence[]): { batch: Batch; starts: Tensor; ends: Tensor } {
    const grain = this.device.name === "cpu" ? 1 : KEYS_ROUNDED_TOGETHER;
    const aligned = (tokens: number): number => Math.ceil(tokens / grain) * grain;
    const size = bucketOf(sequences.reduce((total, { ids }) => total + aligned(ids.length), 0));
    const [ids, positions, types, keyStart, keyEnd] = Array.from({ length: 5 }, () => new Int32Array(size));
    const starts = new Int32Array(bucketOf(sequences.length));
    const ends = starts.map(() => 1);
    const { tokenTypes = 0 } = this.shape;
    let start = 0;
    for (const [index, sequence] of sequences.entries()) {
      const end = start + sequence.ids.length;
      ids.set(sequence.ids, start);
      positions.set(positionsOf(sequence.ids, this.shape), start);
      if (sequence.types && tokenTypes > 1) types.set(sequence.types, start);
      keyStart.fill(start, start, end);
      keyEnd.fill(end, start, end);
      [starts[index], ends[index], start] = [start, end, aligned(end)];
    }
    const put = (values: Int32Array): Tensor => tensor(values, { device: this.device });
    return {
      batch: {
        ids: put(ids),
        positions: put(positions),
        types: put(types),
        keyStart: put(keyStart),
        keyEnd: put(keyEnd),
      },
      starts: put(starts),
      ends: put(ends),
    };
  }
}

function positionsOf(ids: readonly number[], { paddingId = -1 }: EncoderShape): number[] {
  let position = paddingId;
  return ids.map((id) => (id === paddingId ? paddingId : ++position));
}
