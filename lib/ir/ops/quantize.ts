import { TenstileError } from "../../support/errors.js";
import { cast, padded, viewed } from "../build.js";
import { computeTypeOf, type DType } from "../dtype.js";
import { chunks } from "../reference/arrays.js";
import { sameShape, sizeOf } from "../shape.js";
import { formatInfoOf, panelBitsOf, type StorageFormat } from "../storage-formats.js";
import { contiguousView } from "../view.js";
import type { OpDefinition } from "./definition.js";

/** Rounds matrices of floats to a storage format. Its kernel writes a buffer of that format. */
export interface Quantize {
  readonly op: "quantize";
  readonly format: StorageFormat;
}

/** No narrow float holds every product of a scale and a number of steps. */
export function quantizedDType(dtype: DType, format: StorageFormat): DType {
  return panelBitsOf(format) > 0 ? "f32" : dtype;
}

export const quantize = {
  arity: () => 1,
  anchor: { reads: "views", writes: "buffer", shape: ({ shape }) => shape },
  *rules({ format, dtype, shape, inputs: [x] }) {
    yield [
      computeTypeOf(x.dtype) === "f32" && dtype === quantizedDType(x.dtype, format),
      "the input must be f32 or narrower, and give its dtype",
    ];
    yield [sameShape(x.shape, shape) && shape.length >= 2, "the input must be matrices of its shape"];
  },
  attributes: ({ format }) => [format],
  reference({ format, shape }, [values]) {
    const { blockLength, round, columnScales } = formatInfoOf(format);
    const rows = chunks(values as number[], shape[shape.length - 1]);
    const rounded = (row: readonly number[]): number[] => chunks(row, blockLength).flatMap(round);
    const scales = columnScales?.(rows);
    if (!scales) return rows.flatMap(rounded);
    return rows.flatMap((row) =>
      rounded(row.map((x, column) => Math.fround(x / scales[column]))).map((x, column) =>
        Math.fround(x * scales[column]),
      ),
    );
  },
  decompose({ format, dtype, shape, inputs: [x] }) {
    const { blockLength, roundByOps } = formatInfoOf(format);
    if (!roundByOps) throw new TenstileError("INTERNAL", `Only the CPU quantizes to ${format}`);
    const whole = shape.with(-1, Math.ceil(shape[shape.length - 1] / blockLength) * blockLength);
    const blocks = viewed(padded(x, whole, 0), contiguousView([sizeOf(whole) / blockLength, blockLength]));
    return viewed(cast(roundByOps(blocks), dtype), { ...contiguousView(whole), shape });
  },
} satisfies OpDefinition<Quantize>;
