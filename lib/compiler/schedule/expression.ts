import { categoryOf, computeTypeOf, type Element } from "../../ir/dtype.js";
import type { Node } from "../../ir/node.js";
import { type ElementwiseOp, infoOf, isElementwise, isUniformOp } from "../../ir/ops/elementwise.js";
import { isAnchor } from "../../ir/ops/index.js";
import type { Access, Expression, Step } from "../kernel.js";

/** Whether a node's value may leave its narrow integer dtype, and so must be wrapped back into it. */
export function wraps({ op, dtype }: Node): boolean {
  const overflows = isUniformOp(op) ? !infoOf(op).neverWraps : op === "matmul";
  return overflows && categoryOf(dtype) === "integer" && computeTypeOf(dtype) !== dtype;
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
    const computeType = computeTypeOf(node.dtype);
    // Each use of a constant gets its own scalar, so that the code does not depend on which constants are equal.
    if (node.op === "constant")
      return add({ op: "scalar", computeType, args: [], scalar: scalars.push(node.value) - 1 });
    const number =
      numbers.get(node) ??
      add({ op: "load", computeType, args: [], operand: operands.push(access(node)) - 1 });
    numbers.set(node, number);
    return number;
  }

  function compute(node: Node): Step {
    const computeType = computeTypeOf(node.dtype);
    if (isAnchor(node)) return { op: "anchor", computeType, args: [] };
    const [op, args] = [node.op as ElementwiseOp, node.inputs.map(stepFor)];
    return op === "cast" ? { op, computeType, args, dtype: node.dtype } : { op, computeType, args };
  }

  for (const node of [...members.filter(isAnchor), ...members.filter(({ op }) => isElementwise(op))]) {
    const number = add(compute(node));
    numbers.set(
      node,
      wraps(node) ? add({ op: "cast", computeType: "i32", args: [number], dtype: node.dtype }) : number,
    );
  }
  stepFor(result);
  return { steps, operands, scalars };
}
