// Tensors nested in arrays and plain objects, as a jitted function takes and gives them.

import { formatElement } from "../ir/element.js";
import { isPlainObject } from "../support/arguments.js";
import { expected } from "../support/errors.js";
import { Tensor } from "./tensor.js";

/** Deeper than any real argument, and so the end of one that holds itself. */
const MAX_DEPTH = 32;

function checkDepth(tree: unknown, depth: number): void {
  if (depth > MAX_DEPTH) throw expected("jit", `values nested at most ${MAX_DEPTH} deep`, tree);
}

/** A copy of the tree with each leaf replaced. */
export function mapLeaves(tree: unknown, change: (leaf: unknown) => unknown, depth = 0): unknown {
  checkDepth(tree, depth);
  const mapChild = (child: unknown): unknown => mapLeaves(child, change, depth + 1);
  if (Array.isArray(tree)) return tree.map(mapChild);
  if (!isPlainObject(tree)) return change(tree);
  return Object.fromEntries(Object.entries(tree).map(([name, child]) => [name, mapChild(child)]));
}

/** The tensors among a call's arguments, and a text that is the same for any arguments that one trace can serve. */
export function signatureOf(args: readonly unknown[]): { tensors: Tensor[]; key: string } {
  const tensors: Tensor[] = [];
  return { tensors, key: outlineOf(args, tensors, 0) };
}

/** It meets the leaves in the order that `mapLeaves` does. Every call pays for it, so it copies nothing. */
function outlineOf(tree: unknown, tensors: Tensor[], depth: number): string {
  checkDepth(tree, depth);
  let text = "";
  if (tree instanceof Tensor) {
    tensors.push(tree);
    const { shape } = tree;
    for (let axis = 0; axis < shape.length; axis++) text += ` ${shape[axis]}`;
    return `${tree.format ?? ""} ${tree.dtype}${text} on ${tree.device.session.id}`;
  }
  if (Array.isArray(tree)) {
    for (const child of tree) text += `${outlineOf(child, tensors, depth + 1)},`;
    return `[${text}]`;
  }
  if (isPlainObject(tree)) {
    for (const name of Object.keys(tree))
      text += `${name.length} ${name}:${outlineOf(tree[name], tensors, depth + 1)},`;
    return `{${text}}`;
  }
  if (Object(tree) === tree || typeof tree === "symbol")
    throw expected("jit", "tensors and primitive values, in arrays and plain objects", tree);
  if (typeof tree === "string") return JSON.stringify(tree);
  return `${typeof tree} ${typeof tree === "number" ? formatElement(tree) : tree}`;
}
