import { categoryOf, type Element, laneOf } from "../graph/dtype.js";
import { isHead, type Node } from "../graph/node.js";
import { type ElementwiseOp, isElementwise } from "../graph/ops.js";
import type { Access, Expression, Step } from "./kernel.js";

const OVERFLOWING: ReadonlySet<string> = new Set([
  "add",
  "sub",
  "mul",
  "neg",
  "abs",
  "floorDivide",
  "matmul",
]);

/** Whether a node's value may leave its narrow integer dtype, and so must be wrapped back into it. */
export function wraps({ op, dtype }: Node): boolean {
  return OVERFLOWING.has(op) && categoryOf(dtype) === "integer" && laneOf(dtype) !== dtype;
}

/** The steps that compute `result` from the `members`, which come inputs first, and load all else. */
export function buildExpression(
  result: Node,
  members: readonly Node[],
  access: (node: Node) => Access,
): Expression {
  const steps: Step[] = [];
  const operands: Access[] = [];
  const scalars: Element[] = [];
  const numbers = new Map<Node, number>();
  const add = (step: Step): number => steps.push(step) - 1;

  function stepFor(node: Node): number {
    const lane = laneOf(node.dtype);
    // Each use of a constant gets its own scalar, so that the code does not depend on which constants are equal.
    if (node.op === "constant")
      return add({ op: "scalar", lane, args: [], scalar: scalars.push(node.value) - 1 });
    const number =
      numbers.get(node) ?? add({ op: "load", lane, args: [], operand: operands.push(access(node)) - 1 });
    numbers.set(node, number);
    return number;
  }

  function compute(node: Node): Step {
    const lane = laneOf(node.dtype);
    if (isHead(node)) return { op: "head", lane, args: [] };
    const [op, args] = [node.op as ElementwiseOp, node.inputs.map(stepFor)];
    return op === "cast" ? { op, lane, args, dtype: node.dtype } : { op, lane, args };
  }

  for (const node of [...members.filter(isHead), ...members.filter(({ op }) => isElementwise(op))]) {
    const number = add(compute(node));
    numbers.set(
      node,
      wraps(node) ? add({ op: "cast", lane: "i32", args: [number], dtype: node.dtype }) : number,
    );
  }
  stepFor(result);
  return { steps, operands, scalars };
}
