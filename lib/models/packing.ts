// Runs sequences through an encoder end to end, so that none is padded to another's length.
import { type Device, jit, scope, type Tensor, tensor } from "../index.js";
import type { Encoder, Packed } from "./networks/encoder.js";
import type { EncoderSpec } from "./networks/encoder-families.js";
import type { Pooling } from "./networks/pooling.js";
import type { Tokens } from "./tokenizer.js";

/** Bounds a pass's memory, and how long other work waits for the device. A longer sequence has a pass to itself. */
export const TOKENS_PER_PASS = 2048;

const SMALLEST_BUCKET = 4;
const SMALLEST_STEP = 2;
const STEPS_PER_DOUBLING = 8;

/** `jit` plans once for each size, so sizes are rounded up, by at most an eighth, to fewer than it keeps plans for. */
export function bucketOf(size: number): number {
  const step = Math.max(2 ** Math.floor(Math.log2(size)) / STEPS_PER_DOUBLING, SMALLEST_STEP);
  return Math.max(Math.ceil(size / step) * step, SMALLEST_BUCKET);
}

export function integers(values: ArrayLike<number>, device: Device): Tensor {
  return tensor(Int32Array.from(values), { device });
}

export class PackedEncoder {
  readonly #encode: Encoder;
  readonly #pool: Pooling;

  constructor(
    private readonly spec: EncoderSpec,
    private readonly device: Device,
    encode: Encoder,
    pool: Pooling,
  ) {
    // Apart, since only the pooling's plan depends on the number of sequences.
    this.#encode = jit(encode);
    this.#pool = jit(pool);
  }

  /** One pooled row for each sequence. */
  async run(sequences: readonly Tokens[]): Promise<Float32Array[]> {
    const pooled = scope(() => {
      const { packed, starts, ends } = this.#pack(sequences);
      return this.#pool(this.#encode(packed), starts, ends);
    });
    const width = pooled.shape[1];
    const rows = (await pooled.take()) as Float32Array;
    return sequences.map((_, row) => rows.slice(row * width, (row + 1) * width));
  }

  /** The tokens that fill up the bucket attend to nothing, and nothing attends to them. */
  #pack(sequences: readonly Tokens[]): { packed: Packed; starts: Tensor; ends: Tensor } {
    const size = bucketOf(sequences.reduce((total, { ids }) => total + ids.length, 0));
    const [ids, positions, types, keyStart, keyEnd] = Array.from({ length: 5 }, () => new Int32Array(size));
    const starts = new Int32Array(bucketOf(sequences.length));
    const ends = starts.map(() => 1);
    let start = 0;
    for (const [index, sequence] of sequences.entries()) {
      const end = start + sequence.ids.length;
      ids.set(sequence.ids, start);
      positions.set(positionsOf(sequence.ids, this.spec), start);
      if (sequence.types && this.spec.types > 1) types.set(sequence.types, start);
      keyStart.fill(start, start, end);
      keyEnd.fill(end, start, end);
      [starts[index], ends[index], start] = [start, end, end];
    }
    const put = (values: Int32Array): Tensor => tensor(values, { device: this.device });
    return {
      packed: {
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

function positionsOf(ids: readonly number[], { paddingId = -1 }: EncoderSpec): number[] {
  let position = paddingId;
  return ids.map((id) => (id === paddingId ? paddingId : ++position));
}

/** Takes sequences only as it needs them, so a long list is tokenized as it runs. */
export async function* passesOf(
  sequences: Iterable<Tokens> | AsyncIterable<Tokens>,
): AsyncIterable<Tokens[]> {
  let pass: Tokens[] = [];
  let size = 0;
  for await (const sequence of sequences) {
    if (size > 0 && size + sequence.ids.length > TOKENS_PER_PASS) {
      yield pass;
      [pass, size] = [[], 0];
    }
    pass.push(sequence);
    size += sequence.ids.length;
  }
  if (pass.length > 0) yield pass;
}
