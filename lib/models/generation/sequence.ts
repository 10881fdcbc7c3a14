import { type Device, jit, scope, type Tensor, zeros } from "../../index.js";
import type { Decoder, DecoderSpec, LayerCache, Step } from "../networks/decoder.js";
import { integers } from "../packing.js";

/** A prompt is read in steps of at most this, between which other sequences get the device. */
export const TOKENS_PER_STEP = 256;
/** Steps and caches come in few sizes, since each pair of sizes is planned once. */
const STEP_GRAIN = 16;
const SMALLEST_CACHE = 256;

const powerOfTwoFrom = (count: number): number => 2 ** Math.ceil(Math.log2(count));

/** A decoder, planned once for all the sequences that run on it. */
export class Stepper {
  /** Gives the logits, or with `isGreedy` only the index of the largest. */
  readonly run: (step: Step, cache: readonly LayerCache[], isGreedy: boolean) => Tensor;

  constructor(
    readonly spec: DecoderSpec,
    readonly device: Device,
    decode: Decoder,
  ) {
    this.run = jit((step, cache, isGreedy) =>
      isGreedy ? decode(step, cache).argmax(-1) : decode(step, cache),
    );
  }
}

/** The tokens that a decoder has read so far, as keys and values that stay on the device. */
export class Sequence {
  #cache: readonly LayerCache[] = [];
  #capacity = 0;
  #length = 0;

  constructor(private readonly stepper: Stepper) {}

  /** Reads tokens, and gives the logits of the next. */
  async logitsAfter(ids: readonly number[]): Promise<Float32Array> {
    return (await this.#append(ids, false).take()) as Float32Array;
  }

  /** Reads tokens, and gives the likeliest next one. */
  async likeliestAfter(ids: readonly number[]): Promise<number> {
    return Number((await this.#append(ids, true).take())[0]);
  }

  /** Makes room for this many tokens in all. The cache doubles, so its rows are seldom copied. */
  reserve(length: number): void {
    if (length <= this.#capacity) return;
    const { spec, device } = this.stepper;
    const capacity = Math.max(powerOfTwoFrom(length), SMALLEST_CACHE);
    const padding = [
      [0, 0],
      [0, capacity - this.#capacity],
      [0, 0],
    ] as const;
    const grown = (old?: Tensor): Tensor =>
      old?.pad(padding) ?? zeros([spec.keyHeads, capacity, spec.depth], { device });
    const cache = Array.from({ length: spec.layers }, (_, layer): LayerCache => {
      const [keys, values] = this.#cache[layer] ?? [];
      return [grown(keys), grown(values)];
    });
    this.dispose();
    this.#cache = cache;
    this.#capacity = capacity;
  }

  dispose(): void {
    for (const tensor of this.#cache.flat()) tensor.dispose();
  }

  /** A step is filled up with its last token at that token's position, which stores the same row again. */
  #append(ids: readonly number[], isGreedy: boolean): Tensor {
    const { device, run } = this.stepper;
    const size = Math.min(powerOfTwoFrom(ids.length), Math.ceil(ids.length / STEP_GRAIN) * STEP_GRAIN);
    const offsets = Array.from({ length: size }, (_, row) => Math.min(row, ids.length - 1));
    const column = (valueAt: (offset: number) => number): Tensor => integers(offsets.map(valueAt), device);
    const start = this.#length;
    this.#length += ids.length;
    this.reserve(this.#length);
    return scope(() => {
      const step = {
        ids: column((offset) => ids[offset]),
        positions: column((offset) => start + offset),
        keyEnd: column((offset) => start + offset + 1),
      };
      return run(step, this.#cache, isGreedy);
    });
  }
}
