import { isDeepStrictEqual } from "node:util";
import { TenstileError } from "../../errors.js";
import {
  concat,
  type Device,
  type DType,
  loadSafetensors,
  openDevice,
  type Shape,
  scope,
  type Tensor,
} from "../../index.js";
import type { ModelFiles } from "./model-files.js";

/** Where weights go, and what the matrices among them are kept as: with no dtype, as they are in the file. */
export interface Placement {
  readonly device: Device;
  readonly dtype?: DType;
}

const STORED_DTYPES: readonly DType[] = ["f32", "bf16", "f16"];

/** Hands a network its weights by name and shape, each prepared on the host and bound for the device. */
export class Weights {
  /** The tensors handed out, which are yet to be computed. */
  readonly placed: Tensor[] = [];
  readonly #unused: Map<string, Tensor>;

  constructor(
    private readonly id: string,
    stored: Iterable<[string, Tensor]>,
    private readonly placement: Placement,
  ) {
    this.#unused = new Map(stored);
  }

  has(name: string): boolean {
    return this.#unused.has(name);
  }

  take(name: string, shape: Shape): Tensor {
    return this.stack([[name, shape]]);
  }

  /** Several weights joined along their first axis. */
  stack(parts: readonly (readonly [name: string, shape: Shape])[]): Tensor {
    const sources = parts.map(([name, shape]) => this.#claim(name, shape));
    const placed = this.#place(() => (sources.length > 1 ? concat(sources) : sources[0]));
    for (const source of sources) source.dispose();
    return placed;
  }

  /** A table that the network works out for itself. */
  constant(make: (device: Device) => Tensor): Tensor {
    return this.#place(() => make(this.placement.device));
  }

  /** Names that differ between checkpoints of one family are brought to one form. */
  rename(pattern: RegExp, replacement: string): void {
    for (const [name, tensor] of [...this.#unused]) {
      this.#unused.delete(name);
      this.#unused.set(name.replace(pattern, replacement), tensor);
    }
  }

  /** A weight inside a layer that nothing asked for means that the model is not what its config says. */
  refuseUnused(pattern: RegExp): void {
    const name = [...this.#unused.keys()].find((unused) => pattern.test(unused));
    if (name === undefined) return;
    throw new TenstileError("UNSUPPORTED", `${this.id}: config.json gives no use to the weight ${name}`);
  }

  #claim(name: string, shape: Shape): Tensor {
    const tensor = this.#unused.get(name);
    if (!tensor) throw new TenstileError("INVALID_FILE", `${this.id}: the weight ${name} is missing`);
    if (!STORED_DTYPES.includes(tensor.dtype))
      throw new TenstileError(
        "UNSUPPORTED",
        `${this.id}: ${name} is ${tensor.dtype}, which is not supported`,
      );
    if (!isDeepStrictEqual(tensor.shape, shape)) {
      const message = `${this.id}: ${name} has shape [${tensor.shape}], where config.json gives [${shape}]`;
      throw new TenstileError("INVALID_FILE", message);
    }
    this.#unused.delete(name);
    return tensor;
  }

  /** Biases and scales are too small for a narrow dtype to be worth its rounding. */
  #place(make: () => Tensor): Tensor {
    const { device, dtype } = this.placement;
    const placed = scope(() => {
      const source = make();
      return source.cast(source.shape.length > 1 ? (dtype ?? source.dtype) : "f32").to(device);
    });
    this.placed.push(placed);
    return placed;
  }
}

export interface Loaded<Network> {
  readonly network: Network;
  /** Every tensor that the network holds. */
  readonly tensors: readonly Tensor[];
}

/** Builds a network and puts its weights on the device. Whatever else the files hold is freed. */
export async function loadNetwork<Network>(
  files: ModelFiles,
  placement: Placement,
  build: (weights: Weights) => Network,
): Promise<Loaded<Network>> {
  const paths = await shardsOf(files);
  const host = placement.device.name === "cpu" ? placement.device : await openDevice("cpu");
  try {
    return await scope(async () => {
      const stored: [string, Tensor][] = [];
      for (const path of paths) stored.push(...Object.entries(await loadSafetensors(path, { device: host })));
      const weights = new Weights(files.id, stored, placement);
      const network = build(weights);
      // One at a time, so that each source is freed before the next copy is made.
      for (const tensor of weights.placed) await tensor.eval();
      return { network, tensors: weights.placed };
    });
  } finally {
    if (host !== placement.device) await host.close();
  }
}

async function shardsOf(files: ModelFiles): Promise<string[]> {
  const whole = await files.find("model.safetensors");
  if (whole) return [whole];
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
