// A tokenizer of Hugging Face's `tokenizers` library, set up as a model's files say.
import { inflateRawSync } from "node:zlib";
import { BPE, Tokenizer } from "tokenizers";
import { type Blueprint, faultIn } from "./blueprint.js";
import { ChatFormat } from "./chat-format.js";
import { ControlTokens } from "./control-tokens.js";
import { Decoding } from "./decoding.js";
import type { AddedToken } from "./settings.js";

/** A place in a finished sequence: a special token, or the tokens of the first or second text. */
export type Slot = { readonly type: number } & ({ readonly id: number } | { readonly text: number });

export interface Facts {
  /** For one text, and in an encoder for a pair. */
  readonly layouts: readonly (readonly Slot[])[];
  /** By the ids that the library gave them. */
  readonly added: ReadonlyMap<number, AddedToken>;
  readonly endIds: readonly number[];
}

/** For each token: its id, its ends as indices into the string, and the number of its word. */
export type Located = Readonly<Record<"ids" | "starts" | "ends" | "words", Uint32Array>>;

export class Pipeline {
  readonly controls: ControlTokens;
  readonly chat: ChatFormat;
  readonly decoding: Decoding;
  readonly #tokenizer: Tokenizer;
  readonly #added: ReadonlyMap<number, AddedToken>;

  private constructor(blueprint: Blueprint) {
    const { id, chatTemplate = "", namedTokens, addedTokens, pieces, decoder } = blueprint;
    this.controls = new ControlTokens(blueprint.controls, blueprint.secret);
    this.chat = new ChatFormat(id, chatTemplate, namedTokens, this.controls);
    this.#tokenizer = Tokenizer.fromString(inflateRawSync(blueprint.definition).toString());
    this.#added = new Map(
      addedTokens.flatMap((token) => this.#idsOf(token.content).map((id) => [id, token])),
    );
    this.decoding = new Decoding({ pieces, decoder }, this.#added);
  }

  static async open(blueprint: Blueprint): Promise<[Pipeline, Facts]> {
    try {
      const pipeline = new Pipeline(blueprint);
      return [pipeline, await pipeline.#findFacts(blueprint)];
    } catch (cause) {
      throw faultIn(blueprint.id, cause);
    }
  }

  /** The text's own tokens, with no special ones added. */
  async encode(text: string): Promise<Uint32Array> {
    return Uint32Array.from((await this.#tokenizer.encode(text, null, { addSpecialTokens: false })).getIds());
  }

  /** The same, with where each lies in the text. */
  async locate(text: string): Promise<Located> {
    const encoding = await this.#tokenizer.encode(text, null, { addSpecialTokens: false });
    // The library counts code points, and JavaScript counts some of them twice.
    const places = [0];
    for (const character of text) places.push(places[places.length - 1] + character.length);
    const offsets = encoding.getOffsets();
    return {
      ids: Uint32Array.from(encoding.getIds()),
      starts: Uint32Array.from(offsets, ([start]) => places[start]),
      ends: Uint32Array.from(offsets, ([, end]) => places[end]),
      words: Uint32Array.from(encoding.getWordIds() as number[]),
    };
  }

  /** The garbage collector does not see the vocabulary's size, and would take its time. */
  close(): void {
    this.#tokenizer.setModel(BPE.empty());
  }

  #idsOf(name: string): number[] {
    const id = this.#tokenizer.tokenToId(this.controls.aliasOf(name));
    return id === null ? [] : [id];
  }

  async #findFacts({ vocabSize, chatTemplate, endTokens = [] }: Blueprint): Promise<Facts> {
    // A vocabulary that lacks its unknown token fails only at a character that it does not know.
    await this.encode("\u{13000}");
    const layouts = [await this.#layoutOf("a")];
    if (chatTemplate === undefined) layouts.push(await this.#layoutOf("a", "a"));
    const stray = layouts.flat().find((slot) => "id" in slot && slot.id >= vocabSize);
    if (stray) throw new Error("its post-processor adds a token that is not in the vocabulary");
    return { layouts, added: this.#added, endIds: endTokens.flatMap((name) => this.#idsOf(name)) };
  }

  /** Shows where the post-processor puts its texts, so that any can be cut and joined without it. */
  async #layoutOf(first: string, second?: string): Promise<Slot[]> {
    const encoding = await this.#tokenizer.encode(first, second);
    const [ids, types, texts] = [encoding.getIds(), encoding.getTypeIds(), encoding.getSequenceIds()];
    const isAdded = encoding.getSpecialTokensMask();
    const slots = ids.flatMap((id, index): Slot[] => {
      const [type, text] = [types[index], texts[index] ?? 0];
      if (isAdded[index]) return [{ type, id }];
      return index > 0 && !isAdded[index - 1] && texts[index - 1] === texts[index] ? [] : [{ type, text }];
    });
    if (slots.some((slot) => "text" in slot)) return slots;
    throw new Error(`it gives no token for "${first}"`);
  }
}
