// How the CPU stores q8 and q4. See native/cpu/quantized/matrix.h.
import { bytesOf, sizeOf, type TensorType } from "../../ir/shape.js";
import { formatInfoOf, panelBitsOf } from "../../ir/storage-formats.js";

const ROW_UNIT = 32;
/** An odd number of blocks leaves room for one more scale. */
const SCALE_BYTES = 2;
const COLUMN_SCALE_BYTES = 4;

export const isInPanels = ({ format }: TensorType): boolean => panelBitsOf(format) > 0;

/** All of a buffer's matrices make one. */
export function matrixOf({ shape }: TensorType): [rows: number, depth: number] {
  return [sizeOf(shape.slice(0, -1)), shape[shape.length - 1]];
}

export function storedBytesOf(type: TensorType): number {
  if (!type.format || !isInPanels(type)) return bytesOf(type);
  const [rows, depth] = matrixOf(type);
  const { blockLength, blockBytes } = formatInfoOf(type.format);
  const blocks = Math.ceil(depth / blockLength);
  const rowBytes = blocks * blockBytes + (blocks % 2) * SCALE_BYTES;
  return Math.ceil(rows / ROW_UNIT) * ROW_UNIT * rowBytes + blocks * blockLength * COLUMN_SCALE_BYTES;
}
