// Builds fused kernels by hand, for tests below the scheduler.
import { computeTypeOf } from "#lib/ir/dtype.js";
import { contiguousView } from "#lib/ir/view.js";

export function whole(slot, dtype, shape) {
  return { slot, buffer: { dtype, shape }, view: contiguousView(shape) };
}

export function loadOf(access) {
  const step = { op: "load", operand: 0, computeType: computeTypeOf(access.buffer.dtype), args: [] };
  return { steps: [step], operands: [access], scalars: [] };
}

export function justAnchor(computeType) {
  return { steps: [{ op: "anchor", computeType, args: [] }], operands: [], scalars: [] };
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

export function reduceKernel(kind, dtype, shape, axes) {
  const anchor = { op: "reduce", kind, axes, correction: 0, shape, prologue: loadOf(whole(0, dtype, shape)) };
  const kept = shape.map((length, axis) => (axes.includes(axis) ? 1 : length));
  const gives = kind === "argmax" ? "i32" : dtype;
  return { shape: kept, anchor, body: justAnchor(computeTypeOf(gives)), output: whole(1, gives, kept) };
}

export function normalizeKernel(kind, shape, axis) {
  const anchor = {
    op: "normalize",
    kind,
    axis,
    epsilon: 1e-5,
    shape,
    prologue: loadOf(whole(0, "f32", shape)),
  };
  return { shape, anchor, body: justAnchor("f32"), output: whole(1, "f32", shape) };
}

export function matmulKernel(a, b, precision = "high") {
  const shape = [...a.view.shape.slice(0, -1), b.view.shape.at(-1)];
  const computeType = computeTypeOf(a.buffer.dtype);
  const anchor = { op: "matmul", operands: [a, b], precision };
  return { shape, anchor, body: justAnchor(computeType), output: whole(2, computeType, shape) };
}

/** Adds an operand to a kernel's anchor. */
export function plus(kernel, operand) {
  const steps = [
    ...justAnchor("f32").steps,
    ...loadOf(operand).steps,
    { op: "add", computeType: "f32", args: [0, 1] },
  ];
  return { ...kernel, body: { steps, operands: [operand], scalars: [] } };
}

/** Adds up operands and a scalar. */
export function sumKernel(operands, output, scalar = 0) {
  const steps = [{ op: "scalar", scalar: 0, computeType: "f32", args: [] }];
  for (const operand of operands.keys()) {
    steps.push({ op: "load", operand, computeType: "f32", args: [] });
    steps.push({ op: "add", computeType: "f32", args: [steps.length - 2, steps.length - 1] });
  }
  return { shape: output.view.shape, body: { steps, operands, scalars: [scalar] }, output };
}
