// Changes of shape that a kernel's views all make together.

import { changeAccess, type Expression, type Kernel } from "../../../compiler/kernel.js";
import { TILE_SIDE } from "../../../ir/shape.js";
import type { View } from "../../../ir/view.js";
import { tilesIn } from "../storage.js";

export type ViewChange = (view: View) => View;

export function changeExpression(expression: Expression, change: ViewChange): Expression {
  return { ...expression, operands: expression.operands.map((operand) => changeAccess(operand, change)) };
}

/** Changes the body's and the output's views, and with them the kernel's shape. The anchor is left behind. */
export function changeBody({ body, output }: Kernel, change: ViewChange): Kernel {
  const changed = changeAccess(output, change);
  return { shape: changed.view.shape, body: changeExpression(body, change), output: changed };
}

/** Breaks the last axis into rows of 32, or leaves a single element as one row. */
export function wrapped({ shape, strides, offset }: View): View {
  const [length, stride] = [shape[shape.length - 1], strides[strides.length - 1]];
  return {
    shape: shape.toSpliced(-1, 1, tilesIn(length), Math.min(length, TILE_SIDE)),
    strides: strides.toSpliced(-1, 0, stride * TILE_SIDE),
    offset,
  };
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
