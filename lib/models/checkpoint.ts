import { releaseIdleHostMemory } from "../addon/memory.js";
import { type OpenSafetensors, withSafetensors } from "../formats/safetensors.js";
import type { ModelFiles } from "../hub/model-files.js";
import { type Device, openDevice, scope, Tensor } from "../index.js";
import { bytesOf, type TensorType } from "../ir/shape.js";
import type { Stage } from "../nn/network.js";
import type { ModelPrecision, WeightDType } from "../nn/weight-dtypes.js";
import { packedFormatOf, type StoredWeight, Weights } from "../nn/weights.js";
import { Reading } from "../runtime/reading.js";
import { PackedCache } from "./packed-cache.js";
import { type Build, buildStage, splitAmong } from "./split.js";

/** Where a model is going, which is checked before its weights are downloaded. */
export interface Destination {
  /** For each copy of the model, the names of its devices. */
  readonly replicas?: readonly (readonly string[])[];
  readonly dtype?: WeightDType;
}

/** How a model is loaded. */
export interface Loading {
  /** With several, each takes some of the layers. */
  readonly devices: readonly Device[];
  readonly dtype?: WeightDType;
  readonly precision?: ModelPrecision;
  /** The most that a generator's KV cache may take. */
  readonly cacheBytes?: number;
  /** Given the share of the weights that is on the devices. */
  readonly onLoad?: (share: number) => void;
  readonly signal?: AbortSignal;
}

export interface Loaded<Network> {
  readonly stages: readonly Stage<Network>[];
  /** Every tensor that they hold. */
  readonly tensors: readonly Tensor[];
}

const WEIGHTS = "model.safetensors";
const ONLY_FORMAT = ". No other format of weights is read";
/** After a weight of this size, its memory on the host is given back before the next is read. */
const LARGE_BYTES = 2 ** 26;

/** A model's safetensors files, and the network that they are for. */
export class Checkpoint<Network> {
  private constructor(
    private readonly id: string,
    /** Each file's path, and what its weights' names begin with. */
    private readonly files: readonly (readonly [path: string, prefix: string])[],
    private readonly build: Build<Network>,
  ) {}

  /**
   * Downloads the weights if need be. They come after every other file, which makes the model whole. `modules` are
   * folders with weights of their own.
   */
  static async find<Network>(
    files: ModelFiles,
    build: Build<Network>,
    { replicas = [], dtype }: Destination,
    modules: readonly string[] = [],
  ): Promise<Checkpoint<Network>> {
    for (const names of replicas) if (names[0] !== "cpu") await splitAmong(names, files.id, build, dtype);
    const whole = await files.find(WEIGHTS);
    const paths = (whole ? [whole] : await shardsOf(files)).map((path): [string, string] => [path, ""]);
    for (const folder of modules) {
      const path = await files.find(`${folder}/${WEIGHTS}`);
      if (!path) throw files.missing(`${folder}/${WEIGHTS}`, ONLY_FORMAT);
      paths.push([path, `${folder}.`]);
    }
    await files.markWhole();
    return new Checkpoint(files.id, paths, build);
  }

  /** Builds the network for each device, and puts there the weights that it needs. Nothing else is read. */
  async load(loading: Loading, isReadBound = false): Promise<Loaded<Network>> {
    const [first] = loading.devices;
    const host = first.name === "cpu" ? first : await openDevice("cpu");
    const paths = this.files.map(([path]) => path);
    try {
      return await withEach(paths, (files) => scope(() => this.#loadFrom(files, host, loading, isReadBound)));
    } finally {
      if (host !== first) await host.close();
      releaseIdleHostMemory();
    }
  }

  async #loadFrom(
    files: readonly OpenSafetensors[],
    host: Device,
    { devices, dtype, precision, onLoad, signal }: Loading,
    isReadBound: boolean,
  ): Promise<Loaded<Network>> {
    const { id, build } = this;
    const shares =
      devices.length > 1
        ? await splitAmong(
            devices.map(({ name }) => name),
            id,
            build,
            dtype,
          )
        : [];
    const format = packedFormatOf({ device: devices[0], dtype });
    const packed =
      format &&
      (await PackedCache.open(
        files.map(({ stamp }) => stamp),
        format,
        host,
      ));

    const [stages, tensors] = [[] as Stage<Network>[], [] as Tensor[]];
    for (const [place, device] of devices.entries()) {
      const stored = files.flatMap((file, i) => weightsIn(file, this.files[i][1], host));
      const weights = Weights.of(id, stored, { device, dtype, precision, isReadBound }, packed);
      const built = await buildStage(weights, build, shares[place]);
      stages.push(built.stage);
      tensors.push(...built.tensors);
    }

    const total = tensors.reduce((sum, weight) => sum + bytesOf(weight), 0);
    let done = 0;
    // One at a time, so that each source is freed before the next is read.
    for (const weight of tensors) {
      signal?.throwIfAborted();
      await weight.eval();
      if (bytesOf(weight) >= LARGE_BYTES) releaseIdleHostMemory();
      done += bytesOf(weight);
      onLoad?.(done / total);
    }
    await packed?.save();
    return { stages, tensors };
  }
}

function withEach<Result>(
  [path, ...rest]: readonly string[],
  use: (files: readonly OpenSafetensors[]) => Promise<Result>,
): Promise<Result> {
  if (path === undefined) return use([]);
  return withSafetensors(path, (file) => withEach(rest, (others) => use([file, ...others])));
}

function weightsIn({ entries }: OpenSafetensors, prefix: string, device: Device): StoredWeight[] {
  const reading = (type: TensorType, read: () => Promise<ArrayBuffer>): Tensor =>
    new Tensor(device, new Reading(device.session, type, read).outputs[0]);
  return entries.map(({ name, type, read }) => [
    prefix + name,
    reading(type, read),
    (start, end) => {
      const rowsOf = (count: number): TensorType => ({ ...type, shape: type.shape.with(0, count) });
      return reading(rowsOf(end - start), () => read(bytesOf(rowsOf(start)), bytesOf(rowsOf(end - start))));
    },
  ]);
}

async function shardsOf(files: ModelFiles): Promise<string[]> {
  const index = (await files.optionalConfig("model.safetensors.index.json")).section("weight_map");
  const names = new Set(Object.keys(index.values).map((weight) => index.string(weight)));
  if (names.size === 0) throw files.missing(WEIGHTS, ONLY_FORMAT);

  const paths: string[] = [];
  for (const name of names) {
    const path = await files.find(name);
    if (!path) throw files.missing(name, ", which its index lists");
    paths.push(path);
  }
  return paths;
}
