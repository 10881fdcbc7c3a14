// The few ways of making a value from others, from which every op is put together.

import { checkShape } from "../ir/arguments.js";
import type { DType, Element } from "../ir/dtype.js";
import { castElement } from "../ir/element.js";
import { isNarrowFloat } from "../ir/narrow-float.js";
import { type ElementwiseOp, resultDType, type UniformOp } from "../ir/ops/elementwise.js";
import type { Operation } from "../ir/ops/index.js";
import { quantizedDType } from "../ir/ops/quantize.js";
import { broadcastShapes, type Shape, sameShape, sizeOf, type TensorType } from "../ir/shape.js";
import { packedBitsOf, type StorageFormat } from "../ir/storage-formats.js";
import { broadcastView, contiguousView, reshapeView, sameWalk, type View } from "../ir/view.js";
import type { Session } from "../runtime/session.js";
import { Transfer } from "../runtime/transfer.js";
import { Value } from "../runtime/value.js";

export function constant(session: Session, type: TensorType, value: Element): Value {
  const made = new Value(session, type, {
    kind: "pending",
    operation: { op: "constant", value },
    inputs: [],
  });
  if (typeof value === "number") made.uniform = value;
  return made;
}

/** A whole number, or NaN, in any dtype. */
export function filled(session: Session, type: TensorType, value: number): Value {
  return constant(session, type, castElement(value, "f64", type.dtype));
}

/** An empty result needs no computing, so it becomes a constant and no graph ever holds one. */
export function derive(operation: Operation, type: TensorType, inputs: readonly Value[]): Value {
  const { session } = inputs[0];
  if (sizeOf(type.shape) === 0) return filled(session, type, 0);
  return new Value(session, type, { kind: "pending", operation, inputs });
}

/** The outputs of an op that has several, none of them empty. `operationFor` gives the operation of each. */
export function deriveEach(
  operationFor: (output: number) => Operation,
  types: readonly TensorType[],
  inputs: readonly Value[],
  referenceInputs?: readonly Value[],
): Value[] {
  const siblings: Value[] = [];
  for (const [output, type] of types.entries())
    siblings.push(
      new Value(inputs[0].session, type, {
        kind: "pending",
        operation: operationFor(output),
        inputs,
        referenceInputs,
        siblings,
      }),
    );
  return siblings;
}

export function broadcasting(op: ElementwiseOp, dtype: DType, inputs: readonly Value[]): Value {
  const shapes = inputs.map(({ type }) => type.shape);
  const shape = shapes.length === 1 ? shapes[0] : checkShape(op, broadcastShapes(op, shapes));
  return derive({ op }, { dtype, shape }, inputs);
}

/** An op of the table on values that already have one dtype. */
export function apply(op: UniformOp, ...inputs: Value[]): Value {
  return broadcasting(op, resultDType(op, inputs[0].type.dtype), inputs);
}

export function select(condition: Value, a: Value, b: Value): Value {
  return broadcasting("where", a.type.dtype, [condition, a, b]);
}

export function converted(value: Value, dtype: DType): Value {
  return value.type.dtype === dtype
    ? value
    : derive({ op: "cast" }, { dtype, shape: value.type.shape }, [value]);
}

/** Within a kernel a narrow float has f32's precision. This gives what storing it would. */
export function rounded(value: Value): Value {
  const { state, type } = value;
  const isStored = state.kind !== "pending" || ["view", "update", "quantize"].includes(state.operation.op);
  return isStored || !isNarrowFloat(type.dtype) ? value : derive({ op: "cast" }, type, [value]);
}

/** Matrices that are still on their way to a card are quantized as they are uploaded, so it needs no plain copy. */
export function quantized(matrices: Value, format: StorageFormat): Value {
  const { state, session } = matrices;
  const { dtype, shape } = matrices.type;
  const isStored = session.name !== "cpu" && packedBitsOf(format) > 0;
  const isMoving = state.kind === "promised" && state.call instanceof Transfer && !matrices.format;
  const made =
    isStored && isMoving
      ? new Transfer(state.call.inputs[0], session).outputs[0]
      : derive({ op: "quantize", format }, { dtype: quantizedDType(dtype, format), shape }, [matrices]);
  made.format = format;
  return made;
}

export function viewed(base: Value, view: View): Value {
  if (sameWalk(view, contiguousView(base.type.shape))) return base;
  return derive({ op: "view", view }, { dtype: base.type.dtype, shape: view.shape }, [base]);
}

/** A view of a view is one view of its base. One that is held may be being computed, and its base overwritten. */
function windowOf(value: Value): { base: Value; view: View } {
  const { state } = value;
  if (value.references === 0 && state.kind === "pending" && state.operation.op === "view")
    return { base: state.inputs[0], view: state.operation.view };
  return { base: value, view: contiguousView(value.type.shape) };
}

export function restrided(value: Value, change: (view: View) => View): Value {
  const { base, view } = windowOf(value);
  return viewed(base, change(view));
}

export function stretched(value: Value, shape: Shape): Value {
  return sameShape(value.type.shape, shape) ? value : restrided(value, (view) => broadcastView(view, shape));
}

export function reshaped(value: Value, shape: Shape): Value {
  const { base, view } = windowOf(value);
  const strided = reshapeView(view, shape);
  return strided ? viewed(base, strided) : copied(value, shape);
}

/** The elements in row-major order, in a buffer of their own of this shape. */
export function copied(value: Value, shape: Shape = value.type.shape): Value {
  return updated(
    blank(value.session, { dtype: value.type.dtype, shape }),
    contiguousView(value.type.shape),
    value,
  );
}

export function blank(session: Session, type: TensorType): Value {
  return new Value(session, type, { kind: "pending", operation: { op: "blank" }, inputs: [] });
}

export function updated(base: Value, view: View, value: Value): Value {
  return sizeOf(view.shape) === 0 ? base : derive({ op: "update", view }, base.type, [base, value]);
}
