import { type Decoder, Tokenizer } from "tokenizers";
import type { Blueprint } from "./blueprint.js";
import type { AddedToken } from "./settings.js";
import { spellingOf, type Vocabulary, vocabularyOf } from "./vocabulary.js";

/** From ids to text. It needs none of the library's large tables, so any thread can have one. */
export class Decoding {
  readonly #decoder: Decoder | null;

  constructor(
    private readonly blueprint: Pick<Blueprint, "pieces" | "decoder">,
    private readonly added: ReadonlyMap<number, AddedToken>,
  ) {
    const definition = { decoder: blueprint.decoder, model: { type: "BPE", vocab: {}, merges: [] } };
    this.#decoder = Tokenizer.fromString(JSON.stringify(definition)).getDecoder();
  }

  /** Leaves out the ids that the model has but the tokenizer lacks. */
  decode(ids: readonly number[], keepsSpecial = false): string {
    const tokens = ids.flatMap((id) => {
      const added = this.added.get(id);
      return added?.special && !keepsSpecial ? [] : (added?.content ?? (this.#pieceOf(id) || []));
    });
    return this.#decoder?.decode(tokens) ?? tokens.join(" ");
  }

  /** Of the special tokens, only those that `written` holds are text. */
  vocabulary(size: number, written: string): Vocabulary {
    const spell = spellingOf(this.blueprint.decoder);
    const tokens = Array.from({ length: size }, (_, id) => {
      const added = this.added.get(id);
      if (!added) return spell(this.#pieceOf(id));
      return Buffer.from(!added.special || written.includes(added.content) ? added.content : "");
    });
    return vocabularyOf(tokens);
  }

  #pieceOf(id: number): string {
    const { text, ends } = this.blueprint.pieces;
    return id in ends ? text.slice(ends[id - 1], ends[id]) : "";
  }
}
