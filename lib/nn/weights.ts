import { concat, type Device, type DType, type Shape, scope, type Tensor, tensor } from "../index.js";
import type { Precision } from "../ir/ops/matmul.js";
import { sameShape } from "../ir/shape.js";
import { isStorageFormat, panelBitsOf, type StorageFormat } from "../ir/storage-formats.js";
import { TenstileError } from "../support/errors.js";
import type { WeightDType } from "./weight-dtypes.js";

export interface Placement {
  readonly device: Device;
  /** What the matrices are kept as. By default bf16 on a card, and as in the file on the CPU. */
  readonly dtype?: WeightDType;
  /** Whether its products have few rows, as a decoder's do, and so take as long as reading the weights. */
  readonly isReadBound?: boolean;
}

/** Set if the CPU is to keep the weights quantized, and multiply them as integers. */
export function packedFormatOf({ device, dtype }: Placement): StorageFormat | undefined {
  return device.name === "cpu" && isStorageFormat(dtype) && panelBitsOf(dtype) > 0 ? dtype : undefined;
}

/** Weights that an earlier load has quantized. */
export interface PackedWeights {
  findOrMake(names: string, shape: Shape, format: StorageFormat, make: () => Tensor): Tensor;
}

type Part = readonly [name: string, shape: Shape];

const STORED_DTYPES: readonly DType[] = ["f32", "bf16", "f16"];

async function areEqual(a: Tensor, b: Tensor): Promise<boolean> {
  if (a.dtype !== b.dtype || !sameShape(a.shape, b.shape)) return false;
  const [differs] = await scope(() => a.notEqual(b).max()).take();
  return !differs;
}

/** What all the views of one checkpoint's weights share. */
interface Store {
  readonly id: string;
  readonly placement: Placement;
  readonly unused: Map<string, Tensor>;
  readonly placed: Tensor[];
  readonly packed?: PackedWeights;
}

/** Hands a network its weights by name and shape, each prepared on the host and bound for the device. */
export class Weights {
  private constructor(
    private readonly store: Store,
    private readonly prefix: string,
  ) {}

  static of(
    id: string,
    stored: Iterable<[string, Tensor]>,
    wanted: Placement,
    packed?: PackedWeights,
  ): Weights {
    const dtype = wanted.dtype ?? (wanted.device.name === "cpu" ? undefined : "bf16");
    const placement = { ...wanted, dtype };
    return new Weights({ id, placement, unused: new Map(stored), placed: [], packed }, "");
  }

  get device(): Device {
    return this.store.placement.device;
  }

  /** bf16 halves a card's traffic. A CPU would only have to widen it again. */
  get activationDtype(): "f32" | "bf16" {
    const { device, dtype } = this.store.placement;
    return device.name === "cpu" || dtype === "f32" ? "f32" : "bf16";
  }

  /** Of the products by these weights. A step that waits for them to be read has time for the activations' last bits. */
  get precision(): Precision | undefined {
    const { dtype, isReadBound } = this.store.placement;
    if (packedFormatOf(this.store.placement)) return isReadBound ? "medium" : "low";
    return isReadBound && dtype === "bf16" ? "high" : undefined;
  }

  /** The tensors handed out, which are yet to be computed. */
  get placed(): readonly Tensor[] {
    return this.store.placed;
  }

  /** The weights of one module, by their names inside it. */
  at(module: string): Weights {
    return new Weights(this.store, `${this.prefix}${module}.`);
  }

  /** PyTorch's `ModuleList`. It stops at the first module that cannot be made, so a false count costs nothing. */
  list<Module>(name: string, count: number, make: (weights: Weights, index: number) => Module): Module[] {
    const modules: Module[] = [];
    for (let index = 0; index < count; index++) modules.push(make(this.at(`${name}.${index}`), index));
    return modules;
  }

  has(name: string): boolean {
    return this.store.unused.has(this.prefix + name);
  }

