// Values that depend on no input's contents: weights, shapes, and all that follows from those alone. They are computed
// once, on the host.

import { DTYPES, type DType } from "../../ir/dtype.js";
import { valueRange } from "../../ir/element.js";
import { sizeOf, type TensorType, TILE_SIDE } from "../../ir/shape.js";
import { isContiguous } from "../../ir/view.js";
import type { Device } from "../../runtime/device.js";
import { TenstileError } from "../../support/errors.js";
import { full, hostValue, tensor } from "../../tensor/create.js";
import { decodeElements } from "../../tensor/encoding.js";
import { concat } from "../../tensor/movement.js";
import { untrack } from "../../tensor/scope.js";
import { Tensor } from "../../tensor/tensor.js";

/** An integer is a bigint only where a number cannot hold it. */
export type Elements = readonly (number | bigint)[];

/** So few elements are kept in JavaScript. */
export const SMALL = 64;
/** What is made or read an element at a time has no more. */
const MOST_ON_HOST = 2 ** 24;

export function checkHostSize(size: number): number {
  if (size >= 0 && size <= MOST_ON_HOST) return size;
  throw new TenstileError(
    "OUT_OF_RANGE",
    `it needs a table of ${size} elements on the host, and the limit is ${MOST_ON_HOST}`,
  );
}

const asNumbers = (elements: Elements): Elements =>
  elements.map((x) => (typeof x === "bigint" && Number.isSafeInteger(Number(x)) ? Number(x) : x));

export const elementsIn = (bytes: ArrayBuffer, dtype: DType): Elements =>
  asNumbers(decodeElements(bytes, dtype) as Elements);

export async function readElements(x: Tensor): Promise<Elements> {
  checkHostSize(sizeOf(x.shape));
  return elementsIn((await x.bytes()).buffer as ArrayBuffer, x.dtype);
}

/** The first of these dtypes that holds all the values. */
export function narrowestFor(values: Iterable<number | bigint>, dtypes: readonly DType[]): DType | undefined {
  let [least, most] = [0, 0];
  for (const value of values) [least, most] = [Math.min(least, Number(value)), Math.max(most, Number(value))];
  return dtypes.find((dtype) => {
    const { min, max } = valueRange(dtype);
    return least >= min && most <= max;
  });
}

/** A float of 16 bits that has every one of a matrix's elements. Its first row seldom leaves any doubt. */
async function exactDTypeOf(matrix: Tensor): Promise<DType | undefined> {
  const rows = isContiguous(matrix.view) ? matrix : matrix.transpose();
  for (const dtype of ["bf16", "f16"] as const) {
    const isExact = (x: Tensor): Promise<boolean> => x.cast(dtype).cast("f32").equal(x).all().item("bool");
    if ((await isExact(rows.slice([0, 1]))) && (await isExact(rows))) return dtype;
  }
  return undefined;
}

/** A card has no 64-bit integers, so there they are a cast, which `narrowIntegers` takes out again. */
export function literalOn(device: Device, { dtype, shape }: TensorType, elements: Elements): Tensor {
  if (elements.length === 1) return full(shape, elements[0], { dtype, device });
  const narrow = dtype === "i64" && device.name !== "cpu" && narrowestFor(elements, ["bool", "i16", "i32"]);
  const stored = tensor(elements, { dtype: narrow || dtype, shape, device });
  return narrow ? stored.cast(dtype) : stored;
}

/** Holds static values' tensors, for as long as a session lasts or only for one trace. */
export class Pool {
  private readonly tensors = new Set<Tensor>();

  constructor(
    readonly host: Device,
    readonly device: Device,
  ) {}

  /** Gives a tensor of its own, which no scope disposes. */
  keep(x: Tensor): Tensor {
    const kept = aliasOf(x);
    untrack(kept);
    this.tensors.add(kept);
    return kept;
  }

  drop(x: Tensor | undefined): void {
    if (x && this.tensors.delete(x)) x.dispose();
  }

  dispose(): void {
    for (const x of this.tensors) this.drop(x);
  }
}

export const aliasOf = (x: Tensor): Tensor => new Tensor(x.device, x.storage("run"), x.view);

