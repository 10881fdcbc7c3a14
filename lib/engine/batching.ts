// How an encoder's sequences are gathered into batches, and what sizes those come in.

/** Bounds a batch's memory, and how long other work waits for the device. A longer sequence has a batch to itself. */
export const TOKENS_PER_BATCH = 2048;

const SMALLEST_BUCKET = 4;
const SMALLEST_STEP = 2;
const STEPS_PER_DOUBLING = 8;

/** One input to an encoder, with its special tokens. */
export interface EncoderSequence {
  readonly ids: readonly number[];
  /** Which of a pair's texts each token belongs to. All 0 if absent. */
  readonly types?: readonly number[];
}

/** `jit` plans once for each size, so sizes are rounded up, by at most an eighth, to fewer than it keeps plans for. */
export function bucketOf(size: number): number {
  const step = Math.max(2 ** Math.floor(Math.log2(size)) / STEPS_PER_DOUBLING, SMALLEST_STEP);
  return Math.max(Math.ceil(size / step) * step, SMALLEST_BUCKET);
}

/** Takes sequences only as it needs them, so a long list is tokenized as it runs. */
export async function* batchesOf(
  sequences: Iterable<EncoderSequence> | AsyncIterable<EncoderSequence>,
): AsyncIterable<EncoderSequence[]> {
  let batch: EncoderSequence[] = [];
  let size = 0;
  for await (const sequence of sequences) {
    if (size > 0 && size + sequence.ids.length > TOKENS_PER_BATCH) {
      yield batch;
      [batch, size] = [[], 0];
    }
    batch.push(sequence);
    size += sequence.ids.length;
  }
  if (batch.length > 0) yield batch;
}
