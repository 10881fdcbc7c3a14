// What embedders and rerankers share.
import { checkOptions } from "../arguments.js";
import { expected } from "../errors.js";
import type { Loaded } from "./files/checkpoint.js";
import { A_SIGNAL, LoadedModel } from "./model.js";
import { type PackedEncoder, passesOf } from "./packing.js";
import type { Tokens } from "./tokenizer.js";

export interface RunOptions {
  /** Stops the work between passes, and rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

export abstract class EncoderModel extends LoadedModel {
  readonly #encoder: PackedEncoder;

  /** @internal */
  constructor({ network, tensors }: Loaded<PackedEncoder>, maxLength: number) {
    super(tensors, maxLength);
    this.#encoder = network;
  }

  /** @internal */
  protected async encodeTexts(
    where: string,
    texts: readonly string[],
    tokenize: (text: string) => Tokens,
    options: RunOptions,
  ): Promise<Float32Array[]> {
    const { signal } = checkOptions(where, options, { signal: A_SIGNAL });
    if (!Array.isArray(texts)) throw expected(where, "an array of strings", texts);
    const stray = texts.findIndex((text) => typeof text !== "string");
    if (stray >= 0) throw expected(where, `a string at index ${stray}`, texts[stray]);
    return this.encode(where, lazily([...texts], tokenize), signal);
  }

  /** @internal */
  protected async encode(
    where: string,
    sequences: Iterable<Tokens>,
    signal?: AbortSignal,
  ): Promise<Float32Array[]> {
    const rows: Float32Array[] = [];
    for (const pass of passesOf(sequences)) {
      this.checkOpen(where);
      signal?.throwIfAborted();
      const misfit = pass.find(({ ids }) => ids.length === 0 || ids.length > this.maxLength);
      if (misfit) throw expected(where, `1 to ${this.maxLength} tokens`, misfit.ids.length, "OUT_OF_RANGE");
      rows.push(...(await this.#encoder.run(pass)));
    }
    signal?.throwIfAborted();
    return rows;
  }
}

function* lazily<From, To>(items: readonly From[], change: (item: From) => To): Iterable<To> {
  for (const item of items) yield change(item);
}
