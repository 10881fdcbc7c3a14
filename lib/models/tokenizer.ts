import type { EncoderSequence } from "../engine/batching.js";
import type { ModelFiles } from "../hub/model-files.js";
import { expected } from "../support/errors.js";
import type { Purpose } from "./tokenizing/blueprint.js";
import { Connection } from "./tokenizing/connection.js";
import type { Decoding } from "./tokenizing/decoding.js";
import type { Facts, Located } from "./tokenizing/pipeline.js";
import type { Spelling } from "./tokenizing/service.js";
import type { Settings } from "./tokenizing/settings.js";
import { wordPieceDefinition } from "./tokenizing/word-pieces.js";

/** One input to an encoder, cut to fit. */
export interface Tokens extends EncoderSequence {
  /** How many tokens there were before any were cut. */
  readonly fullLength: number;
}

/** The end of a text that is cut off. */
export type Side = "left" | "right";

type Batch = { readonly prefix: string; readonly texts: string[]; characters: number };

/** In characters. The `tokenizers` library needs up to a kilobyte for each. */
export const LONGEST_TEXT: number = 2 ** 22;
const TYPES = "token_type_ids";
/** What is tokenized at once, unless one text is longer. */
const BATCH = { texts: 256, characters: 2 ** 14 };

/** A model's tokenizer. It finds a text's tokens off the event loop, and cuts and joins them here. */
export class Tokenizer {
  /** The limit that tokenizer_config.json gives, if it gives one. */
  readonly maxLength: number;
  /** The names of the special tokens, by id. */
  readonly specialTokens: ReadonlyMap<number, string>;
  /** The end tokens that the tokenizer's files name. */
  readonly endIds: readonly number[];
  readonly #layouts: Facts["layouts"];
  readonly #side: Side;
  #spelling?: Promise<Spelling>;

  private constructor(
    private readonly connection: Connection,
    private readonly decoding: Decoding,
    private readonly config: Settings["config"],
    facts: Facts,
    readonly vocabSize: number,
  ) {
    this.maxLength = config.has("model_max_length")
      ? Math.ceil(config.positive("model_max_length"))
      : Infinity;
    const specials = [...facts.added].filter(([, { special }]) => special);
    this.specialTokens = new Map(specials.map(([id, { content }]) => [id, content]));
    this.endIds = facts.endIds;
    const hasTypes = config.strings("model_input_names", [TYPES]).includes(TYPES);
    this.#layouts = hasTypes
      ? facts.layouts
      : facts.layouts.map((slots) => slots.map((slot) => ({ ...slot, type: 0 })));
    this.#side = config.choice("truncation_side", ["left", "right"], connection.blueprint.side);
  }

  static async open(files: ModelFiles, settings: Settings, purpose: Purpose): Promise<Tokenizer> {
    const json = (await files.bytes("tokenizer.json")) ?? (await fromVocabulary(files, settings));
    if (json === undefined) throw files.missing("tokenizer.json");
    const [connection, facts] = await Connection.open({ ...purpose, id: files.id, json, settings });
    const decoding = new (await import("./tokenizing/decoding.js")).Decoding(
      connection.blueprint,
      facts.added,
    );
    return new Tokenizer(connection, decoding, settings.config, facts, purpose.vocabSize);
  }

  /** Refuses a limit that leaves no room beside the special tokens. */
  checkLength(maxLength: number): number {
    const least = this.#layouts[1].length;
    if (maxLength >= least) return maxLength;
    throw expected(this.config.where, `a maximum length of at least ${least}`, maxLength, "INVALID_FILE");
  }

  /**
   * Each text's own tokens, a batch at a time, with no special ones added. A control token's name in a text is text,
   * but in the prefix, which goes before each, it is that token.
   */
  async *encodeEach(
    texts: readonly string[],
    prefix = "",
    signal?: AbortSignal,
  ): AsyncGenerator<Uint32Array> {
    for (const text of texts) checkSize(prefix.length + text.length);
    for (const { characters, ...batch } of batchesOf(texts, prefix))
      yield* await this.connection.call("encodeTexts", batch, characters, signal);
  }

  async encode(text: string, prefix = "", signal?: AbortSignal): Promise<Uint32Array> {
    return (await this.encodeEach([text], prefix, signal).next()).value;
  }

  /** The same, with where each token lies in the prefix and the text. */
  async locate(text: string, prefix = "", signal?: AbortSignal): Promise<Located> {
    checkSize(prefix.length + text.length);
    return this.connection.call("locate", { prefix, text }, text.length, signal);
  }

