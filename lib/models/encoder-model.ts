// What embedders and rerankers share.
import { A_BOOLEAN, checkOptions } from "../arguments.js";
import { expected, TenstileError } from "../errors.js";
import type { Loaded } from "./files/checkpoint.js";
import type { Config } from "./files/config.js";
import type { ModelFiles } from "./files/model-files.js";
import type { Preparation } from "./files/recipe.js";
import { A_FUNCTION, A_SIGNAL, LoadedModel, type Opened } from "./model.js";
import { type EncoderSpec, longestInput } from "./networks/encoder-families.js";
import { type PackedEncoder, passesOf } from "./packing.js";
import { sharingOf } from "./sharing.js";
import { type Side, Tokenizer, type Tokens } from "./tokenizer.js";
import { readSettings } from "./tokenizing/settings.js";

export interface Truncation {
  /** Into the texts that were given. */
  readonly index: number;
  /** How many tokens there were before the cut. */
  readonly tokens: number;
}

export interface InputOptions {
  /** The end to cut, where it is not to be the model's own. */
  readonly side?: Side;
  readonly signal?: AbortSignal;
}

export interface RunOptions {
  /** With false, a text that does not fit in `maxLength` tokens is refused, where by default it is cut. */
  readonly truncate?: boolean;
  /** Called for each text that is cut. */
  readonly onTruncate?: (truncation: Truncation) => void;
  /** Stops the work between passes, and rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

const CHECKS = { truncate: A_BOOLEAN, onTruncate: A_FUNCTION, signal: A_SIGNAL };

export async function openTokenizer(
  files: ModelFiles,
  config: Config,
  spec: EncoderSpec,
  { lowersCase, maxLength }: Preparation,
): Promise<{ tokenizer: Tokenizer; maxLength: number }> {
  const { vocabulary, paddingId } = spec;
  const settings = await readSettings(files, config);
  const tokenizer = await Tokenizer.open(files, settings, { vocabulary, paddingId, lowersCase });
  const longest = Math.min(maxLength ?? tokenizer.maxLength, longestInput(spec));
  return { tokenizer, maxLength: tokenizer.checkLength(longest) };
}

export function checkText(where: string, name: string, text: string): string {
  if (typeof text !== "string") throw expected(where, `the ${name} as a string`, text);
  return text;
}

export abstract class EncoderModel extends LoadedModel {
  readonly #encoder: PackedEncoder;

  /** @internal */
  constructor({ network, tensors }: Loaded<PackedEncoder>, opened: Opened<string, unknown>) {
    super(tensors, opened);
    this.#encoder = network;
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
    for await (const pass of passesOf(sequences)) {
      this.checkOpen(where);
      signal?.throwIfAborted();
      const misfit = pass.find(({ ids }) => ids.length === 0 || ids.length > this.maxLength);
      if (misfit) throw expected(where, `1 to ${this.maxLength} tokens`, misfit.ids.length, "OUT_OF_RANGE");
      rows.push(...(await sharingOf(this.device).pass(() => this.#encoder.run(pass))));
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
