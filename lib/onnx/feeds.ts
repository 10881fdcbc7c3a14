// A run's inputs on their way to the device, and its outputs on their way back.

import { SMALLEST_POOLED } from "../addon/memory.js";
import type { DType } from "../ir/dtype.js";
import type { Shape, TensorType } from "../ir/shape.js";
import type { Device } from "../runtime/device.js";
import { read } from "../runtime/evaluate.js";
import { Value } from "../runtime/value.js";
import { expected } from "../support/errors.js";
import { hostValue } from "../tensor/create.js";
import { bytesOfArray, copyToHost, encodeElements, type TypedArray } from "../tensor/encoding.js";
import { nameOfDType } from "./file/data-types.js";
import type { Port } from "./file/graph.js";
import { arrayOf, checkContents, Tensor, type TensorLike } from "./tensor.js";
import { type Elements, elementsIn, narrowestFor } from "./trace/static.js";

/** The large buffers that runs have given out. They cannot move to another thread, so a plan can read them in place. */
const outputs = new WeakSet<ArrayBufferLike>();

export class Feed {
  readonly type: TensorType;
  /** On a card, a narrower dtype for 64-bit integers. A mask has the narrowest, which bounds arithmetic on it. */
  readonly storedDType: DType;
  /** Its contents, if the plan is made for them. */
  pinned?: Elements;
  private readonly data: TypedArray;
  private made?: Value;
  private isBorrowed = false;

  constructor(
    private readonly device: Device,
    { name, dtype, shape: axes }: Port,
    given: TensorLike,
  ) {
    const where = `run: the input ${name}`;
    if (Object(given) !== given) throw expected(where, "a tensor", given);
    this.data = checkContents(where, given);
    const [wanted, shape] = [nameOfDType(dtype as DType), [...given.dims]];
    if (given.type !== wanted) throw expected(where, `the type ${wanted}`, given.type, "INVALID_DTYPE");
    const fits = (axis: number | string, i: number): boolean => typeof axis === "string" || axis === shape[i];
    if (axes && (axes.length !== shape.length || !axes.every(fits)))
      throw expected(
        where,
        `the dims [${axes.map((axis) => (axis === "" ? "?" : axis))}]`,
        shape,
        "INVALID_SHAPE",
      );
    this.type = { dtype: dtype as DType, shape };
    const narrow = dtype === "i64" && device.name !== "cpu" && narrowestFor(this.data, ["bool", "i32"]);
    this.storedDType = narrow || this.type.dtype;
  }

  pin(): void {
    this.pinned = elementsIn(copyToHost(bytesOfArray(this.data)), this.type.dtype);
  }

  /** One plan serves all the feeds with the same key. */
  get key(): string {
    const contents = this.pinned && Buffer.from(bytesOfArray(this.data)).toString("base64");
    return `${this.type.shape} ${contents ?? this.storedDType}`;
  }

  /** With `mayBorrow`, only one plan may read it. A decoder's cache then goes round without a copy. */
  value(mayBorrow = false): Value {
    if (this.made) return this.made;
    const { data, device, storedDType } = this;
    const type = { ...this.type, dtype: storedDType };
    const isWhole = outputs.has(data.buffer) && data.byteLength === data.buffer.byteLength;
    this.isBorrowed = mayBorrow && isWhole && device.name === "cpu" && type.dtype !== "bool";
    if (this.isBorrowed)
      this.made = new Value(device.session, type, { kind: "host", bytes: data.buffer as ArrayBuffer });
    else if (storedDType === this.type.dtype)
      this.made = hostValue(device.session, type, copyToHost(bytesOfArray(data)));
    else this.made = hostValue(device.session, type, encodeElements("run", data, storedDType));
    return this.made.retain();
  }

  /** Once nothing else holds its value. */
  async release(): Promise<void> {
    const { made } = this;
    this.made = undefined;
    if (made && this.isBorrowed && made.state.kind === "host") made.disown();
    // Reading a value that nothing else holds takes its buffer from the device.
    const returned = made && this.isBorrowed && made.state.kind === "resident" ? read(made) : undefined;
    made?.release();
    await returned;
  }
}

/** `stored` is the dtype of the bytes, which are taken over. */
export function outputOf(bytes: ArrayBuffer, stored: DType, dtype: DType, shape: Shape): Tensor {
  const data =
    stored === dtype
      ? arrayOf(bytes, dtype)
      : BigInt64Array.from(arrayOf(bytes, stored) as Int32Array, BigInt);
  if (stored === dtype && bytes.byteLength >= SMALLEST_POOLED) outputs.add(bytes);
  return new Tensor(nameOfDType(dtype), data, shape);
}
