import { isDeepStrictEqual } from "node:util";
import { TenstileError } from "../../errors.js";
import { concat, type Device, type DType, type Shape, scope, type Tensor, tensor } from "../../index.js";

export interface Placement {
  readonly device: Device;
  /** What the matrices are kept as. By default bf16 on a card, and as in the file on the CPU. */
  readonly dtype?: DType | "bfp8_b";
}

const STORED_DTYPES: readonly DType[] = ["f32", "bf16", "f16"];

async function areEqual(a: Tensor, b: Tensor): Promise<boolean> {
  if (a.dtype !== b.dtype || !isDeepStrictEqual(a.shape, b.shape)) return false;
  const [differs] = await scope(() => a.notEqual(b).max()).take();
  return !differs;
}

/** Hands a network its weights by name and shape, each prepared on the host and bound for the device. */
export class Weights {
  /** The tensors handed out, which are yet to be computed. */
  readonly placed: Tensor[] = [];
  readonly device: Device;
  readonly #dtype: Placement["dtype"];
  readonly #unused: Map<string, Tensor>;

  constructor(
    private readonly id: string,
    stored: Iterable<[string, Tensor]>,
    { device, dtype }: Placement,
  ) {
    this.device = device;
    this.#dtype = dtype ?? (device.name === "cpu" ? undefined : "bf16");
    this.#unused = new Map(stored);
  }

  has(name: string): boolean {
    return this.#unused.has(name);
  }

  /** For two weights that the config says are one. Either may stand for both, but two that differ both stay. */
  async tie(name: string, twinName: string): Promise<void> {
    const [weight, twin] = [this.#unused.get(name), this.#unused.get(twinName)];
    if (!twin || (weight && !(await areEqual(weight, twin)))) return;
    this.#unused.delete(twinName);
    this.#unused.set(name, weight ?? twin);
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

  /** Values that the network works out for itself. */
  constant(values: readonly number[]): Tensor {
    return this.#place(() => tensor(values, { device: this.device }));
  }

  /** Names that differ between checkpoints of one family are brought to one form. */
  rename(pattern: RegExp, replacement: string): void {
    for (const [name, weight] of [...this.#unused]) {
      this.#unused.delete(name);
      this.#unused.set(name.replace(pattern, replacement), weight);
    }
  }

  /** A weight inside a layer that nothing asked for means that the model is not what its config says. */
  refuseUnused(pattern: RegExp): void {
    const name = [...this.#unused.keys()].find((unused) => pattern.test(unused));
    if (name === undefined) return;
    throw new TenstileError("UNSUPPORTED", `${this.id}: config.json gives no use to the weight ${name}`);
  }

  #claim(name: string, shape: Shape): Tensor {
    const weight = this.#unused.get(name);
    if (!weight) throw new TenstileError("INVALID_FILE", `${this.id}: the weight ${name} is missing`);
    if (!STORED_DTYPES.includes(weight.dtype))
      throw new TenstileError(
        "UNSUPPORTED",
        `${this.id}: ${name} is ${weight.dtype}, which is not supported`,
      );
    if (!isDeepStrictEqual(weight.shape, shape)) {
      const message = `${this.id}: ${name} has shape [${weight.shape}], where config.json gives [${shape}]`;
      throw new TenstileError("INVALID_FILE", message);
    }
    this.#unused.delete(name);
    return weight;
  }

  /** Biases and scales are too small for a narrow dtype to be worth its rounding. */
  #place(make: () => Tensor): Tensor {
    const placed = scope(() => {
      const source = make();
      const dtype = source.shape.length > 1 ? (this.#dtype ?? source.dtype) : "f32";
      if (dtype !== "bfp8_b") return source.cast(dtype).to(this.device);
      const quantized = source.to(this.device).quantize(dtype);
      // The CPU has no packed form, and bf16 holds each such value exactly.
      return this.device.name === "cpu" ? quantized.cast("bf16") : quantized;
    });
    this.placed.push(placed);
    return placed;
  }
}