export class Static implements TensorType {
  readonly dtype: DType;
  readonly shape: TensorType["shape"];
  /** Whether it follows from the contents of an input that the plan is made for. */
  isFed = false;
  private onHost?: Tensor;
  private onDevice?: Tensor;
  private weights?: Tensor;
  private isPrepared = false;

  private constructor(
    readonly pool: Pool,
    { dtype, shape }: TensorType,
    public elements?: Elements,
  ) {
    this.dtype = dtype;
    this.shape = shape;
  }

  static of(pool: Pool, type: TensorType, elements: Elements): Static {
    return new Static(pool, type, asNumbers(elements));
  }

  static ofTensor(pool: Pool, x: Tensor): Static {
    const made = new Static(pool, x);
    made.onHost = pool.keep(x);
    return made;
  }

  /** Takes the bytes over. */
  static ofBytes(pool: Pool, type: TensorType, bytes: ArrayBuffer): Static {
    if (bytes.byteLength <= SMALL * DTYPES[type.dtype].bytes)
      return new Static(pool, type, elementsIn(bytes, type.dtype));
    return Static.ofTensor(pool, new Tensor(pool.host, hostValue(pool.host.session, type, bytes)));
  }

  /** The same value, held by another pool. */
  copyIn(pool: Pool): Static {
    const copy = this.elements ? new Static(pool, this, this.elements) : Static.ofTensor(pool, this.host);
    copy.isFed = this.isFed;
    return copy;
  }

  get host(): Tensor {
    this.onHost ??= this.pool.keep(literalOn(this.pool.host, this, this.elements as Elements));
    return this.onHost;
  }

  async read(): Promise<Elements> {
    const elements = this.elements ?? (await readElements(this.host));
    if (elements.length <= SMALL) this.elements = elements;
    return elements;
  }

  /** Does the waiting that `placed` needs. */
  async prepare(): Promise<void> {
    const { host, device } = this.pool;
    if (this.elements || this.onDevice) return;
    this.isPrepared = true;
    const { state } = this.host.storage("run").read();
    const operation = state.kind === "pending" ? state.operation : undefined;
    if (operation?.op === "constant")
      this.place(full(this.shape, operation.value, { dtype: this.dtype, device }));
    else if (sizeOf(this.shape) === 1 || (this.dtype === "i64" && device !== host))
      this.place(literalOn(device, this, await this.read()));
    else if (operation && device === host) await this.host.eval();
  }

  /** As a plan reads it: a constant, or a tensor that the plan need not compute. */
  get placed(): Tensor {
    const { host, device } = this.pool;
    if (this.onDevice) return this.onDevice;
    if (this.elements) return this.place(literalOn(device, this, this.elements));
    if (device === host) return this.host;
    // A card pads the last two axes to a tile, which would make a filter of one tap 1,024 times as large.
    const { shape } = this;
    const isNarrow = shape.length > 2 && shape[shape.length - 1] < TILE_SIDE;
    const stored = isNarrow ? this.host.reshape([shape[0], sizeOf(shape.slice(1))]) : this.host;
    return this.place(stored.to(device).reshape(shape));
  }

  /**
   * A matrix on the CPU as a product's right-hand side. It is stored as the product reads it quickest, with the
   * `depthAxis` last. With `mayNarrow`, f32 that was widened from 16 bits is kept in those again.
   */
  async asWeights(depthAxis: number, mayNarrow: boolean): Promise<Tensor> {
    if (this.elements || this.onDevice) return this.placed;
    if (this.weights) return this.weights;
    const { host, pool } = this;
    const turned = (x: Tensor): Tensor => (depthAxis === 0 ? x.transpose() : x);
    const narrow = mayNarrow && this.dtype === "f32" ? await exactDTypeOf(host) : undefined;
    if (!narrow && isContiguous(turned(host).view)) {
      this.weights = pool.keep(await host.eval());
      return this.weights;
    }
    const stored = await concat([turned(host).cast(narrow ?? this.dtype)]).eval();
    this.weights = pool.keep(turned(stored));
    // A plan that reads it in another way would go on holding the old elements.
    if (this.isPrepared) return this.weights;
    this.onHost = pool.keep(turned(narrow ? stored.cast(this.dtype) : stored));
    pool.drop(host);
    return this.weights;
  }

  private place(x: Tensor): Tensor {
    this.onDevice = this.pool.keep(x);
    return this.onDevice;
  }
}
