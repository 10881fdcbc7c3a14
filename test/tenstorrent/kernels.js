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

export function viewed(access, change) {
  return { ...access, view: change(access.view) };
}

/** Row-major coordinates of every element of a shape. */
export function* coordinatesOf(shape) {
  if (shape.length === 0) return yield [];
  for (const outer of coordinatesOf(shape.slice(0, -1))) {
    for (let last = 0; last < shape.at(-1); last++) yield [...outer, last];
  }
}

export function offsetIn({ offset, strides }, coordinates) {
  return coordinates.reduce((sum, coordinate, axis) => sum + coordinate * strides[axis], offset);
}

/** A view's elements in row-major order. */
export function elementsOf(values, view) {
  return Array.from(coordinatesOf(view.shape), (coordinates) => values[offsetIn(view, coordinates)]);
}

export function reduceKernel(op, dtype, shape, axes) {
  const head = { kind: "reduce", op, shape, axes, correction: 0, input: loadOf(whole(0, dtype, shape)) };
  const kept = shape.map((length, axis) => (axes.includes(axis) ? 1 : length));
  const gives = op === "argmax" ? "i32" : dtype;
  return { shape: kept, head, body: justHead(laneOf(gives)), output: whole(1, gives, kept) };
}

export function normalizeKernel(op, shape, axis) {
  const head = { kind: "normalize", op, axis, epsilon: 1e-5, input: loadOf(whole(0, "f32", shape)) };
  return { shape, head, body: justHead("f32"), output: whole(1, "f32", shape) };
}

export function matmulKernel(a, b, precision = "high") {
  const shape = [...a.view.shape.slice(0, -1), b.view.shape.at(-1)];
  const lane = laneOf(a.buffer.dtype);
  const head = { kind: "matmul", a, b, precision };
  return { shape, head, body: justHead(lane), output: whole(2, lane, shape) };
}

/** Adds an operand to a kernel's head. */
export function plus(kernel, operand) {
  const steps = [
    ...justHead("f32").steps,
    ...loadOf(operand).steps,
    { op: "add", lane: "f32", args: [0, 1] },
  ];
  return { ...kernel, body: { steps, operands: [operand], scalars: [] } };
}

/** Adds up operands and a scalar. */
export function sumKernel(operands, output, scalar = 0) {
  const steps = [{ op: "scalar", scalar: 0, lane: "f32", args: [] }];
  for (const operand of operands.keys()) {
    steps.push({ op: "load", operand, lane: "f32", args: [] });
    steps.push({ op: "add", lane: "f32", args: [steps.length - 2, steps.length - 1] });
  }
  return { shape: output.view.shape, body: { steps, operands, scalars: [scalar] }, output };
}