  /** Where the last text's own tokens begin, among what `join` gives. */
  placeOfLast(texts: readonly Uint32Array[]): number {
    const slot = this.#layouts[texts.length - 1].findLastIndex((each) => "text" in each);
    return concatenate(this.#partsOf(texts).slice(0, slot)).length;
  }

  /** A `Chat`, as JSON, through the chat template. */
  async encodeChat(json: string, signal?: AbortSignal): Promise<number[]> {
    checkSize(json.length);
    return concatenate([await this.connection.call("encodeChat", { json }, json.length, signal)]);
  }

  /** For a few ids, at once. It leaves out special tokens, and ids that the model has but the tokenizer lacks. */
  decode(ids: readonly number[]): string {
    return this.decoding.decode(ids);
  }

  /** The same for any number, off the event loop. */
  decodeEach(sequences: readonly (readonly number[])[], keepsSpecial: boolean): Promise<string[]> {
    return this.connection.call("decode", { sequences, keepsSpecial });
  }

  /** Worked out once, when it is first needed. */
  spelling(): Promise<Spelling> {
    this.#spelling ??= this.connection.call("spelling", { size: this.vocabSize }).catch((error) => {
      this.#spelling = undefined;
      throw error;
    });
    return this.#spelling;
  }

  /** The reverse of `join` for one text. Undefined if the ids lack the special tokens. */
  unjoin(ids: Uint32Array): Uint32Array | undefined {
    const [layout] = this.#layouts;
    const start = layout.findIndex((slot) => "text" in slot);
    const text = ids.subarray(start, Math.max(start, ids.length - (layout.length - 1 - start)));
    return this.join([text]).join() === ids.join() ? text : undefined;
  }

  /** The ids of one text or a pair, whole, with the special tokens around them. */
  join(texts: readonly Uint32Array[]): number[] {
    return concatenate(this.#partsOf(texts));
  }

  /** The same, cut so that it has at most `maxLength` tokens. */
  fit(texts: readonly Uint32Array[], maxLength: number, side = this.#side): Tokens {
    const layout = this.#layouts[texts.length - 1];
    const lengths = texts.map(({ length }) => length);
    const specials = layout.length - texts.length;
    const parts = this.#partsOf(
      shareOut(lengths, maxLength - specials).map((count, text) =>
        side === "right" ? texts[text].subarray(0, count) : texts[text].subarray(lengths[text] - count),
      ),
    );
    return {
      ids: concatenate(parts),
      types: concatenate(parts.map((ids, slot) => ids.map(() => layout[slot].type))),
      fullLength: lengths.reduce((total, length) => total + length, specials),
    };
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  #partsOf(texts: readonly Uint32Array[]): Uint32Array[] {
    return this.#layouts[texts.length - 1].map((slot) =>
      "id" in slot ? Uint32Array.of(slot.id) : texts[slot.text],
    );
  }
}

async function fromVocabulary(files: ModelFiles, settings: Settings): Promise<Uint8Array | undefined> {
  const vocabulary = settings.className === "Bert" ? await files.text("vocab.txt") : undefined;
  if (vocabulary === undefined) return undefined;
  return Buffer.from(wordPieceDefinition(`${files.id}/vocab.txt`, vocabulary, settings));
}

function checkSize(characters: number): void {
  if (characters > LONGEST_TEXT)
    throw expected("tokenize", `a text of at most ${LONGEST_TEXT} characters`, characters, "OUT_OF_RANGE");
}

function* batchesOf(texts: readonly string[], prefix: string): Iterable<Batch> {
  let batch: Batch = { prefix, texts: [], characters: 0 };
  for (const text of texts) {
    batch.characters += prefix.length + text.length;
    if (batch.texts.push(text) < BATCH.texts && batch.characters < BATCH.characters) continue;
    yield batch;
    batch = { prefix, texts: [], characters: 0 };
  }
  if (batch.texts.length > 0) yield batch;
}

/** Many times faster than `flat` or a spread, which matters for a million ids. */
function concatenate(parts: readonly Uint32Array[]): number[] {
  const all = new Array<number>(parts.reduce((total, { length }) => total + length, 0));
  let end = 0;
  for (const part of parts) for (let index = 0; index < part.length; index++) all[end++] = part[index];
  return all;
}

/** How many tokens each text keeps. The longer of a pair gives way first, as in transformers. */
function shareOut([first, second]: readonly number[], room: number): number[] {
  if (second === undefined) return [Math.min(first, room)];
  const shorter = Math.min(first, second, Math.floor(room / 2));
  const longer = Math.min(Math.max(first, second), room - shorter);
  return first > second ? [longer, shorter] : [shorter, longer];
}
