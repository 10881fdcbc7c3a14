import { categoryOf } from "../ir/dtype.js";
import {
  formatInfoOf,
  isStorageFormat,
  STORAGE_FORMAT_NAMES,
  type StorageFormat,
} from "../ir/storage-formats.js";
import { contiguousView } from "../ir/view.js";
import { expected } from "../support/errors.js";
import { checkTensor, Tensor } from "./tensor.js";
import { converted, quantized, stretched } from "./values.js";

/**
 * Rounds floats to a storage format. The dtype stays, but for f64, which becomes f32 first.
 *
 * In "bfp8_b", each 16 along the last axis share an exponent and keep a sign and 7 bits, and a card stores a tile in
 * 1,088 bytes. "bfp4_b" keeps a sign and 3 bits, in 576 bytes.
 *
 * "q8" and "q4" are the best 8 and 4 bits that the device has. On a card they are those two. On the CPU each 32 share a
 * scale, and the result is f32.
 */
export function quantize(x: Tensor, format: StorageFormat): Tensor {
  const given = checkTensor("quantize", x).value("quantize");
  if (!isStorageFormat(format))
    throw expected("quantize", `a format (${STORAGE_FORMAT_NAMES.join(", ")})`, format);
  if (categoryOf(x.dtype) !== "float") throw expected("quantize", "floats", x.dtype, "INVALID_DTYPE");
  const stored = ((x.device.name !== "cpu" && formatInfoOf(format).onCard) || format) as StorageFormat;
  const value = x.dtype === "f64" ? converted(given, "f32") : given;
  if (x.shape.length >= 2) return new Tensor(x.device, quantized(value, stored));
  return new Tensor(
    x.device,
    quantized(stretched(value, [1, x.shape[0] ?? 1]), stored),
    contiguousView(x.shape),
  );
}
