// Looking at a tensor's work without doing it on its device.

import { exp2ToExp, log2ToLn } from "../compiler/passes/bases.js";
import type { Element } from "../ir/dtype.js";
import type { Graph } from "../ir/node.js";
import { interpret } from "../ir/reference/interpret.js";
import { sizeOf } from "../ir/shape.js";
import { capture, captureForReference } from "../runtime/capture.js";
import { read } from "../runtime/evaluate.js";
import { Explanation, explainValue } from "../runtime/explain.js";
import { holding, type Value } from "../runtime/value.js";
import { decodeElements } from "./encoding.js";
import { checkTensor, type Tensor } from "./tensor.js";

/** The rewrites and kernels that evaluating `x` would take. It computes nothing. */
export async function explain(x: Tensor): Promise<Explanation> {
  const value = checkTensor("explain", x).value("explain");
  return sizeOf(x.shape) === 0 ? new Explanation() : holding([value], () => explainValue(value));
}

/** The work that these tensors still need, before any pass. What is computed already is an input. */
export function graphOf(...tensors: Tensor[]): Graph {
  return capture(tensors.map((x) => checkTensor("graphOf", x).value("graphOf"))).graph;
}

/**
 * The elements of `x` as the f64 interpreter gives them, row-major and not rounded to the dtype. Call it before
 * evaluating `x`: it can only redo the work that is still to be done.
 */
export async function reference(x: Tensor): Promise<readonly Element[]> {
  const value = checkTensor("reference", x).value("reference");
  if (sizeOf(x.shape) === 0) return [];
  const { graph, leaves } = captureForReference([value]);
  return holding(
    leaves,
    async () => interpret(log2ToLn(exp2ToExp(graph)), await Promise.all(leaves.map(elementsOf)))[0],
  );
}

async function elementsOf(value: Value): Promise<Element[]> {
  const { state, type } = value;
  return decodeElements(state.kind === "host" && !value.format ? state.bytes : await read(value), type.dtype);
}
