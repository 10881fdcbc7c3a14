// What the small files beside tokenizer.json say, as transformers reads them.

import { Config } from "../../hub/config.js";
import type { ModelFiles } from "../../hub/model-files.js";
import { isPlainObject } from "../../support/arguments.js";

/** A token that is found in a text before the rest is split, as tokenizer.json holds it. */
export interface AddedToken {
  readonly id: number;
  readonly content: string;
  readonly special: boolean;
  readonly normalized: boolean;
  readonly single_word: boolean;
  readonly lstrip: boolean;
  readonly rstrip: boolean;
}

export interface Settings {
  /** tokenizer_config.json, with special_tokens_map.json laid over it. */
  readonly config: Config;
  /** Such as "Bert" for BertTokenizerFast. */
  readonly className: string;
  /** By their roles, such as `eos_token`. */
  readonly namedTokens: Readonly<Record<string, string>>;
  /** The special tokens that have no role. */
  readonly extraTokens: readonly string[];
  readonly addedTokens: readonly AddedToken[];
  /** The `eos_token` of tokenizer_config.json, even where another file's wins over it, and the one that wins. */
  readonly endTokens: readonly string[];
}

const BERT_TOKENS = { cls_token: "[CLS]", sep_token: "[SEP]", pad_token: "[PAD]" };
const LLAMA_TOKENS = { bos_token: "<s>", eos_token: "</s>", unk_token: "<unk>" };
const ROBERTA_TOKENS = { ...LLAMA_TOKENS, cls_token: "<s>", sep_token: "</s>", pad_token: "<pad>" };

/** What each class assumes where the files are silent. */
const DEFAULT_TOKENS = new Map<string, object>([
  ["Bert", { ...BERT_TOKENS, unk_token: "[UNK]", mask_token: "[MASK]" }],
  ["Roberta", { ...ROBERTA_TOKENS, mask_token: "<mask>" }],
  ["MPNet", { ...ROBERTA_TOKENS, unk_token: "[UNK]", mask_token: "<mask>" }],
  ["XLMRoberta", { ...ROBERTA_TOKENS, mask_token: "<mask>" }],
  ["GPT2", { bos_token: "<|endoftext|>", eos_token: "<|endoftext|>", unk_token: "<|endoftext|>" }],
  ["Llama", LLAMA_TOKENS],
]);

/** `model` is config.json, and `familyClass` stands in where no file names a class. */
export async function readSettings(files: ModelFiles, model: Config, familyClass = ""): Promise<Settings> {
  const own = await files.optionalConfig("tokenizer_config.json");
  own.requireDefaults({ auto_map: null, split_special_tokens: false });
  const className = classNameOf(own, model) || familyClass;
  // A list of the added tokens marks the newer form, beside which the older files no longer count.
  const isNewer = own.has("added_tokens_decoder");
  const map = isNewer ? undefined : await files.optionalConfig("special_tokens_map.json");
  const config = new Config(own.where, { ...DEFAULT_TOKENS.get(className), ...own.values, ...map?.values });
  const { additional_special_tokens: older, extra_special_tokens: extra } = config.values;
  return {
    config,
    className,
    namedTokens: { ...namedIn(config.values), ...(isPlainObject(extra) ? namedIn(extra) : {}) },
    extraTokens: [older, extra].filter(Array.isArray).flat().flatMap(contentOf),
    endTokens: endTokensIn(config, own),
    addedTokens: isNewer
      ? listedTokens(own.section("added_tokens_decoder"))
      : numberedTokens(await files.optionalConfig("added_tokens.json")),
  };
}

/** Each file's `eos_token`, even where another file's wins over it. */
export async function readEndTokens(files: ModelFiles, { endTokens }: Settings): Promise<string[]> {
  return [...endTokens, ...endTokensIn(await files.optionalConfig("special_tokens_map.json"))];
}

function endTokensIn(...files: Config[]): string[] {
  return files.flatMap(({ values }) => contentOf(values.eos_token));
}

export function addedToken(id: number, content: string, special: boolean): AddedToken {
  return { id, content, special, normalized: !special, single_word: false, lstrip: false, rstrip: false };
}

function classNameOf(own: Config, model: Config): string {
  const name = own.string("tokenizer_class", model.string("tokenizer_class", ""));
  return name.replace(/Tokenizer(Fast)?$/, "").replace(/^(DistilBert|Electra)$/, "Bert");
}

/** A token is a string, or an object that holds it. Anything else, such as `add_bos_token`'s flag, gives nothing. */
function contentOf(token: unknown): string[] {
  const content = isPlainObject(token) ? token.content : token;
  return typeof content === "string" && content !== "" ? [content] : [];
}

function namedIn(values: Config["values"]): Record<string, string> {
  const roles = Object.keys(values).filter((key) => key.endsWith("_token"));
  return Object.fromEntries(roles.flatMap((role) => contentOf(values[role]).map((name) => [role, name])));
}

function listedTokens(list: Config): AddedToken[] {
  return Object.keys(list.values).map((id) => {
    const token = list.section(id);
    const special = token.flag("special", false);
    return {
      ...addedToken(Number(id), token.string("content"), special),
      normalized: token.flag("normalized", !special),
      single_word: token.flag("single_word", false),
      lstrip: token.flag("lstrip", false),
      rstrip: token.flag("rstrip", false),
    };
  });
}

function numberedTokens(ids: Config): AddedToken[] {
  return Object.keys(ids.values).map((content) => addedToken(ids.index(content), content, false));
}