  /** For two weights that the config says are one. Either may stand for both, but two that differ both stay. */
  async tie(name: string, twinName: string): Promise<void> {
    const { unused } = this.store;
    const [weight, twin] = [unused.get(this.prefix + name), unused.get(this.prefix + twinName)];
    if (!twin || (weight && !(await areEqual(weight, twin)))) return;
    unused.delete(this.prefix + twinName);
    unused.set(this.prefix + name, weight ?? twin);
  }

  take(name: string, shape: Shape): Tensor {
    return this.stack([[name, shape]]);
  }

  /** An embedding or an output head, which loses too much in 4 bits. */
  takeTable(name: string, shape: Shape): Tensor {
    const { dtype } = this.store.placement;
    return this.#derive([[name, shape]], ([table]) => table, dtype === "q4" ? "q8" : dtype);
  }

  /** A weight that is stored as `shape`, and kept as what `change` makes of it, such as its transpose. */
  takeChanged(name: string, shape: Shape, change: (stored: Tensor) => Tensor): Tensor {
    return this.#derive([[name, shape]], ([stored]) => concat([change(stored)]));
  }

  /** Several weights joined along their first axis. */
  stack(parts: readonly Part[]): Tensor {
    return this.#derive(parts, (sources) => (sources.length > 1 ? concat(sources) : sources[0]));
  }

  /** Values that the network works out for itself. */
  constant(values: readonly number[]): Tensor {
    return this.#derive([], () => tensor(values, { device: this.device }));
  }

  /** A checkpoint with a head holds the base model as a module, such as `bert`. This lifts its weights out of that. */
  dropPrefix(module: string): void {
    const { unused } = this.store;
    const { prefix } = this.at(module);
    for (const [name, weight] of [...unused]) {
      unused.delete(name);
      unused.set(name.startsWith(prefix) ? this.prefix + name.slice(prefix.length) : name, weight);
    }
  }

  /** A weight inside a layer that nothing asked for means that the model is not what its config says. By whole name. */
  refuseUnused(pattern: RegExp): void {
    const name = [...this.store.unused.keys()].find((unused) => pattern.test(unused));
    if (name === undefined) return;
    throw new TenstileError(
      "UNSUPPORTED",
      `${this.store.id}: config.json gives no use to the weight ${name}`,
    );
  }

  #claim(name: string, shape: Shape): Tensor {
    const weight = this.store.unused.get(name);
    if (!weight) throw new TenstileError("INVALID_FILE", `${this.store.id}: the weight ${name} is missing`);
    if (!STORED_DTYPES.includes(weight.dtype))
      throw new TenstileError(
        "UNSUPPORTED",
        `${this.store.id}: ${name} is ${weight.dtype}, which is not supported`,
      );
    if (!sameShape(weight.shape, shape)) {
      const message = `${this.store.id}: ${name} has shape [${weight.shape}], where config.json gives [${shape}]`;
      throw new TenstileError("INVALID_FILE", message);
    }
    this.store.unused.delete(name);
    return weight;
  }

  #derive(
    parts: readonly Part[],
    make: (sources: Tensor[]) => Tensor,
    wanted = this.store.placement.dtype,
  ): Tensor {
    const sources = parts.map(([name, shape]) => this.#claim(this.prefix + name, shape));
    const placed = scope(() => {
      const source = make(sources);
      // Biases and scales are too small for a narrow dtype to be worth its rounding.
      const dtype = source.shape.length > 1 ? (wanted ?? source.dtype) : "f32";
      if (!isStorageFormat(dtype)) return source.cast(dtype).to(this.device);
      const quantize = (): Tensor => source.to(this.device).quantize(dtype);
      const names = parts.map(([name]) => this.prefix + name).join();
      const quantized = this.store.packed?.findOrMake(names, source.shape, dtype, quantize) ?? quantize();
      // The CPU stores no block float, and bf16 holds each value of one exactly.
      return this.device.name === "cpu" && panelBitsOf(dtype) === 0 ? quantized.cast("bf16") : quantized;
    });
    for (const source of sources) source.dispose();
    this.store.placed.push(placed);
    return placed;
  }
}
