import { cast, padded, viewed } from "../build.js";
import { computeTypeOf } from "../dtype.js";
import { chunks } from "../reference/arrays.js";
import { sameShape, sizeOf } from "../shape.js";
import { STORAGE_FORMATS, type StorageFormat } from "../storage-formats.js";
import { contiguousView } from "../view.js";
import type { OpDefinition } from "./definition.js";

/** Rounds matrices of floats to a storage format, and keeps their dtype. Its kernel writes a buffer of that format. */
export interface Quantize {
  readonly op: "quantize";
  readonly format: StorageFormat;
}

export const quantize = {
  arity: () => 1,
  anchor: { reads: "views", writes: "buffer", shape: ({ shape }) => shape },
  *rules({ dtype, shape, inputs: [x] }) {
    yield [
      computeTypeOf(dtype) === "f32" && dtype === x.dtype,
      "the input must be of its dtype, f32 or narrower",
    ];
    yield [sameShape(x.shape, shape) && shape.length >= 2, "the input must be matrices of its shape"];
  },
  attributes: ({ format }) => [format],
  reference({ format, shape }, [values]) {
    const { blockLength, round } = STORAGE_FORMATS[format];
    const rows = chunks(values as number[], shape[shape.length - 1]);
    return rows.flatMap((row) => chunks(row, blockLength).flatMap(round));
  },
  decompose({ format, dtype, shape, inputs: [x] }) {
    const { blockLength, roundByOps } = STORAGE_FORMATS[format];
    const whole = shape.with(-1, Math.ceil(shape[shape.length - 1] / blockLength) * blockLength);
    const blocks = viewed(padded(x, whole, 0), contiguousView([sizeOf(whole) / blockLength, blockLength]));
    return viewed(cast(roundByOps(blocks), dtype), { ...contiguousView(whole), shape });
  },
} satisfies OpDefinition<Quantize>;
