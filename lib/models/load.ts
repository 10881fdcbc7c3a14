import type { HubOptions } from "../hub/client.js";
import { ModelFiles } from "../hub/model-files.js";
import { drawingLoad, type Progress } from "../hub/progress.js";
import type { Device } from "../index.js";
import { POOLINGS, type PoolingName } from "../nn/pooling.js";
import { MODEL_PRECISIONS, WEIGHT_DTYPES, type WeightDType } from "../nn/weight-dtypes.js";
import { checkDevice } from "../runtime/device.js";
import {
  A_COUNT,
  A_FUNCTION,
  A_SIGNAL,
  A_STRING,
  ANYTHING,
  checkOptions,
  oneOf,
} from "../support/arguments.js";
import { expected, TenstileError } from "../support/errors.js";
import { explainingGguf } from "./gguf.js";
import { familyOf } from "./registry.js";
import { type Kind, kindsOf, type Model, type OpenedModel, openAs, TASKS } from "./tasks/index.js";
import type { Opening } from "./tasks/model.js";

/** The options that every loader takes. An unknown one is refused. */
export interface LoadOptions {
  /** A device, or its name. By default, where a tensor with no device goes. A list of cards splits the model over them. */
  readonly device?: Device | string | readonly (Device | string)[];
  /** A branch, tag or commit on the Hub, which is "main" by default. A folder takes none. */
  readonly revision?: string;
  /** What the weight matrices are kept as. By default bf16 on a card, and as in the file on the CPU. */
  readonly dtype?: WeightDType;
  /** Of the products by the weights. A lower one rounds the activations where that is quicker. By default it suits `dtype`. */
  readonly precision?: "high" | "medium" | "low";
  /** Called as a file downloads. Without it, a progress bar is drawn on stderr if that is a terminal. */
  readonly onProgress?: (progress: Progress) => void;
  /** Called with the share of the weights that is on the device. Without this or `onProgress`, a slow load has a bar too. */
  readonly onLoad?: (share: number) => void;
  /** The most that a generator's KV cache takes, by default 2 GiB for each chip. A generation that is alone may pass it. */
  readonly cacheBytes?: number;
  /** The folder of the Hub's cache, in place of the one that the environment names. */
  readonly cacheDir?: string;
  /** An embedder's pooling, in place of the one that its files name. */
  readonly pooling?: PoolingName;
  /** Stops the download or the load, and rejects with the signal's reason. */
  readonly signal?: AbortSignal;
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
  precision: oneOf(...MODEL_PRECISIONS),
  onProgress: A_FUNCTION,
  onLoad: A_FUNCTION,
  cacheBytes: A_COUNT,
  cacheDir: ["a path", (path: unknown) => typeof path === "string" && path !== ""],
  pooling: oneOf(...Object.keys(POOLINGS)),
  signal: A_SIGNAL,
} as const;

export const loaderOf =
  <Wanted extends Kind>(kind: Wanted) =>
  async (id: string, options: LoadOptions = {}): Promise<Extract<Model, { kind: Wanted }>> =>
    loadModel(id, options, kind) as Promise<Extract<Model, { kind: Wanted }>>;

/** Loads whichever kind of model the files hold, unless one kind is wanted. */
export async function loadModel(id: string, options: LoadOptions = {}, wanted?: Kind): Promise<Model> {
  const where = wanted ? TASKS[wanted].loader : "loadModel";
  const { dtype, precision, cacheBytes, onLoad, onProgress, signal } = checkOptions(where, options, CHECKS);
  const devices = checkDevices(where, options.device);
  signal?.throwIfAborted();
  try {
    const opened = await openModel(id, { ...options, replicas: [devices.map(({ name }) => name)] }, wanted);
    const load = (report: LoadOptions["onLoad"]): Promise<Model> =>
      opened.load({ devices, dtype, precision, cacheBytes, signal, onLoad: report });
    return await (onLoad || onProgress ? load(onLoad) : drawingLoad(id, load));
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  }
}

function checkDevices(where: string, given: LoadOptions["device"]): Device[] {
  if (!Array.isArray(given)) return [checkDevice(where, given)];
  const devices = Array.from(given, (each) => checkDevice(where, each ?? null));
  if (devices.length === 0 || (devices.length > 1 && devices.some(({ name }) => name === "cpu")))
    throw expected(
      where,
      "a list of cards as the device",
      devices.map(({ name }) => name),
    );
  const twice = devices.find(
    ({ session }, place) => devices.findIndex((each) => each.session === session) < place,
  );
  if (twice)
    throw expected(where, "no chip twice. Each openDevice of an emulator is a chip of its own", twice.name);
  return devices;
}

/** Checks a model's files and downloads them, the weights last. It opens no device. */
export async function openModel(
  id: string,
  options: HubOptions & Opening = {},
  wanted?: Kind,
): Promise<OpenedModel> {
  if (typeof id !== "string" || id === "") throw expected("model", "a Hub id or a folder", id);
  return explainingGguf(id, () => openFiles(id, options, wanted));
}

async function openFiles(id: string, options: HubOptions & Opening, wanted?: Kind): Promise<OpenedModel> {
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
  const kind = wanted ?? kinds[0];
  if (!kinds.includes(kind))
    throw new TenstileError("UNSUPPORTED", `${id} is no ${kind}. Load it with ${TASKS[kinds[0]].loader}`);
  if (options.pooling && kind !== "embedder")
    throw expected(id, "no pooling, which only an embedder has", options.pooling);
  return openAs(kind, files, config, family, options);
}
