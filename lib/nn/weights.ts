import { concat, type Device, type DType, type Shape, scope, type Tensor, tensor, zeros } from "../index.js";
import type { Precision } from "../ir/ops/matmul.js";
import { bytesOf, sameShape, sizeOf, TILE_SIDE } from "../ir/shape.js";
import { isStorageFormat, panelBitsOf, type StorageFormat } from "../ir/storage-formats.js";
import { TenstileError } from "../support/errors.js";
import type { ModelPrecision, WeightDType } from "./weight-dtypes.js";

export interface Placement {
  readonly device: Device;
  /** What the matrices are kept as. By default bf16 on a card, and as in the file on the CPU. */
  readonly dtype?: WeightDType;
  readonly precision?: ModelPrecision;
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

/** Reads some of a stored matrix's rows, and no others. */
export type RowReader = (start: number, end: number) => Tensor;
export type StoredWeight = readonly [name: string, whole: Tensor, readRows?: RowReader];

/** Which part of a network a weight serves: the embedding, a layer by its number, the head, or every layer. */
export type Role = "embedding" | number | "head" | "everywhere";

/** On its way to a card a weight is on the host up to three times over, so a larger one goes in pieces. */
export const PIECES = { mostBytes: 2 ** 29 };
const MOST_IMAGINED_LAYERS = 1024;

/** The first row of each piece, and then the end of the last. */
function cutsOf({ dtype, shape: [rows, ...rest] }: Tensor, isWidened: boolean): number[] {
  const bytes = bytesOf({ dtype: isWidened ? "f32" : dtype, shape: [rows, ...rest] });
  const step = Math.ceil(rows / Math.ceil(bytes / PIECES.mostBytes) / TILE_SIDE) * TILE_SIDE;
  return [...Array.from({ length: Math.ceil(rows / step) }, (_, piece) => piece * step), rows];
}

/** What all the views of one checkpoint's weights share. */
interface Store {
  readonly id: string;
  readonly placement: Placement;
  readonly unused: Map<string, Tensor>;
  readonly rowReaders: ReadonlyMap<Tensor, RowReader | undefined>;
  readonly placed: Map<Tensor, readonly Role[]>;
  readonly packed?: PackedWeights;
  /** Every weight that is asked for is there, as zeros. */
  readonly isImagined: boolean;
  /** Of the weights that are being asked for. */
  role: Role;
}

/** Hands a network its weights by name and shape, each prepared on the host and bound for the device. */
export class Weights {
  private constructor(
    private readonly store: Store,
    private readonly prefix: string,
  ) {}

  /** With no stored weights, they are imagined, which shows what a network needs before any is downloaded. */
  static of(
    id: string,
    stored: readonly StoredWeight[] | undefined,
    wanted: Placement,
    packed?: PackedWeights,
  ): Weights {
    const dtype = wanted.dtype ?? (wanted.device.name === "cpu" ? undefined : "bf16");
    const store: Store = {
      id,
      placement: { ...wanted, dtype },
      unused: new Map(stored?.map(([name, whole]) => [name, whole])),
      rowReaders: new Map(stored?.map(([, whole, readRows]) => [whole, readRows])),
      placed: new Map(),
      packed,
      isImagined: !stored,
      role: "embedding",
    };
    return new Weights(store, "");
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
    const { dtype, precision, isReadBound } = this.store.placement;
    if (precision) return precision;
    if (packedFormatOf(this.store.placement)) return isReadBound ? "medium" : "low";
    return isReadBound && dtype === "bf16" ? "high" : undefined;
  }

  /** The last states have a few large values, so on the CPU the head would lose more to their rounding than all the layers do. */
  get headPrecision(): Precision | undefined {
    return this.device.name === "cpu" ? "high" : this.precision;
  }

  /** The tensors handed out, which are yet to be computed, and what each is for. */
  get placed(): ReadonlyMap<Tensor, readonly Role[]> {
    return this.store.placed;
  }

  /** For weights that are not taken in their place: what comes before the layers is the embedding's, and after them the head's. */
  assign(tensors: readonly Tensor[], ...roles: Role[]): void {
    for (const weight of tensors) this.store.placed.set(weight, roles);
  }

  /** The weights of one module, by their names inside it. */
  at(module: string): Weights {
    return new Weights(this.store, `${this.prefix}${module}.`);
  }

  /** The network's layers. It stops at the first that cannot be made, so a false count costs nothing. */
  list<Module>(name: string, count: number, make: (weights: Weights, index: number) => Module): Module[] {
    const { store } = this;
    if (store.isImagined && count > MOST_IMAGINED_LAYERS)
      throw new TenstileError("INVALID_FILE", `${store.id}: config.json gives it ${count} layers`);
    const modules: Module[] = [];
    for (let index = 0; index < count; index++) {
      store.role = index;
      modules.push(make(this.at(`${name}.${index}`), index));
    }
    store.role = "head";
    return modules;
  }

