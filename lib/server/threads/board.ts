// The thread that runs the replicas of one board, so that planning never holds up the HTTP thread.

import type { EngineLoad } from "../../engine/engine.js";
import { type Device, openDevice, type Stats, tensor } from "../../index.js";
import type { Delta } from "../../models/generation/generation.js";
import type { GenerateOptions, Generation, Generator, LoadOptions } from "../../models/index.js";
import { loadModel } from "../../models/load.js";
import type { EncoderModel, HeadName } from "../../models/tasks/encoder-model.js";
import type { Model } from "../../models/tasks/index.js";
import { isDeviceFault, TenstileError } from "../../support/errors.js";
import { answerCalls, type Call } from "../../support/thread.js";
import { sumOf } from "../counts.js";
import { type CompactTokens, expand } from "../tokens.js";

export interface ReplicaSettings {
  /** With several, each model is split over them. */
  readonly devices: readonly string[];
  /** A model that runs on another thread leaves a gap. */
  readonly folders: readonly (string | undefined)[];
  readonly dtype?: LoadOptions["dtype"];
  readonly precision?: LoadOptions["precision"];
  readonly cacheBytes?: number;
  readonly timeoutMs?: number;
  readonly threads?: number;
}

/** `model` is a place in `folders`. */
export interface Batch {
  readonly model: number;
  readonly head: HeadName;
  readonly inputs: CompactTokens[];
}

export interface Prompt {
  readonly model: number;
  readonly ids: Uint32Array;
  readonly options: Omit<GenerateOptions, "signal">;
}

export interface Ending {
  readonly cachedTokens: number;
  readonly completionTokens: number;
  readonly finishReason: Generation["finishReason"];
}

/** A device's counters, and the sums over its generators. */
export type Readings = Stats & EngineLoad;

/** How far a replica is with loading the model at that place in `folders`. */
export type Loading = { readonly model: number; readonly share: number };

type On<Input> = Input & { readonly replica: number };

interface Loaded {
  readonly devices: Device[];
  readonly models: (Model | undefined)[];
}

const replicas = new Map<number, Loaded>();

function loaded(replica: number): Loaded {
  const found = replicas.get(replica);
  if (!found) throw new TenstileError("DEVICE_LOST", "The replica's device is no longer open");
  return found;
}

/** The loss of one chip closes the others under their work, which then counts as lost too. */
async function using<Result>(replica: number, work: (found: Loaded) => Promise<Result>): Promise<Result> {
  const found = loaded(replica);
  try {
    return await work(found);
  } catch (cause) {
    if (replicas.get(replica) === found || isDeviceFault(cause)) throw cause;
    throw new TenstileError("DEVICE_LOST", "The replica was closed to be loaded again", { cause });
  }
}

/** Builds the first kernels, and finds what is wrong with a device before a client does. */
async function warmUp(model: Model): Promise<void> {
  if (model.kind === "generator") for await (const _ of model.generate("a", { maxTokens: 2 }));
  else await model.encode([{ ids: await model.tokenize("a") }]);
  // From here on an encoder is given tokens, and a vocabulary on each replica may take hundreds of megabytes.
  if (model.kind !== "generator") await model.tokenizer.close();
}

async function load(
  { replica, devices: names, folders, dtype, precision, cacheBytes, ...options }: On<ReplicaSettings>,
  { report }: Call<Loading>,
): Promise<void> {
  await unload({ replica });
  const { devices, models }: Loaded = { devices: [], models: [] };
  try {
    for (const name of names) devices.push(await openDevice(name, options));
    for (const [model, folder] of folders.entries()) {
      const onLoad = (share: number): void => report?.({ model, share });
      models.push(
        folder === undefined
          ? undefined
          : await loadModel(folder, { device: devices, dtype, precision, cacheBytes, onLoad }),
      );
    }
    for (const model of models) if (model) await warmUp(model);
  } catch (error) {
    await close({ devices, models });
    throw error;
  }
  replicas.set(replica, { devices, models });
}

async function unload({ replica }: On<object>): Promise<void> {
  const found = replicas.get(replica);
  replicas.delete(replica);
  if (found) await close(found);
}

/** Closing the devices frees the weights, but not what other threads hold for the models. */
async function close({ devices, models }: Loaded): Promise<void> {
  try {
    await Promise.all(devices.map((device) => device.close()));
  } finally {
    for (const model of models) {
      await model?.tokenizer.close();
      if (model?.kind === "generator") await model.guides.close();
    }
  }
}

/** A round trip to each device, which fails if one has gone while idle. */
async function probe({ replica }: On<object>): Promise<Readings> {
  const { devices, models } = loaded(replica);
  for (const device of devices) (await tensor([0], { device }).eval()).dispose();
  const loads = models.flatMap((model) => (model?.kind === "generator" ? [model.engine.load] : []));
  return {
    ...sumOf(devices.map((device) => device.stats())),
    ...sumOf([{ running: 0, waiting: 0, used: 0, idle: 0, limit: 0 }, ...loads]),
  };
}

function encode({ replica, model, head, inputs }: On<Batch>, { signal }: Call): Promise<Float32Array[]> {
  return using(replica, ({ models }) =>
    (models[model] as EncoderModel).encode(inputs.map(expand), { head, signal }),
  );
}

function generate(
  { replica, model, ids, options }: On<Prompt>,
  { signal, report }: Call<Delta>,
): Promise<Ending> {
  return using(replica, async ({ models }) => {
    const generation = (models[model] as Generator).generateFrom([...ids], { ...options, signal });
    for await (const delta of generation.deltas) report?.(delta);
    const { cachedTokens, completionTokens, finishReason } = generation;
    return { cachedTokens, completionTokens, finishReason };
  });
}

const methods = { load, unload, probe, encode, generate };
export type BoardMethods = typeof methods;
answerCalls(methods);
