import { markAsUntransferable } from "node:worker_threads";
import { checkDType } from "../ir/arguments.js";
import { categoryOf, type DType } from "../ir/dtype.js";
import { formatType, type Shape, sizeOf } from "../ir/shape.js";
import { packedBitsOf, type StorageFormat } from "../ir/storage-formats.js";
import { contiguousView, isContiguous, type View } from "../ir/view.js";
import { checkDevice, type Device } from "../runtime/device.js";
import { evaluate, read, readInto } from "../runtime/evaluate.js";
import { Transfer } from "../runtime/transfer.js";
import { holding, type Value } from "../runtime/value.js";
import { limitMethods } from "../support/arguments.js";
import { expected, TenstileError } from "../support/errors.js";
import {
  arrayDType,
  bytesOfArray,
  decodeElements,
  dtypeOfArray,
  isWidened,
  type TypedArray,
  toTypedArray,
} from "./encoding.js";
import type { ArrayOf, Item, ItemOf } from "./readings.js";
import { track, untrack } from "./scope.js";
import { isTracing, Storage } from "./storage.js";
import { converted, filled, quantized, rounded, viewed } from "./values.js";

export type Nested<T> = T | Nested<T>[];

/** Past about this length, V8 ends the process where it should throw. */
const MOST_NESTED = 2 ** 25;

/** A lazy n-dimensional array. Its ops are methods too. */
export class Tensor {
  readonly shape: Shape;
  readonly dtype: DType;
  readonly device: Device;
  #storage?: Storage;
  readonly #view?: View;

  /** @internal */
  constructor(device: Device, source: Value | Storage, view?: View) {
    this.#storage = source instanceof Storage ? source : new Storage(source);
    this.#storage.addTensor();
    this.#view = view;
    const { dtype, shape } = this.#storage.read().type;
    this.shape = Object.freeze([...(view?.shape ?? shape)]);
    this.dtype = dtype;
    this.device = device;
    track(this);
  }

  /** Computes it and leaves it on its device. */
  async eval(): Promise<this> {
    const base = this.#readable("eval").read();
    if (sizeOf(base.type.shape) > 0) await this.device.session.serving(evaluate([base]));
    return this;
  }

