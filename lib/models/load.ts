import type { HubOptions } from "../hub/client.js";
import { ModelFiles } from "../hub/model-files.js";
import { drawingLoad, type Progress } from "../hub/progress.js";
import { type Device, zeros } from "../index.js";
import { WEIGHT_DTYPES, type WeightDType } from "../nn/weight-dtypes.js";
import { A_COUNT, A_FUNCTION, A_STRING, ANYTHING, checkOptions, oneOf } from "../support/arguments.js";
import { expected, TenstileError } from "../support/errors.js";
import { explainingGguf } from "./gguf.js";
import { familyOf } from "./registry.js";
import type { Embedder } from "./tasks/embedder.js";
import type { Generator } from "./tasks/generator.js";
import { type Kind, kindsOf, type Model, type OpenedModel, openAs, TASKS } from "./tasks/index.js";
import type { Reranker } from "./tasks/reranker.js";

/** The options that every loader takes. An unknown one is refused. */
export interface LoadOptions {
  /** A device, or its name. By default, where a tensor with no device goes. */
  readonly device?: Device | string;
  /** A branch, tag or commit on the Hub, which is "main" by default. A folder takes none. */
  readonly revision?: string;
  /** What the weight matrices are kept as. By default bf16 on a card, and as in the file on the CPU. */
  readonly dtype?: WeightDType;
  /** Called as a file downloads. Without it, a progress bar is drawn on stderr if that is a terminal. */
  readonly onProgress?: (progress: Progress) => void;
  /** Called with the share of the weights that is on the device. Without this or `onProgress`, a slow load has a bar too. */
  readonly onLoad?: (share: number) => void;
  /** The most that a generator's KV cache takes, which is 2 GiB by default. A generation that is alone may pass it. */
  readonly cacheBytes?: number;
}

/** Each of these changes what the weights mean, whatever the family. */
const PLAIN_WEIGHTS = {
  quantization_config: null,
  pruned_heads: {},
  transformers_weights: null,
};

const CHECKS = {
  device: ANYTHING,
  revision: A_STRING,
  dtype: oneOf(...WEIGHT_DTYPES),
  onProgress: A_FUNCTION,
  onLoad: A_FUNCTION,
  cacheBytes: A_COUNT,
} as const;

export async function loadEmbedder(id: string, options: LoadOptions = {}): Promise<Embedder> {
  return loadModel(id, options, "embedder") as Promise<Embedder>;
}

export async function loadReranker(id: string, options: LoadOptions = {}): Promise<Reranker> {
  return loadModel(id, options, "reranker") as Promise<Reranker>;
}

export async function loadGenerator(id: string, options: LoadOptions = {}): Promise<Generator> {
  return loadModel(id, options, "generator") as Promise<Generator>;
}

/** Loads whichever kind of model the files hold, unless one kind is wanted. */
export async function loadModel(id: string, options: LoadOptions = {}, wanted?: Kind): Promise<Model> {
  const { dtype, cacheBytes, onLoad, onProgress } = checkOptions(
    wanted ? TASKS[wanted].loader : "loadModel",
    options,
    CHECKS,
  );
  // A tensor checks the device that it is given, and finds the default one.
  const { device } = zeros([0], { device: options.device });
  const opened = await openModel(id, options, wanted);
  const load = (report: LoadOptions["onLoad"]): Promise<Model> =>
    opened.load({ device, dtype, cacheBytes, onLoad: report });
  return onLoad || onProgress ? load(onLoad) : drawingLoad(id, load);
}

/** Checks a model's files and downloads them, the weights last. It needs no device. */
export async function openModel(id: string, options: HubOptions = {}, wanted?: Kind): Promise<OpenedModel> {
  if (typeof id !== "string" || id === "") throw expected("model", "a Hub id or a folder", id);
  return explainingGguf(id, () => openFiles(id, options, wanted));
}

async function openFiles(id: string, options: HubOptions, wanted?: Kind): Promise<OpenedModel> {
  const files = await ModelFiles.open(id, options);
  const config = await files.config("config.json");
  const family = await familyOf(config);
  config.requireDefaults(PLAIN_WEIGHTS);
  if (
    !family.publishedCode ||
    config.section("auto_map").values.AutoModelForCausalLM !== family.publishedCode
  )
    config.requireDefaults({ auto_map: null });
  const kinds = kindsOf(config, family);
  if (!wanted || kinds.includes(wanted)) return openAs(wanted ?? kinds[0], files, config, family);
  throw new TenstileError("UNSUPPORTED", `${id} is no ${wanted}. Load it with ${TASKS[kinds[0]].loader}`);
}