  has(name: string): boolean {
    return this.store.unused.has(this.prefix + name);
  }

  /** For two weights that the config says are one. Either may stand for both, but two that differ both stay. */
  async tie(name: string, twinName: string): Promise<void> {
    const { unused } = this.store;
    const [weight, twin] = [unused.get(this.prefix + name), unused.get(this.prefix + twinName)];
    if (!twin || (weight && !(await this.#areEqual(weight, twin)))) return;
    unused.delete(this.prefix + twinName);
    unused.set(this.prefix + name, weight ?? twin);
  }

  take(name: string, shape: Shape): Tensor {
    return this.#derive([this.#claim([name, shape])], name, ([source]) => source);
  }

  /** An embedding or an output head, which loses too much in 4 bits. It comes as `stack` gives it. */
  takeTable(name: string, shape: Shape): Tensor[] {
    const { dtype } = this.store.placement;
    return this.stack([[name, shape]], dtype === "q4" ? "q8" : dtype);
  }

  /** A weight that is stored as `shape`, and kept as what `change` makes of it, such as its transpose. */
  takeChanged(name: string, shape: Shape, change: (stored: Tensor) => Tensor): Tensor {
    return this.#derive([this.#claim([name, shape])], name, ([stored]) => concat([change(stored)]));
  }

  /** Several weights joined along their first axis: as one tensor, or for a card in pieces if that would be large. */
  stack(parts: readonly Part[], dtype = this.store.placement.dtype): Tensor[] {
    const sources = parts.map((part) => this.#claim(part));
    const names = parts.map(([name]) => name).join();
    const size = sources.reduce((sum, { shape }) => sum + sizeOf(shape), 0);
    const bytes = bytesOf({ dtype: dtype === "f32" ? dtype : sources[0].dtype, shape: [size] });
    if (this.device.name === "cpu" || bytes <= PIECES.mostBytes)
      return [this.#derive(sources, names, (all) => (all.length > 1 ? concat(all) : all[0]), dtype)];
    const pieces = sources.flatMap((source) => this.#piecesOf(source, dtype === "f32"));
    return pieces.map((piece) => this.#derive([piece], names, ([rows]) => rows, dtype));
  }

  /** Values that the network works out for itself. */
  constant(values: readonly number[]): Tensor {
    const made = this.#derive([], "", () => tensor(values, { device: this.device }));
    this.assign([made], "everywhere");
    return made;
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

  #piecesOf(whole: Tensor, isWidened = false): Tensor[] {
    const cuts = cutsOf(whole, isWidened);
    const readRows = this.store.rowReaders.get(whole) ?? ((start, end) => whole.slice([start, end]));
    return cuts.slice(1).map((end, piece) => readRows(cuts[piece], end));
  }

  async #areEqual(a: Tensor, b: Tensor): Promise<boolean> {
    if (a.dtype !== b.dtype || !sameShape(a.shape, b.shape)) return false;
    if (a.shape.length === 0 || sizeOf(a.shape) === 0) return true;
    const theirs = this.#piecesOf(b);
    for (const [i, piece] of this.#piecesOf(a).entries()) {
      const difference = scope(() => piece.notEqual(theirs[i]).max());
      for (const each of [piece, theirs[i]]) each.dispose();
      if ((await difference.take())[0]) return false;
    }
    return true;
  }

  #claim([own, shape]: Part): Tensor {
    if (this.store.isImagined) return zeros(shape, { dtype: "bf16", device: this.device });
    const name = this.prefix + own;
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
    sources: Tensor[],
    names: string,
    make: (sources: Tensor[]) => Tensor,
    wanted = this.store.placement.dtype,
  ): Tensor {
    const placed = scope(() => {
      const source = make(sources);
      // Biases and scales are too small for a narrow dtype to be worth its rounding.
      const dtype = source.shape.length > 1 ? (wanted ?? source.dtype) : "f32";
      if (!isStorageFormat(dtype)) return source.cast(dtype).to(this.device);
      const quantize = (): Tensor => source.to(this.device).quantize(dtype);
      const key = this.prefix + names;
      const quantized = this.store.packed?.findOrMake(key, source.shape, dtype, quantize) ?? quantize();
      // The CPU stores no block float, and bf16 holds each value of one exactly.
      return this.device.name === "cpu" && panelBitsOf(dtype) === 0 ? quantized.cast("bf16") : quantized;
    });
    for (const source of sources) source.dispose();
    this.store.placed.set(placed, [this.store.role]);
    return placed;
  }
}