  /**
   * The elements in row-major order. bf16 and f8 widen to a `Float32Array`, and complex values are interleaved.
   *
   * Naming the tensor's dtype, which is checked, types the result.
   */
  data<D extends DType>(dtype: D): Promise<ArrayOf[D]>;
  data(dtype?: DType): Promise<TypedArray>;
  async data(dtype?: DType): Promise<TypedArray> {
    this.#expectDType("data", dtype);
    return toTypedArray(await this.#copyOfBytes("data"), this.dtype);
  }

  /** Nested arrays of numbers, or of booleans, bigints or `{ re, im }` as the dtype needs. */
  toArray<D extends DType>(dtype: D): Promise<Nested<ItemOf[D]>>;
  toArray(dtype?: DType): Promise<Nested<Item>>;
  async toArray(dtype?: DType): Promise<Nested<Item>> {
    this.#expectDType("toArray", dtype);
    if (sizeOf(this.shape.filter((length) => length > 0)) > MOST_NESTED) {
      throw new TenstileError(
        "OUT_OF_MEMORY",
        `toArray: ${formatType(this)} is too large for JavaScript's arrays. Use data()`,
      );
    }
    return nest(await this.#items("toArray"), this.shape);
  }

  /** Its one element, whatever its rank. */
  item<D extends DType>(dtype: D): Promise<ItemOf[D]>;
  item(dtype?: DType): Promise<Item>;
  async item(dtype?: DType): Promise<Item> {
    this.#expectDType("item", dtype);
    if (sizeOf(this.shape) !== 1)
      throw expected("item", "a shape of one element", this.shape, "INVALID_SHAPE");
    return (await this.#items("item"))[0];
  }

  /** The elements' own little-endian bytes, in row-major order. */
  async bytes(): Promise<Uint8Array> {
    return new Uint8Array(await this.#copyOfBytes("bytes"));
  }

  /** Like `data`, with no copy: disposes the tensor and hands over its buffer, or computes straight into `into`. */
  take(): Promise<TypedArray>;
  take<Into extends TypedArray>(into: Into): Promise<Into>;
  async take(into?: TypedArray): Promise<TypedArray> {
    this.#readable("take");
    const destination = into === undefined ? undefined : this.#checkDestination(into);
    if (sizeOf(this.shape) === 0) {
      this.dispose();
      return into ?? toTypedArray(new ArrayBuffer(0), this.dtype);
    }
    if (!destination) {
      const reading = this.device.session.serving(read(this.#inRowMajorOrder()));
      this.dispose();
      return toTypedArray(await reading, this.dtype);
    }
    const value = this.#widened();
    await holding([value], () => {
      this.dispose();
      return this.device.session.serving(readInto(value, destination));
    });
    return into as TypedArray;
  }

  /** The same elements on another device. */
  to(destination: Device | string): Tensor {
    const device = checkDevice("to", destination ?? null);
    const { session } = device;
    const value = this.value("to");
    if (session === value.session) return new Tensor(device, value);
    if (isTracing()) throw new TenstileError("UNSUPPORTED", "to: a jitted function must stay on one device");
    if (sizeOf(this.shape) === 0) return new Tensor(device, filled(session, value.type, 0));
    const [moved] = new Transfer(value, session).outputs;
    // Quantizing again changes no value of a block float, and has a card store them so.
    return new Tensor(
      device,
      value.format && packedBitsOf(value.format) > 0 ? quantized(moved, value.format) : moved,
    );
  }

  /** Frees its memory now, and not when it is collected. Tensors that were made from it stay valid. */
  dispose(): void {
    this.#storage?.removeTensor();
    this.#storage = undefined;
    untrack(this);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  toString(): string {
    return `Tensor ${formatType(this)} on ${this.device.name}${this.#storage ? "" : " (disposed)"}`;
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return this.toString();
  }

  /** @internal */
  storage(where: string): Storage {
    if (!this.#storage)
      throw new TenstileError("DISPOSED", `${where}: the tensor ${formatType(this)} was disposed`);
    this.device.checkUsable(where);
    return this.#storage;
  }

  /** @internal */
  get isDisposed(): boolean {
    return !this.#storage;
  }

  /** @internal Set if it is a result of `quantize`, or a view of one. */
  get format(): StorageFormat | undefined {
    return this.#storage?.format;
  }

  /** @internal Its window on its storage. */
  get view(): View {
    return this.#view ?? contiguousView(this.shape);
  }

  /** @internal Its elements as they are now. */
  value(where: string): Value {
    const base = this.storage(where).read();
    return this.#view ? viewed(base, this.#view) : base;
  }

  #readable(where: string): Storage {
    if (isTracing())
      throw new TenstileError("UNSUPPORTED", `${where}: a jitted function cannot compute or read tensors`);
    return this.storage(where);
  }

  /** A view that only reshapes has the very bytes of its base. */
  #inRowMajorOrder(): Value {
    const base = this.storage("read").read();
    const isWhole = sizeOf(this.shape) === sizeOf(base.type.shape) && isContiguous(this.view);
    return isWhole ? base : this.value("read");
  }

  #widened(): Value {
    return isWidened(this.dtype)
      ? converted(rounded(this.#inRowMajorOrder()), "f32")
      : this.#inRowMajorOrder();
  }

  async #copyOfBytes(where: string): Promise<ArrayBuffer> {
    const base = this.#readable(where).read();
    if (sizeOf(this.shape) === 0) return new ArrayBuffer(0);
    const value = this.#inRowMajorOrder();
    return this.device.session.serving(value === base ? read(base) : read(value, [base]));
  }

  async #items(where: string): Promise<Item[]> {
    const elements = decodeElements(await this.#copyOfBytes(where), this.dtype);
    return this.dtype === "bool" ? elements.map(Boolean) : elements;
  }

  #expectDType(where: string, dtype: DType | undefined): void {
    if (dtype === undefined || checkDType(where, dtype) === this.dtype) return;
    throw new TenstileError(
      "INVALID_DTYPE",
      `${where}: the tensor is ${formatType(this)}, not ${dtype}. Use cast to convert it`,
    );
  }

  #checkDestination(into: TypedArray): Uint8Array {
    const dtype = arrayDType(this.dtype);
    const length = sizeOf(this.shape) * (categoryOf(this.dtype) === "complex" ? 2 : 1);
    if (dtypeOfArray(into) !== dtype)
      throw expected("take", `a typed array of ${dtype}`, into, "INVALID_DTYPE");
    if (into.length !== length)
      throw expected("take", `room for ${length} values`, into.length, "INVALID_SHAPE");
    // Another thread is about to write to this memory, so it must not move or shrink.
    if (Reflect.get(into.buffer, "resizable")) throw expected("take", "an array of a fixed size", into);
    markAsUntransferable(into.buffer);
    return bytesOfArray(into);
  }
}

limitMethods(Tensor.prototype, {
  eval: 0,
  data: 1,
  toArray: 1,
  item: 1,
  bytes: 0,
  take: 1,
  to: 1,
  dispose: 0,
  toString: 0,
  [Symbol.dispose]: 0,
});

function nest<T>(elements: T[], shape: Shape): Nested<T> {
  let level: Nested<T>[] = elements;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    const [items, length] = [level, shape[axis]];
    level = Array.from({ length: sizeOf(shape.slice(0, axis)) }, (_, i) =>
      items.slice(i * length, (i + 1) * length),
    );
  }
  return level[0];
}

export function checkTensor(where: string, value: unknown): Tensor {
  if (value instanceof Tensor) return value;
  throw expected(where, "a tensor", value);
}

/** The one device that these tensors are on, or the default if there are none. Other values are passed over. */
export function deviceOf(where: string, operands: readonly unknown[]): Device {
  let device: Device | undefined;
  for (const operand of operands) {
    if (!(operand instanceof Tensor)) continue;
    device ??= operand.device;
    if (operand.device.session === device.session) continue;
    const names =
      device.name === operand.device.name
        ? `two openings of ${device.name}`
        : `${device.name} and ${operand.device.name}`;
    throw new TenstileError(
      "DEVICE_MISMATCH",
      `${where}: the tensors are on ${names}. Move one with to(device)`,
    );
  }
  return device ?? checkDevice(where);
}
