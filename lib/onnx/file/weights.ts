// From a tensor in a model's file, or in a file beside it, to its bytes.

import { BinaryReader } from "@bufbuild/protobuf/wire";
import { allocateHost } from "../../addon/memory.js";
import { checkShape } from "../../ir/arguments.js";
import { DTYPES, type DType } from "../../ir/dtype.js";
import { bytesOf, formatType, sizeOf, type TensorType } from "../../ir/shape.js";
import { copyToHost } from "../../tensor/encoding.js";
import { findDType, nameOfNumber } from "./data-types.js";
import type { TensorProto } from "./proto.js";

export type ReadExternal = (location: string, offset: number, length: number) => Promise<ArrayBuffer>;

/** 4-bit integers are held in 8 bits, which only the ops that dequantize cannot tell. */
const WIDENED: Readonly<Record<string, DType>> = { uint4: "u8", int4: "i8" };

export const isWidened = ({ dataType = 0 }: TensorProto): boolean => nameOfNumber(dataType) in WIDENED;

/** Undefined if tenstile has no such dtype. */
export function typeOf({ name, dims, dataType = 0 }: TensorProto): TensorType | undefined {
  const dtype = findDType(dataType) ?? WIDENED[nameOfNumber(dataType)];
  return dtype && { dtype, shape: checkShape(`the tensor ${name ?? ""}`, dims.map(Number)) };
}

export async function readTensor(
  proto: TensorProto,
  type: TensorType,
  readExternal: ReadExternal,
): Promise<ArrayBuffer> {
  const size = sizeOf(type.shape);
  const length = isWidened(proto) ? Math.ceil(size / 2) : bytesOf(type);
  const check = (found: number): void => {
    if (found !== length)
      throw new Error(
        `the tensor ${proto.name ?? ""} is ${formatType(type)}, but has ${found} bytes of data`,
      );
  };

  let bytes: ArrayBuffer;
  if (proto.isExternal) {
    const entries = new Map(proto.externalData.map(({ key, value }) => [key, value]));
    check(Number(entries.get("length") ?? length));
    bytes = await readExternal(entries.get("location") ?? "", Number(entries.get("offset") ?? 0), length);
  } else if (proto.varintData.length > 0) {
    const varints = Buffer.concat(proto.varintData);
    const width = DTYPES[type.dtype].bytes;
    check(width * varints.reduce((count, byte) => count + Number(byte < 0x80), 0));
    bytes = fromVarints(varints, width, length);
  } else {
    const data = proto.rawData ?? Buffer.concat(proto.fixedData);
    check(data.length);
    bytes = copyToHost(data);
  }
  return isWidened(proto) ? fromNibbles(new Uint8Array(bytes), size, type.dtype === "i8") : bytes;
}

function fromVarints(varints: Uint8Array, width: number, length: number): ArrayBuffer {
  const [reader, bytes] = [new BinaryReader(varints), Buffer.from(allocateHost(length))];
  for (let at = 0; at < length; at += width) {
    if (width === 8) bytes.writeBigInt64LE(reader.int64() as bigint, at);
    else bytes.writeIntLE((reader.int32() << (32 - 8 * width)) >> (32 - 8 * width), at, width);
  }
  return bytes.buffer as ArrayBuffer;
}

function fromNibbles(pairs: Uint8Array, size: number, isSigned: boolean): ArrayBuffer {
  const values = new Int8Array(allocateHost(size));
  for (let i = 0; i < size; i++) {
    const nibble = (pairs[i >>> 1] >> (4 * (i & 1))) & 15;
    values[i] = isSigned && nibble > 7 ? nibble - 16 : nibble;
  }
  return values.buffer as ArrayBuffer;
}
