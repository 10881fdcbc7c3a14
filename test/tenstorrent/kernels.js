// Builds fused kernels by hand, for tests below the scheduler.
import { laneOf } from "#lib/graph/dtype.js";
import { contiguousView } from "#lib/graph/view.js";

export function whole(slot, dtype, shape) {
  return { slot, buffer: { dtype, shape }, view: contiguousView(shape) };
}

export function loadOf(access) {
  const step = { op: "load", operand: 0, lane: laneOf(access.buffer.dtype), args: [] };
  return { steps: [step], operands: [access], scalars: [] };
}

export function justHead(lane) {
  return { steps: [{ op: "head", lane, args: [] }], operands: [], scalars: [] };
}
