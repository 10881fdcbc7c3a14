// What the tasks of encoders share.
import { batchesOf, type EncoderSequence } from "../../engine/batching.js";
import { EncoderRunner, type Head, type HeadedEncoder } from "../../engine/encoder-runner.js";
import type { Config } from "../../hub/config.js";
import type { ModelFiles } from "../../hub/model-files.js";
import type { Weights } from "../../nn/weights.js";
import { A_BOOLEAN, A_FUNCTION, A_SIGNAL, checkString } from "../../support/arguments.js";
import { expected, TenstileError } from "../../support/errors.js";
import { Checkpoint, type Loaded } from "../checkpoint.js";
import type { EncoderSpec } from "../family.js";
import { type Side, Tokenizer, type Tokens } from "../tokenizer.js";
import { readSettings } from "../tokenizing/settings.js";
import { LoadedModel, type Opened, type Opening } from "./model.js";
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
  readonly promptName?: string;
  readonly signal?: AbortSignal;
}

/** The options of a call on many texts. */
export interface RunOptions {
  /** By default a text of over `maxLength` tokens is cut. With false, it rejects the call with `OUT_OF_RANGE`. */
  readonly truncate?: boolean;
  /** Called for each text that is cut. */
  readonly onTruncate?: (truncation: Truncation) => void;
  /** Called after each batch, with the number of texts that are done and the number of all. */
  readonly onProgress?: (progress: { readonly done: number; readonly total: number }) => void;
  /** Stops the work between batches, and rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

export const RUN_CHECKS = {
  truncate: A_BOOLEAN,
  onTruncate: A_FUNCTION,
  onProgress: A_FUNCTION,
  signal: A_SIGNAL,
};

/** Every encoder has a head for its task, and one that gives its hidden states. */
export type HeadName = "task" | "states";

/** An encoder's files, read as far as can be without a device. */
export interface OpenedEncoder<Kind extends string, Model> extends Opened<Kind, Model> {
  readonly spec: EncoderSpec;
}

interface Task<Kind, Own> {
  readonly kind: Kind;
  readonly preparation?: Preparation;
  /** Folders with further weights. */
  readonly modules?: readonly string[];
  buildHead(weights: Weights): Head;
  /** What the task adds to the opened model. */
  describe(tokenizer: Tokenizer, maxLength: number): Own;
}

export async function openEncoder<const Kind extends string, Own, Model>(
  [files, config, spec, opening]: Sources,
  { kind, preparation, modules, buildHead, describe }: Task<Kind, Own>,
  create: (opened: OpenedEncoder<Kind, Model> & Own, loaded: Loaded<HeadedEncoder>) => Model,
): Promise<OpenedEncoder<Kind, Model> & Own> {
  const { vocabSize, paddingId } = spec;
  const settings = await readSettings(files, config, spec.tokenizerClass);
  const tokenizer = await Tokenizer.open(files, settings, {
    vocabSize,
    paddingId,
    lowersCase: preparation?.lowersCase,
  });
  const maxLength = tokenizer.checkLength(
    Math.min(preparation?.maxLength ?? tokenizer.maxLength, spec.maxLength),
  );
  const build = (weights: Weights): HeadedEncoder => ({
    ...spec.build(weights),
    heads: { task: buildHead(weights), states: { each: (x) => x.cast("f32") } },
  });
  const checkpoint = await Checkpoint.find(files, build, opening, modules);
  const opened: OpenedEncoder<Kind, Model> & Own = {
    ...describe(tokenizer, maxLength),
    ...{ kind, folder: files.folder, maxLength, tokenizer, spec },
    load: async (loading) => create(opened, await checkpoint.load(loading)),
  };
  return opened;
}

export type Sources = [files: ModelFiles, config: Config, spec: EncoderSpec, opening: Opening];

/** Gives a copy, since the call goes on after it has returned. */
export function checkTexts<Text>(where: string, texts: readonly Text[], takesPairs = false): Text[] {
  if (!Array.isArray(texts)) throw expected(where, "an array of strings", texts);
  const isText = (text: unknown): boolean => typeof text === "string";
  const isPair = (text: unknown): boolean =>
    Array.isArray(text) && text.length === 2 && [...text].every(isText);
  const stray = texts.findIndex((text) => !isText(text) && !(takesPairs && isPair(text)));
  if (stray >= 0)
    throw expected(where, `a string${takesPairs ? " or two" : ""} at index ${stray}`, texts[stray]);
  return takesPairs ? structuredClone(texts) : [...texts];
}

export function rowsIn(values: Float32Array, width: number): Float32Array[] {
  return Array.from({ length: values.length / width }, (_, row) =>
    values.subarray(row * width, (row + 1) * width),
  );
}

export abstract class EncoderModel extends LoadedModel {
  readonly #runner: EncoderRunner;

  /** @internal */
  constructor(opened: OpenedEncoder<string, unknown>, loaded: Loaded<HeadedEncoder>) {
    super(loaded, opened);
    this.#runner = new EncoderRunner(opened.spec, loaded.stages);
  }

  /** @internal */
  protected async tokenizeParts(first: string, second?: string, prompt = ""): Promise<number[]> {
    const parts = [await this.tokenizer.encode(checkString("tokenize", "text", first), prompt)];
    if (second !== undefined)
      parts.push(await this.tokenizer.encode(checkString("tokenize", "text", second)));
    return this.tokenizer.join(parts);
  }

  /** @internal `total` is the number of inputs. */
  protected encodeTexts(
    where: string,
    inputs: AsyncIterable<Tokens>,
    total: number,
    { signal, onProgress, ...onCuts }: RunOptions,
    head?: HeadName,
  ): Promise<Float32Array[]> {
    this.checkOpen(where);
    const onBatch = (done: number): void => onProgress?.({ done, total });
    return this.encode(reportingCuts(where, inputs, onCuts), { where, head, signal, onBatch });
  }

  /** @internal What a head gives for each sequence. One batch is under way for each chip. */
  async encode(
    sequences: Iterable<EncoderSequence> | AsyncIterable<EncoderSequence>,
    options: { where?: string; head?: HeadName; signal?: AbortSignal; onBatch?: (done: number) => void } = {},
  ): Promise<Float32Array[]> {
    const { where = "encode", head = "task", signal, onBatch } = options;
    const rows: Float32Array[] = [];
    const running: Promise<Float32Array[]>[] = [];
    async function finishOne(): Promise<void> {
      const done = rows.push(...(await (running.shift() as Promise<Float32Array[]>)));
      onBatch?.(done);
    }
    try {
      for await (const batch of batchesOf(sequences)) {
        this.checkOpen(where);
        signal?.throwIfAborted();
        const misfit = batch.find(({ ids }) => ids.length === 0 || ids.length > this.maxLength);
        if (misfit) throw expected(where, `1 to ${this.maxLength} tokens`, misfit.ids.length, "OUT_OF_RANGE");
        const run = this.#runner.run(batch, head);
        // It is awaited in its turn.
        run.catch(() => {});
        if (running.push(run) === this.devices.length) await finishOne();
      }
      while (running.length > 0) await finishOne();
    } finally {
      await Promise.allSettled(running);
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
