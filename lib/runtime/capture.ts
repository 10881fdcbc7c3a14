// From the mutable values behind tensors to an immutable graph.
import { type Graph, inputsFirst, makeNode, type Node } from "../ir/node.js";
import { allInputsOf, inputsOf, type Value } from "./value.js";

export interface Capture {
  readonly graph: Graph;
  /** The values that the graph's input nodes stand for, by index. */
  readonly leaves: readonly Value[];
}

export function ancestorsOf(roots: readonly Value[]): Value[] {
  return inputsFirst(roots, (value) => inputsOf(value.state));
}

/** The other outputs of these values' ops that something still waits for. They come with the same kernels. */
export function heldSiblingsOf(values: readonly Value[]): Value[] {
  const siblings = new Set(values.flatMap(({ state }) => (state.kind === "pending" && state.siblings) || []));
  if (siblings.size > 0) for (const value of values) siblings.delete(value);
  return [...siblings].filter(({ references, state }) => references > 0 && state.kind === "pending");
}

/** The work that `outputs` still need. */
export function capture(
  outputs: readonly Value[],
  ancestors: readonly Value[] = ancestorsOf(outputs),
): Capture {
  return captureThrough(inputsOf, outputs, ancestors);
}

/** The same for the interpreter, which also reads what a custom kernel's fallback does. */
export function captureForReference(outputs: readonly Value[]): Capture {
  const ancestors = inputsFirst(outputs, ({ state }) => allInputsOf(state));
  return captureThrough(allInputsOf, outputs, ancestors);
}

function captureThrough(
  edgesOf: typeof inputsOf,
  outputs: readonly Value[],
  ancestors: readonly Value[],
): Capture {
  const nodes = new Map<Value, Node>();
  const nodeOf = (value: Value): Node => nodes.get(value) as Node;
  const leaves: Value[] = [];
  for (const value of ancestors) {
    const { state, type, uniform } = value;
    nodes.set(
      value,
      state.kind === "pending"
        ? makeNode(state.operation, type, edgesOf(state).map(nodeOf))
        : makeNode({ op: "input", index: leaves.push(value) - 1, uniform }, type),
    );
  }
  return { graph: { outputs: outputs.map(nodeOf), rewrites: {} }, leaves };
}

export interface Survivors {
  /** What will still be needed once the roots are computed. */
  readonly kept: ReadonlySet<Value>;
  /** The latest results of `assign` among those. They are computed and kept too, so no write is made twice. */
  readonly assigned: readonly Value[];
}

export function survivorsOf(roots: readonly Value[], ancestors: readonly Value[]): Survivors {
  const uses = new Map<Value, number>();
  const overwritten = new Set<Value>();
  for (const { state, isAssigned } of ancestors) {
    for (const input of inputsOf(state)) uses.set(input, (uses.get(input) ?? 0) + 1);
    if (isAssigned) overwritten.add(inputsOf(state)[0]);
  }

  const computed = new Set(roots);
  const kept = new Set<Value>();
  const assigned: Value[] = [];
  for (const value of ancestors.toReversed()) {
    if (value.references > (uses.get(value) ?? 0)) kept.add(value);
    if (!kept.has(value) || computed.has(value) || value.state.kind !== "pending") continue;
    if (value.isAssigned && !overwritten.has(value)) assigned.push(value);
    else for (const input of value.state.inputs) kept.add(input);
  }
  return { kept, assigned };
}
