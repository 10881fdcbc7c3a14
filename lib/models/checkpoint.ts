import { releaseIdleHostMemory } from "../addon/memory.js";
import type { ModelFiles } from "../hub/model-files.js";
import { loadSafetensors, openDevice, scope, type Tensor } from "../index.js";
import { type Placement, Weights } from "../nn/weights.js";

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

  /** Builds a network and puts its weights on the device. Whatever else the files hold is freed. */
  async load<Network>(
    placement: Placement,
    build: (weights: Weights) => Network | Promise<Network>,
  ): Promise<Loaded<Network>> {
    const host = placement.device.name === "cpu" ? placement.device : await openDevice("cpu");
    try {
      return await scope(async () => {
        const stored: Record<string, Tensor>[] = [];
        for (const path of this.paths) stored.push(await loadSafetensors(path, { device: host }));
        const weights = Weights.of(this.id, stored.flatMap(Object.entries), placement);
        const network = await build(weights);
        // One at a time, so that each source is freed before the next copy is made.
        for (const tensor of weights.placed) await tensor.eval();
        return { network, tensors: weights.placed };
      });
    } finally {
      if (host !== placement.device) await host.close();
      releaseIdleHostMemory();
    }
  }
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
