// What sentence-transformers' files say is done before and after the encoder.

import { join } from "node:path";
import { Config } from "../../hub/config.js";
import type { ModelFiles } from "../../hub/model-files.js";
import { ACTIVATIONS } from "../../nn/activations.js";
import type { Layer } from "../../nn/layer.js";
import type { PoolingName } from "../../nn/pooling.js";
import { POOLINGS } from "../../nn/pooling.js";
import { expected } from "../../support/errors.js";
import type { VectorFacts } from "./vectors.js";

/** What is done to a text. */
export interface Preparation {
  /** What goes before each text, or before a reranker's query. With no name, the default prompt if there is one. */
  promptOf(name?: string): string;
  readonly lowersCase: boolean;
  readonly maxLength?: number;
}

/** A linear layer after the pooling. */
interface Dense {
  readonly folder: string;
  readonly inputs: number;
  readonly outputs: number;
  readonly bias: boolean;
  readonly activation: Layer;
}

export interface Recipe extends Preparation, VectorFacts {
  /** Their results stand side by side. */
  readonly poolings: readonly PoolingName[];
  readonly denses: readonly Dense[];
}

/** The types of the modules, each followed by a space. */
const EMBEDDER_MODULES = {
  order: /^Transformer Pooling (Dense )*(Normalize )?$/,
  text: "Transformer then Pooling, any Dense, and Normalize",
};
const RERANKER_MODULES = { order: /^Transformer $/, text: "Transformer" };
const MOST_MODULES = 16;
const GENERAL = "config_sentence_transformers.json";
const NOTHING = new Config("", {});

const DENSE_ACTIVATIONS: Readonly<Record<string, Layer>> = {
  "torch.nn.modules.activation.Tanh": (x) => x.tanh(),
  "torch.nn.modules.linear.Identity": (x) => x,
  "torch.nn.modules.activation.GELU": ACTIVATIONS.gelu,
  "torch.nn.modules.activation.ReLU": ACTIVATIONS.relu,
};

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

/** `chosen` takes the place of the pooling that the files name. */
export async function readRecipe(
  files: ModelFiles,
  hiddenSize: number,
  chosen?: PoolingName,
): Promise<Recipe> {
  const modules = await readModules(files, EMBEDDER_MODULES);
  const configOf = (module: Config): Promise<Config> => files.config(`${module.string("path")}/config.json`);
  const general = modules ? await files.optionalConfig(GENERAL) : NOTHING;
  const { promptOf, ...preparation } = preparationOf(
    files,
    modules && (await readTransformerConfig(files)),
    general,
  );
  const pooling = modules ? await configOf(modules[1]) : new Config(files.id, { pooling_mode: "mean" });
  const poolings = chosen ? [chosen] : poolingsOf(pooling);

  const denses: Dense[] = [];
  const width = (): number => denses.at(-1)?.outputs ?? hiddenSize * poolings.length;
  for (const module of modules?.filter((each) => typeOf(each) === "Dense") ?? [])
    denses.push(denseOf(module.string("path"), await configOf(module), width()));

  function checkedPromptOf(name?: string): string {
    const prompt = promptOf(name);
    if (prompt) pooling.requireDefaults({ include_prompt: true });
    return prompt;
  }
  checkedPromptOf();
  return {
    ...preparation,
    promptOf: checkedPromptOf,
    poolings,
    denses,
    normalizes: modules?.some((each) => typeOf(each) === "Normalize") ?? false,
    fullDimensions: width(),
    dimensions: Math.min(general.count("truncate_dim", width()), width()),
  };
}

export async function readRerankerRecipe(files: ModelFiles): Promise<Preparation> {
  if (!(await readModules(files, RERANKER_MODULES))) return preparationOf(files);
  return preparationOf(files, await readTransformerConfig(files), await files.optionalConfig(GENERAL));
}

function preparationOf({ id }: ModelFiles, transformer = NOTHING, general = NOTHING): Preparation {
  transformer.requireDefaults(UNUSED_OPTIONS);
  const prompts = general.section("prompts");
  const usual = general.has("default_prompt_name")
    ? prompts.string(general.string("default_prompt_name"))
    : "";
  return {
    promptOf(name) {
      if (name === undefined || prompts.has(name)) return name === undefined ? usual : prompts.string(name);
      throw expected(
        id,
        `the name of one of its prompts (${Object.keys(prompts.values).join(", ") || "it has none"})`,
        name,
      );
    },
    lowersCase: transformer.flag("do_lower_case", false),
    maxLength: transformer.has("max_seq_length") ? transformer.count("max_seq_length") : undefined,
  };
}

function denseOf(folder: string, config: Config, inputs: number): Dense {
  config.requireDefaults({
    module_input_name: "sentence_embedding",
    module_output_name: "sentence_embedding",
    use_residual: false,
  });
  if (config.count("in_features") !== inputs)
    throw expected(
      config.where,
      `in_features to be the ${inputs} that it is given`,
      config.values.in_features,
      "INVALID_FILE",
    );
  const activation = config.entry(
    "activation_function",
    DENSE_ACTIVATIONS,
    "torch.nn.modules.activation.Tanh",
  );
  return {
    folder,
    inputs,
    outputs: config.count("out_features"),
    bias: config.flag("bias", true),
    activation,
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

/** The class of a module of sentence-transformers' own, and otherwise its whole name. */
const typeOf = (module: Config): string =>
  module.string("type").replace(/^sentence_transformers\.(.*\.)?/, "");

async function readModules(
  files: ModelFiles,
  { order, text }: typeof EMBEDDER_MODULES,
): Promise<Config[] | undefined> {
  const where = join(files.id, "modules.json");
  const list = await files.json("modules.json");
  if (list === undefined) return undefined;
  const wanted = `a list of modules: ${text}`;
  if (!Array.isArray(list)) throw expected(where, wanted, list, "INVALID_FILE");
  const modules = list.map((entry) => new Config(where, entry));
  const fits = (count: number, next = ""): boolean =>
    order.test(
      modules
        .slice(0, count)
        .map((module) => `${typeOf(module)} `)
        .join("") + next,
    );
  const stray = modules
    .slice(0, MOST_MODULES + 1)
    .find((_, index) => index === MOST_MODULES || (!fits(index + 1) && !fits(index + 1, "Pooling ")));
  if (stray) throw stray.unsupported("type", stray.string("type"), [text]);
  if (!fits(modules.length)) throw expected(where, wanted, list, "INVALID_FILE");
  modules[0].requireDefaults({ path: "" });
  return modules;
}

function poolingsOf(config: Config): PoolingName[] {
  const names = poolingNames(config);
  if (names.length === 0) throw expected(config.where, "a pooling mode", names, "INVALID_FILE");
  const stray = names.find((name) => !Object.hasOwn(POOLINGS, name));
  if (stray !== undefined) throw config.unsupported("pooling_mode", stray, Object.keys(POOLINGS));
  return names as PoolingName[];
}

function poolingNames(config: Config): string[] {
  if (Array.isArray(config.values.pooling_mode)) return config.strings("pooling_mode");
  if (config.has("pooling_mode")) return [config.string("pooling_mode")];
  return Object.entries(POOLING_FLAGS).flatMap(([flag, name]) => (config.flag(flag, false) ? [name] : []));
}
