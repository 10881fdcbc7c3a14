// What the passes that recognise spelled-out ops look for.

import { computeTypeOf } from "../../ir/dtype.js";
import type { Node } from "../../ir/node.js";
import { sameWalk } from "../../ir/view.js";

/** Exporters round their constants to f32, or to fewer digits. */
const TOLERANCE = 1e-4;

export const isF32 = ({ dtype }: Node): boolean => computeTypeOf(dtype) === "f32";

export const constantIn = (node: Node): number | undefined =>
  node.op === "constant" ? Number(node.value) : undefined;

export const isNear = (value: number | undefined, wanted: number): boolean =>
  value !== undefined && Math.abs(value / wanted - 1) < TOLERANCE;

/** Each use of a view is a node of its own. */
export const areSame = (a: Node, b: Node): boolean =>
  a === b || (a.op === "view" && b.op === "view" && a.inputs[0] === b.inputs[0] && sameWalk(a.view, b.view));

/** For a commutative op with one constant input: the other input, and the constant. */
export function besideConstant(node: Node, op: "add" | "mul"): [Node, number] | undefined {
  if (node.op !== op) return undefined;
  const side = node.inputs.findIndex((input) => input.op === "constant");
  return side < 0 ? undefined : [node.inputs[1 - side], constantIn(node.inputs[side]) as number];
}

/** A node as another times a constant, which may be 1. */
export function asScaled(node: Node): [Node, number] {
  const divisor = node.op === "div" ? constantIn(node.inputs[1]) : undefined;
  return divisor ? [node.inputs[0], 1 / divisor] : (besideConstant(node, "mul") ?? [node, 1]);
}
