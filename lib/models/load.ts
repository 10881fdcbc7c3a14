import { A_STRING, ANYTHING, checkOptions, oneOf } from "../arguments.js";
import { expected, TenstileError } from "../errors.js";
import { type Device, zeros } from "../index.js";
import { type Embedder, type OpenedEmbedder, openEmbedder } from "./embedder.js";
import type { Config } from "./files/config.js";
import type { HubOptions } from "./files/hub.js";
import { ModelFiles } from "./files/model-files.js";
import type { Progress } from "./files/progress.js";
import { type Generator, type OpenedGenerator, openGenerator } from "./generator.js";
import { A_FUNCTION } from "./model.js";
import { DECODERS } from "./networks/decoder-families.js";
import { ENCODERS } from "./networks/encoder-families.js";
import { type OpenedReranker, openReranker, type Reranker } from "./reranker.js";

export interface LoadOptions {
  /** A device, or its name. By default, where a tensor with no device goes. */
  readonly device?: Device | string;
  /** A branch, tag or commit on the Hub. "main" by default. */
  readonly revision?: string;
  /** What the weight matrices are kept as. By default bf16 on a card, and as in the file on the CPU. */
  readonly dtype?: "f32" | "bf16" | "bfp8_b";
  /** Called as a file downloads. Without it, a line is drawn on stderr if that is a terminal. */
  readonly onProgress?: (progress: Progress) => void;
}

type Kind = "embedder" | "reranker" | "generator";

export type Model = Embedder | Reranker | Generator;
export type OpenedModel = OpenedEmbedder | OpenedReranker | OpenedGenerator;

const KINDS = {
  embedder: { loader: "loadEmbedder", open: openEmbedder },
  reranker: { loader: "loadReranker", open: openReranker },
  generator: { loader: "loadGenerator", open: openGenerator },
};

const CHECKS = {
  device: ANYTHING,
  revision: A_STRING,
  dtype: oneOf("f32", "bf16", "bfp8_b"),
  onProgress: A_FUNCTION,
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
  const { dtype } = checkOptions(wanted ? KINDS[wanted].loader : "loadModel", options, CHECKS);
  // A tensor checks the device that it is given, and finds the default one.
  const { device } = zeros([0], { device: options.device });
  return (await openModel(id, options, wanted)).load({ device, dtype });
}

/** Checks a model's files and downloads them, the weights last. It needs no device. */
export async function openModel(id: string, options: HubOptions = {}, wanted?: Kind): Promise<OpenedModel> {
  if (typeof id !== "string" || id === "") throw expected("model", "a Hub id or a folder", id);
  const files = await ModelFiles.open(id, options);
  const config = await files.config("config.json");
  const kind = kindOf(config);
  if (wanted && kind !== wanted)
    throw new TenstileError("UNSUPPORTED", `${id} is no ${wanted}. Load it with ${KINDS[kind].loader}`);
  return KINDS[kind].open(files, config);
}

export function kindOf(config: Config): Kind {
  const family = config.choice("model_type", [...Object.keys(ENCODERS), ...Object.keys(DECODERS)]);
  // Each of these changes what the weights mean, whatever the family.
  config.requireDefaults({
    quantization_config: null,
    auto_map: null,
    pruned_heads: {},
    transformers_weights: null,
  });
  const [architecture = "Model"] = config.strings("architectures", []);
  if (family in DECODERS) {
    if (/(Model|ForCausalLM)$/.test(architecture)) return "generator";
  } else {
    if (/(Model|ForMaskedLM|ForPreTraining)$/.test(architecture)) return "embedder";
    if (architecture.endsWith("ForSequenceClassification")) return "reranker";
  }
  throw config.unsupported("architectures", architecture);
}
