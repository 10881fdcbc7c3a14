import { expected } from "../errors.js";
import { categoryOf } from "../graph/dtype.js";
import { contiguousView } from "../graph/view.js";
import { checkTensor, Tensor } from "./tensor.js";
import { converted, quantized, stretched } from "./values.js";

/**
 * Rounds floats so that each 16 along the last axis share an exponent, and keep a sign and 7 bits. A card stores the
 * result in 1,088 bytes a tile. The dtype stays, but for f64, which becomes f32 first.
 */
export function quantize(x: Tensor, format: "bfp8_b"): Tensor {
  const given = checkTensor("quantize", x).value("quantize");
  if (format !== "bfp8_b") throw expected("quantize", 'the format "bfp8_b"', format);
  if (categoryOf(x.dtype) !== "float") throw expected("quantize", "floats", x.dtype, "INVALID_DTYPE");
  const value = x.dtype === "f64" ? converted(given, "f32") : given;
  if (x.shape.length >= 2) return new Tensor(x.device, quantized(value));
  return new Tensor(x.device, quantized(stretched(value, [1, x.shape[0] ?? 1])), contiguousView(x.shape));
}
