// What sentence-transformers' files say is done before and after the encoder.
import { join } from "node:path";
import { Config } from "../../hub/config.js";
import type { ModelFiles } from "../../hub/model-files.js";
import { POOLINGS, type Pooling } from "../../nn/pooling.js";
import { expected } from "../../support/errors.js";

/** What is done to a text. */
export interface Preparation {
  /** Goes before each text, or before a reranker's query. */
  readonly prompt: string;
  readonly lowersCase: boolean;
  readonly maxLength?: number;
}

export interface Recipe extends Preparation {
  /** Their results stand side by side. */
  readonly poolings: readonly Pooling[];
  readonly normalizes: boolean;
}

const AS_IT_IS: Preparation = { prompt: "", lowersCase: false };
const EMBEDDER_MODULES = ["Transformer", "Pooling", "Normalize"];
const RERANKER_MODULES = ["Transformer"];

/** The Transformer module's options that would change its files' meaning, or what it reads. */
const UNUSED_OPTIONS = {
  model_args: {},
  model_kwargs: {},
  config_args: {},
  config_kwargs: {},
  tokenizer_args: {},
  processor_kwargs: {},
  processing_kwargs: {},
  tokenizer_name_or_path: null,
  query_length: null,
  document_length: null,
  query_expansion: null,
};

/** Older files have a flag for each kind of pooling. */
const POOLING_FLAGS = {
  pooling_mode_cls_token: "cls",
  pooling_mode_max_tokens: "max",
  pooling_mode_mean_tokens: "mean",
  pooling_mode_mean_sqrt_len_tokens: "mean_sqrt_len_tokens",
  pooling_mode_weightedmean_tokens: "weightedmean",
  pooling_mode_lasttoken: "lasttoken",
};

export async function readRecipe(files: ModelFiles): Promise<Recipe> {
  const modules = await readModules(files, EMBEDDER_MODULES, 2);
  if (!modules) return { ...AS_IT_IS, poolings: [POOLINGS.mean], normalizes: false };
  const preparation = await readPreparation(files);
  const pooling = await files.config(`${modules[1].string("path")}/config.json`);
  if (preparation.prompt) pooling.requireDefaults({ include_prompt: true });
  return {
    ...preparation,
    poolings: poolingsOf(pooling),
    normalizes: modules.length === EMBEDDER_MODULES.length,
  };
}

export async function readRerankerRecipe(files: ModelFiles): Promise<Preparation> {
  return (await readModules(files, RERANKER_MODULES, 1)) ? readPreparation(files) : AS_IT_IS;
}

async function readPreparation(files: ModelFiles): Promise<Preparation> {
  const transformer = await readTransformerConfig(files);
  transformer.requireDefaults(UNUSED_OPTIONS);
  const general = await files.optionalConfig("config_sentence_transformers.json");
  general.requireDefaults({ truncate_dim: null });
  const hasPrompt = general.has("default_prompt_name");
  return {
    prompt: hasPrompt ? general.section("prompts").string(general.string("default_prompt_name")) : "",
    lowersCase: transformer.flag("do_lower_case", false),
    maxLength: transformer.has("max_seq_length") ? transformer.count("max_seq_length") : undefined,
  };
}

/** Early models named this file for their family. */
async function readTransformerConfig(files: ModelFiles): Promise<Config> {
  for (const family of ["bert", "roberta", "distilbert", "xlm-roberta"]) {
    const config = await files.optionalConfig(`sentence_${family}_config.json`);
    if (Object.keys(config.values).length > 0) return config;
  }
  return new Config(files.id, {});
}

/** The list must have the first `least` of the types, and may go on with the rest. */
async function readModules(
  files: ModelFiles,
  types: readonly string[],
  least: number,
): Promise<Config[] | undefined> {
  const where = join(files.id, "modules.json");
  const list = await files.json("modules.json");
  if (list === undefined) return undefined;
  if (!Array.isArray(list) || list.length < least)
    throw expected(
      where,
      `a list that starts with ${types.slice(0, least).join(" and ")}`,
      list,
      "INVALID_FILE",
    );

  const modules = list.map((entry) => new Config(where, entry));
  for (const [index, module] of modules.entries()) {
    const type = module.string("type");
    if (!type.startsWith("sentence_transformers.") || type.split(".").at(-1) !== types[index])
      throw module.unsupported("type", type, [types.join(" then ")]);
  }
  modules[0].requireDefaults({ path: "" });
  return modules;
}

function poolingsOf(config: Config): Pooling[] {
  const names = poolingNames(config);
  if (names.length === 0) throw expected(config.where, "a pooling mode", names, "INVALID_FILE");
  return names.map((name) => {
    if (Object.hasOwn(POOLINGS, name)) return POOLINGS[name as keyof typeof POOLINGS];
    throw config.unsupported("pooling_mode", name, Object.keys(POOLINGS));
  });
}

function poolingNames(config: Config): string[] {
  if (Array.isArray(config.values.pooling_mode)) return config.strings("pooling_mode");
  if (config.has("pooling_mode")) return [config.string("pooling_mode")];
  return Object.entries(POOLING_FLAGS).flatMap(([flag, name]) => (config.flag(flag, false) ? [name] : []));
}
