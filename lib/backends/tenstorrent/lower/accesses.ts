// Changes of shape that a kernel's views all make together.
import type { View } from "../../../graph/view.js";
import type { Access, Expression } from "../../../schedule/kernel.js";

export type ViewChange = (view: View) => View;

export function changeAccess(access: Access, change: ViewChange): Access {
  const { view, lookup } = access;
  return {
    ...access,
    view: change(view),
    lookup: lookup && { ...lookup, indices: changeAccess(lookup.indices, change) },
  };
}

export function changeExpression(expression: Expression, change: ViewChange): Expression {
  return { ...expression, operands: expression.operands.map((operand) => changeAccess(operand, change)) };
}

/** Swaps the last two axes. */
export function transposed({ shape, strides, offset }: View): View {
  const swapped = (values: readonly number[]): number[] => [
    ...values.slice(0, -2),
    ...values.slice(-2).reverse(),
  ];
  return { shape: swapped(shape), strides: swapped(strides), offset };
}

/** Adds an axis along which the view repeats, with `after` axes after it. */
export function withAxis({ shape, strides, offset }: View, after: number, length: number): View {
  const at = shape.length - after;
  return { shape: shape.toSpliced(at, 0, length), strides: strides.toSpliced(at, 0, 0), offset };
}
