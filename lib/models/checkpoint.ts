import { releaseIdleHostMemory } from "../addon/memory.js";
import { type OpenSafetensors, withSafetensors } from "../formats/safetensors.js";
import type { ModelFiles } from "../hub/model-files.js";
import { type Device, openDevice, scope } from "../index.js";
import { bytesOf } from "../ir/shape.js";
import { type Placement, packedFormatOf, Weights } from "../nn/weights.js";
import { Reading } from "../runtime/reading.js";
import { Tensor } from "../tensor/tensor.js";
import { PackedCache } from "./packed-cache.js";

/** How a model is loaded. */
export interface Loading extends Placement {
  /** The most that a generator's KV cache may take. */
  readonly cacheBytes?: number;
  /** Given the share of the weights that is on the device. */
  readonly onLoad?: (share: number) => void;
}

export interface Loaded<Network> {
  readonly network: Network;
  /** Every tensor that the network holds. */
  readonly tensors: readonly Tensor[];
}

/** A model's safetensors file, or its shards. */
export class Checkpoint {
  private constructor(
    private readonly id: string,
    private readonly paths: readonly string[],
  ) {}

  /** Downloads the weights if need be. They come after every other file, which makes the model whole. */
  static async find(files: ModelFiles): Promise<Checkpoint> {
    const whole = await files.find("model.safetensors");
    const paths = whole ? [whole] : await shardsOf(files);
    await files.markWhole();
    return new Checkpoint(files.id, paths);
  }

  /** Builds a network and puts its weights on the device. Whatever else the files hold is not read. */
  async load<Network>(
    { onLoad, ...placement }: Loading,
    build: (weights: Weights) => Network | Promise<Network>,
  ): Promise<Loaded<Network>> {
    const { device } = placement;
    const host = device.name === "cpu" ? device : await openDevice("cpu");

    const loadFrom = async (files: readonly OpenSafetensors[]): Promise<Loaded<Network>> => {
      const format = packedFormatOf(placement);
      const packed =
        format &&
        (await PackedCache.open(
          files.map(({ stamp }) => stamp),
          format,
          device,
        ));
      const weights = Weights.of(
        this.id,
        files.flatMap((file) => tensorsIn(file, host)),
        placement,
        packed,
      );
      const network = await build(weights);
      const total = weights.placed.reduce((sum, weight) => sum + bytesOf(weight), 0);
      let done = 0;
      // One at a time, so that each source is freed before the next is read.
      for (const weight of weights.placed) {
        await weight.eval();
        done += bytesOf(weight);
        onLoad?.(done / total);
      }
      await packed?.save();
      return { network, tensors: weights.placed };
    };
    try {
      return await withEach(this.paths, (files) => scope(() => loadFrom(files)));
    } finally {
      if (host !== device) await host.close();
      releaseIdleHostMemory();
    }
  }
}

function withEach<Result>(
  [path, ...rest]: readonly string[],
  use: (files: readonly OpenSafetensors[]) => Promise<Result>,
): Promise<Result> {
  if (path === undefined) return use([]);
  return withSafetensors(path, (file) => withEach(rest, (others) => use([file, ...others])));
}

function tensorsIn({ entries }: OpenSafetensors, device: Device): [string, Tensor][] {
  return entries.map(({ name, type, read }) => [
    name,
    new Tensor(device, new Reading(device.session, type, read).outputs[0]),
  ]);
}

async function shardsOf(files: ModelFiles): Promise<string[]> {
  const index = (await files.optionalConfig("model.safetensors.index.json")).section("weight_map");
  const names = new Set(Object.keys(index.values).map((weight) => index.string(weight)));
  if (names.size === 0) throw files.missing("model.safetensors", ". No other format of weights is read");

  const paths: string[] = [];
  for (const name of names) {
    const path = await files.find(name);
    if (!path) throw files.missing(name, ", which its index lists");
    paths.push(path);
  }
  return paths;
}
