// Tensors nested in arrays and plain objects, as a jitted function takes and gives them.
import { isPlainObject } from "../arguments.js";
import { expected } from "../errors.js";
import { formatElement } from "../graph/element.js";
import { formatType } from "../graph/shape.js";
import { Tensor } from "./tensor.js";

/** Deeper than any real argument, and so the end of one that holds itself. */
const MAX_DEPTH = 32;

/** A copy of the tree with each leaf replaced. */
export function mapLeaves(tree: unknown, change: (leaf: unknown) => unknown, depth = 0): unknown {
  if (depth > MAX_DEPTH) throw expected("jit", `values nested at most ${MAX_DEPTH} deep`, tree);
  const mapChild = (child: unknown): unknown => mapLeaves(child, change, depth + 1);
  if (Array.isArray(tree)) return tree.map(mapChild);
  if (!isPlainObject(tree)) return change(tree);
  return Object.fromEntries(Object.entries(tree).map(([name, child]) => [name, mapChild(child)]));
}

/** The tensors among a call's arguments, and a text that is the same for any arguments that one trace can serve. */
export function signatureOf(args: readonly unknown[]): { tensors: Tensor[]; key: string } {
  const tensors: Tensor[] = [];
  const outline = mapLeaves(args, (leaf) => {
    if (leaf instanceof Tensor) {
      tensors.push(leaf);
      return `${leaf.isQuantized ? "quantized " : ""}${formatType(leaf)} on ${leaf.device.session.id}`;
    }
    if (Object(leaf) === leaf || typeof leaf === "symbol") {
      throw expected("jit", "tensors and primitive values, in arrays and plain objects", leaf);
    }
    return `${typeof leaf} ${typeof leaf === "number" ? formatElement(leaf) : leaf}`;
  });
  return { tensors, key: JSON.stringify(outline) };
}
