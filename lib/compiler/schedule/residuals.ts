import type { Node } from "../../ir/node.js";
import { sameShape } from "../../ir/shape.js";

/**
 * The sums of a tensor and a product of its size, perhaps with a bias, that could be the product's epilogue. They are
 * f32, which storing does not round. The nodes come inputs first.
 */
export function residualSumsIn(nodes: readonly Node[], outputs: readonly Node[]): Set<Node> {
  const uses = new Map<Node, number>();
  for (const node of [...outputs, ...nodes.flatMap(({ inputs }) => inputs)])
    uses.set(node, (uses.get(node) ?? 0) + 1);
  const [epilogues, sums] = [new Set<Node>(), new Set<Node>()];
  for (const node of nodes) {
    const { op, dtype, inputs, shape } = node;
    const whole = inputs.filter((input) => sameShape(input.shape, shape));
    const follows = (op === "add" || op === "cast") && whole.some((input) => epilogues.has(input));
    if ((op === "matmul" || follows) && uses.get(node) === 1) epilogues.add(node);
    if (follows && dtype === "f32" && whole.length === 2) sums.add(node);
  }
  return sums;
}
