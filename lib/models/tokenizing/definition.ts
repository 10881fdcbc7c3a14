// tokenizer.json, and the changes that the files beside it ask for.
import type { Config } from "../../hub/config.js";
import { type AddedToken, addedToken, type Settings } from "./settings.js";

/** A normalizer, a pre-tokenizer, a post-processor or a decoder. */
export type Step = { readonly type: string; readonly [option: string]: unknown };

type Merge = string | [string, string];

export interface Definition {
  added_tokens: AddedToken[];
  normalizer?: Step | null;
  pre_tokenizer?: Step | null;
  post_processor?: Step | null;
  decoder?: Step | null;
  padding: null;
  truncation: null;
  model: {
    /** Unigram's is a list of pieces with their scores. */
    vocab: Record<string, number> | [string, number][];
    merges?: Merge[];
    continuing_subword_prefix?: string | null;
    unk_token?: string | null;
    byte_fallback?: boolean;
    dropout: null;
  };
}

const SPACE = "▁";

/** By the name of the class in transformers, whose options win over tokenizer.json. */
const CLASS_RULES = new Map<string, (definition: Definition, config: Config) => void>([
  ["Bert", applyBertOptions],
  ["MPNet", applyBertOptions],
  ["GPT2", applyPrefixSpace],
  ["Roberta", applyPrefixSpace],
  ["XLMRoberta", applyXlmRobertaOptions],
  ["Llama", applyLlamaOptions],
]);

/** `vocabSize` is the number of ids that the model has weights for. */
export function definitionOf(file: Config, settings: Settings, vocabSize: number): Definition {
  const model = file.section("model");
  if (!model.has("vocab")) throw new Error("it has no vocabulary");
  const definition = {
    ...file.values,
    added_tokens: file.values.added_tokens ?? [],
    // These three are left over from training.
    padding: null,
    truncation: null,
    model: { ...model.values, dropout: null },
  } as unknown as Definition;
  CLASS_RULES.get(settings.className)?.(definition, settings.config);
  addTokens(definition, settings, vocabSize);
  return definition;
}

/** For sentence-transformers' `do_lower_case`. */
export function lowerCaseFirst(definition: Definition): void {
  const steps = stepsOf(definition.normalizer);
  if (steps.some(({ type }) => type === "Lowercase")) return;
  definition.normalizer = { type: "Sequence", normalizers: [{ type: "Lowercase" }, ...steps] };
}

export function partsOf(merge: Merge): readonly string[] {
  return typeof merge === "string" ? merge.split(" ") : merge;
}

export function stepsOf(step: Step | null | undefined): Step[] {
  if (step?.type !== "Sequence") return step ? [step] : [];
  return ((step.normalizers ?? step.pretokenizers ?? step.processors ?? step.decoders) as Step[]).flatMap(
    stepsOf,
  );
}

function applyBertOptions(definition: Definition, config: Config): void {
  if (definition.normalizer?.type !== "BertNormalizer") return;
  definition.normalizer = {
    ...definition.normalizer,
    lowercase: config.flag("do_lower_case", true),
    handle_chinese_chars: config.flag("tokenize_chinese_chars", true),
    strip_accents: config.has("strip_accents") ? config.flag("strip_accents", false) : null,
  };
}

function applyPrefixSpace(definition: Definition, config: Config): void {
  const { pre_tokenizer: step } = definition;
  if (step?.type === "ByteLevel")
    definition.pre_tokenizer = { ...step, add_prefix_space: config.flag("add_prefix_space", false) };
}

function applyXlmRobertaOptions(definition: Definition, config: Config): void {
  const table = stepsOf(definition.normalizer).find(({ type }) => type === "Precompiled");
  if (!table) return;
  const prepend_scheme = config.flag("add_prefix_space", true) ? "always" : "never";
  definition.normalizer = table;
  definition.pre_tokenizer = {
    type: "Sequence",
    pretokenizers: [{ type: "WhitespaceSplit" }, { type: "Metaspace", replacement: SPACE, prepend_scheme }],
  };
}

/** Byte-level tokenizers name this class too, and keep their own steps. */
function applyLlamaOptions(definition: Definition, config: Config): void {
  if (!definition.model.byte_fallback) return;
  const where = config.flag("legacy", false) ? "always" : "first";
  const addsSpace = config.flag("add_prefix_space", true);
  const prepend_scheme = addsSpace ? where : "never";
  definition.normalizer = null;
  definition.pre_tokenizer = { type: "Metaspace", replacement: SPACE, prepend_scheme, split: false };
  definition.decoder = {
    type: "Sequence",
    decoders: [
      { type: "Replace", pattern: { String: SPACE }, content: " " },
      { type: "ByteFallback" },
      { type: "Fuse" },
      ...(addsSpace ? [{ type: "Strip", content: " ", start: 1, stop: 0 }] : []),
    ],
  };
}

/** Adds the tokens that only the other files list, and checks that the model has weights for all. */
function addTokens(definition: Definition, settings: Settings, vocabSize: number): void {
  const { vocab } = definition.model;
  const ids = new Map(Array.isArray(vocab) ? vocab.map(([piece], id) => [piece, id]) : Object.entries(vocab));
  const lists = [definition.added_tokens, settings.addedTokens];
  // The newer form of tokenizer_config.json wins over tokenizer.json, and added_tokens.json gives way.
  if (!settings.config.has("added_tokens_decoder")) lists.reverse();
  const added = new Map(lists.flat().map((token) => [token.content, token]));
  // A special token with no weights stays text, as the image token of a Gemma 3 with no vision tower must.
  for (const { id, content, special } of added.values())
    if (special && id >= vocabSize && !ids.has(content)) added.delete(content);

  let size = 0;
  for (const id of [...ids.values(), ...Array.from(added.values(), (token) => token.id)]) {
    if (!Number.isInteger(id) || id < 0) throw new Error("a token's id is not a whole number of 0 or more");
    size = Math.max(size, id + 1);
  }
  if (size > vocabSize)
    throw new Error(`it has ${size} tokens, and config.json a vocab_size of ${vocabSize}`);

  for (const content of [...Object.values(settings.namedTokens), ...settings.extraTokens]) {
    const known = added.get(content);
    // A name that no vocabulary holds was never trained, so it stays text.
    const id = ids.get(content);
    if (known) added.set(content, { ...known, special: true });
    else if (id !== undefined) added.set(content, addedToken(id, content, true));
  }
  // The library numbers them in this order.
  definition.added_tokens = [...added.values()].sort((a, b) => a.id - b.id);
}
