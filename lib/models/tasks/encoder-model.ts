// What embedders and rerankers share.

import { batchesOf } from "../../engine/batching.js";
import type { EncoderRunner } from "../../engine/encoder-runner.js";
import { sharingOf } from "../../engine/sharing.js";
import type { Config } from "../../hub/config.js";
import type { ModelFiles } from "../../hub/model-files.js";
import { A_BOOLEAN, A_FUNCTION, A_SIGNAL, checkOptions } from "../../support/arguments.js";
import { expected, TenstileError } from "../../support/errors.js";
import type { Loaded } from "../checkpoint.js";
import type { EncoderSpec } from "../family.js";
import { type Side, Tokenizer, type Tokens } from "../tokenizer.js";
import { readSettings } from "../tokenizing/settings.js";
import { LoadedModel, type Opened } from "./model.js";
import type { Preparation } from "./recipe.js";

/** A text that was cut to fit the model. */
export interface Truncation {
  /** The text's index among those that were given. */
  readonly index: number;
  /** How many tokens there were before the cut. */
  readonly tokens: number;
}

export interface InputOptions {
  /** The end to cut, where it is not to be the model's own. */
  readonly side?: Side;
  readonly signal?: AbortSignal;
}

/** The options of `embed` and `rank`. */
export interface RunOptions {
  /** By default a text of over `maxLength` tokens is cut. With false, it rejects the call with `OUT_OF_RANGE`. */
  readonly truncate?: boolean;
  /** Called for each text that is cut. */
  readonly onTruncate?: (truncation: Truncation) => void;
  /** Stops the work between batches, and rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

const CHECKS = { truncate: A_BOOLEAN, onTruncate: A_FUNCTION, signal: A_SIGNAL };

export async function openTokenizer(
  files: ModelFiles,
  config: Config,
  spec: EncoderSpec,
  { lowersCase, maxLength }: Preparation,
): Promise<{ tokenizer: Tokenizer; maxLength: number }> {
  const { vocabSize, paddingId } = spec;
  const settings = await readSettings(files, config, spec.tokenizerClass);
  const tokenizer = await Tokenizer.open(files, settings, { vocabSize, paddingId, lowersCase });
  const longest = Math.min(maxLength ?? tokenizer.maxLength, spec.maxLength);
  return { tokenizer, maxLength: tokenizer.checkLength(longest) };
}

export abstract class EncoderModel extends LoadedModel {
  readonly #runner: EncoderRunner;

  /** @internal */
  constructor({ network, tensors }: Loaded<EncoderRunner>, opened: Opened<string, unknown>) {
    super(tensors, opened);
    this.#runner = network;
  }

  /** @internal */
  protected async encodeTexts(
    where: string,
    texts: readonly string[],
    inputsOf: (texts: readonly string[], options: InputOptions) => AsyncIterable<Tokens>,
    options: RunOptions,
  ): Promise<Float32Array[]> {
    const { signal, ...onCuts } = checkOptions(where, options, CHECKS);
    if (!Array.isArray(texts)) throw expected(where, "an array of strings", texts);
    const stray = texts.findIndex((text) => typeof text !== "string");
    if (stray >= 0) throw expected(where, `a string at index ${stray}`, texts[stray]);
    this.checkOpen(where);
    return this.encode(where, reportingCuts(where, inputsOf([...texts], { signal }), onCuts), signal);
  }

  /** @internal */
  protected async encode(
    where: string,
    sequences: Iterable<Tokens> | AsyncIterable<Tokens>,
    signal?: AbortSignal,
  ): Promise<Float32Array[]> {
    const rows: Float32Array[] = [];
    for await (const batch of batchesOf(sequences)) {
      this.checkOpen(where);
      signal?.throwIfAborted();
      const misfit = batch.find(({ ids }) => ids.length === 0 || ids.length > this.maxLength);
      if (misfit) throw expected(where, `1 to ${this.maxLength} tokens`, misfit.ids.length, "OUT_OF_RANGE");
      rows.push(...(await sharingOf(this.device).batch(() => this.#runner.run(batch))));
    }
    signal?.throwIfAborted();
    return rows;
  }
}

async function* reportingCuts(
  where: string,
  inputs: AsyncIterable<Tokens>,
  { truncate = true, onTruncate }: RunOptions,
): AsyncIterable<Tokens> {
  let index = 0;
  for await (const input of inputs) {
    const { ids, fullLength: tokens } = input;
    if (tokens > ids.length) {
      const problem = `the text at index ${index} makes ${tokens} tokens, and this model takes ${ids.length}`;
      if (!truncate) throw new TenstileError("OUT_OF_RANGE", `${where}: ${problem}`);
      onTruncate?.({ index, tokens });
    }
    yield input;
    index++;
  }
}
