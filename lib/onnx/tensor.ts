import { checkShape } from "../ir/arguments.js";
import { categoryOf, DTYPES, type DType } from "../ir/dtype.js";
import { sizeOf } from "../ir/shape.js";
import { expected } from "../support/errors.js";
import { dtypeOfArray, encodeElements, type TypedArray, toTypedArray } from "../tensor/encoding.js";
import { dtypeOfName, nameOfDType, TYPE_NAMES, type TypeName } from "./file/data-types.js";

/** What a session takes. The tensors of onnxruntime-common are such. */
export interface TensorLike {
  readonly type: string;
  readonly data: unknown;
  readonly dims: readonly number[];
}

type Values = TypedArray | readonly (number | bigint | boolean)[];

/** As in onnxruntime, a float that JavaScript has no array for is given as its bits. */
function bitsDType(dtype: DType): DType {
  const { bytes } = DTYPES[dtype];
  if (dtype !== "bool" && (categoryOf(dtype) !== "float" || bytes > 2)) return dtype;
  return bytes === 1 ? "u8" : "u16";
}

export function arrayOf(bytes: ArrayBuffer, dtype: DType): TypedArray {
  return toTypedArray(bytes, dtype === "f16" && "Float16Array" in globalThis ? dtype : bitsDType(dtype));
}

export function checkTypeName(where: string, type: unknown): DType {
  if (TYPE_NAMES.includes(type as TypeName)) return dtypeOfName(type as TypeName);
  throw expected(where, `a type (${TYPE_NAMES.join(", ")})`, type, "INVALID_DTYPE");
}

export function checkContents(where: string, { type, data, dims }: TensorLike): TypedArray {
  const dtype = checkTypeName(where, type);
  if (![dtype, bitsDType(dtype)].includes(dtypeOfArray(data) as DType))
    throw expected(where, `the typed array of ${type}`, data, "INVALID_DTYPE");
  const [array, size] = [data as TypedArray, sizeOf(checkShape(where, dims))];
  if (array.length === size) return array;
  throw expected(where, `${size} elements for the dims [${dims}]`, array.length, "INVALID_SHAPE");
}

/** An input or output of an ONNX model, in the host's memory, as in onnxruntime-common. */
export class Tensor implements TensorLike {
  readonly type: TypeName;
  /** In row-major order. Floats that JavaScript has no array for are given as their bits. */
  readonly data: TypedArray;
  readonly dims: readonly number[];
  /** The number of elements. */
  readonly size: number;
  readonly location = "cpu";

  /** It keeps a typed array, and copies any other. With no `dims` it is a vector. */
  constructor(type: TypeName, data: Values, dims?: readonly number[]);
  constructor(data: TypedArray | readonly boolean[], dims?: readonly number[]);
  constructor(...args: unknown[]) {
    if (typeof args[0] !== "string") {
      const isFlags = Array.isArray(args[0]) && typeof args[0][0] === "boolean";
      const dtype = isFlags ? "bool" : dtypeOfArray(args[0]);
      if (!dtype) throw expected("Tensor", "a type, a typed array or booleans", args[0], "INVALID_DTYPE");
      args.unshift(nameOfDType(dtype));
    }
    const [type, values, dims = [values?.length], extra] = args as [TypeName, Values, number[]?, unknown?];
    if (extra !== undefined) throw expected("Tensor", "no further argument", extra);
    const dtype = checkTypeName("Tensor", type);
    const data = Array.isArray(values) ? arrayOf(encodeElements("Tensor", values, dtype), dtype) : values;
    this.data = checkContents("Tensor", { type, data, dims });
    this.type = type;
    this.dims = [...dims];
    this.size = this.data.length;
  }

  /** Gives `data`. */
  async getData(): Promise<TypedArray> {
    return this.data;
  }

  /** The same data with other dims. */
  reshape(dims: readonly number[]): Tensor {
    return new Tensor(this.type, this.data, dims);
  }

  /** Does nothing, since the garbage collector frees its data. */
  dispose(): void {}
}
