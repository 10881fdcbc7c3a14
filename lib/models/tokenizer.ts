import type { Tokenizer as Pipeline } from "@huggingface/tokenizers";
import { expected, messageOf, TenstileError } from "../errors.js";
import type { Config } from "./files/config.js";
import type { ModelFiles } from "./files/model-files.js";
import { repairedPipeline } from "./tokenizer-repairs.js";

/** One input to an encoder, with its special tokens. */
export interface Tokens {
  readonly ids: readonly number[];
  /** Which of a pair's texts each token belongs to. All 0 if absent. */
  readonly types?: readonly number[];
  /** How many tokens there were before any were cut. */
  readonly fullLength: number;
}

/** The end of a text that is cut off. */
export type Side = "left" | "right";

/** A place in a finished sequence: a special token, or the tokens of the first or second text. */
type Slot = { readonly type: number } & ({ readonly id: number } | { readonly text: number });

/** Stand for the texts while the post-processor shows where it puts them. No vocabulary has a lone surrogate. */
const STAND_INS = ["\ud800", "\ud801"];

/** A model's tokenizer.json, with the truncation that the package leaves out. */
export class Tokenizer {
  /** The limit that tokenizer_config.json gives, if it gives one. */
  readonly maxLength: number;
  /** For one text and for a pair. */
  readonly #layouts: readonly (readonly Slot[])[];

  private constructor(
    private readonly pipeline: Pipeline,
    /** tokenizer_config.json. */
    readonly settings: Config,
  ) {
    this.maxLength = settings.has("model_max_length")
      ? Math.ceil(settings.positive("model_max_length"))
      : Infinity;
    this.#layouts = [this.#layoutOf(1), this.#layoutOf(2)];
  }

  /** `vocabulary` is the number of ids that the model has weights for. */
  static async read(files: ModelFiles, vocabulary: number): Promise<Tokenizer> {
    const definition = await files.config("tokenizer.json");
    const settings = await files.optionalConfig("tokenizer_config.json");
    try {
      const pipeline = repairedPipeline(definition.values, settings.values);
      const size = pipeline.model?.vocab.length ?? 0;
      if (size > vocabulary)
        throw new Error(`it has ${size} tokens, and config.json a vocab_size of ${vocabulary}`);
      return new Tokenizer(pipeline, settings);
    } catch (cause) {
      if (cause instanceof TenstileError) throw cause;
      throw new TenstileError("INVALID_FILE", `${definition.where}: ${messageOf(cause)}`, { cause });
    }
  }

  /** Refuses a limit that leaves no room beside the special tokens. */
  checkLength(maxLength: number): number {
    const least = this.#layouts[1].length;
    if (maxLength >= least) return maxLength;
    throw expected(this.settings.where, `a maximum length of at least ${least}`, maxLength, "INVALID_FILE");
  }

  /** The text's own tokens, with no special ones added. */
  encode(text: string): number[] {
    return this.pipeline.encode(text.toWellFormed(), { add_special_tokens: false }).ids;
  }

  /** Leaves out special tokens, and ids that the model has but the tokenizer lacks. */
  decode(ids: readonly number[]): string {
    const known = ids.filter((id) => this.pipeline.id_to_token(id) !== undefined);
    if (known.length === 0) return "";
    return this.pipeline.decode(known, { skip_special_tokens: true, clean_up_tokenization_spaces: false });
  }

  /** One text or a pair, cut so that it has at most `maxLength` tokens once the special ones are added. */
  fit(texts: readonly string[], maxLength: number, side: Side = "right"): Tokens {
    const layout = this.#layouts[texts.length - 1];
    const whole = texts.map((text) => this.encode(text));
    const lengths = whole.map(({ length }) => length);
    const specials = layout.length - texts.length;
    const kept = shareOut(lengths, maxLength - specials).map((count, text) =>
      side === "right" ? whole[text].slice(0, count) : whole[text].slice(lengths[text] - count),
    );
    const parts = layout.map((slot) => ("id" in slot ? [slot.id] : kept[slot.text]));
    return {
      ids: parts.flat(),
      types: parts.flatMap((ids, slot) => ids.map(() => layout[slot].type)),
      fullLength: lengths.reduce((total, length) => total + length, specials),
    };
  }

  #layoutOf(texts: number): Slot[] {
    const standIns = STAND_INS.slice(0, texts);
    const [first, second = null] = standIns.map((standIn) => [standIn]);
    const processed = this.pipeline.post_processor?.post_process(first, second, true);
    const tokens = processed ? [...processed.tokens, ...(processed.tokens_pair ?? [])] : standIns;
    return tokens.map((token, index) => {
      const type = processed?.token_type_ids?.[index] ?? 0;
      if (standIns.includes(token)) return { type, text: standIns.indexOf(token) };
      const id = this.pipeline.token_to_id(token);
      if (id === undefined) throw new Error(`the special token ${token} is not in its vocabulary`);
      return { type, id };
    });
  }
}

/** How many tokens each text keeps. The longer of a pair gives way first, as in transformers. */
function shareOut([first, second]: readonly number[], room: number): number[] {
  if (second === undefined) return [Math.min(first, room)];
  const shorter = Math.min(first, second, Math.floor(room / 2));
  const longer = Math.min(Math.max(first, second), room - shorter);
  return first > second ? [longer, shorter] : [shorter, longer];
}
