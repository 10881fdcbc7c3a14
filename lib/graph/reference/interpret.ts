import { TenstileError } from "../../errors.js";
import type { Element } from "../dtype.js";
import { type Graph, isHead, type Node, nodesOf, writtenShape } from "../node.js";
import { type Shape, sameShape, sizeOf } from "../shape.js";
import { broadcastView, contiguousView, gatherViews, positionsOf, type View } from "../view.js";
import { meaningOf, uniformMeaning } from "./elementwise.js";
import { interpretHead, pick } from "./heads.js";

type Values = readonly Element[];

/**
 * What a graph means: its outputs in row-major order, computed in f64 and with exact integers. Only a cast rounds,
 * so a device's error can be measured against it.
 */
export function interpret(graph: Graph, inputs: readonly Values[]): Values[] {
  const nodes = nodesOf(graph);
  const lastUser = new Map(nodes.flatMap((node) => node.inputs.map((input) => [input, node])));
  for (const output of graph.outputs) lastUser.delete(output);

  const results = new Map<Node, Values>();
  const resultOf = (node: Node): Values => results.get(node) as Values;
  for (const node of nodes) {
    results.set(
      node,
      node.op === "input" ? inputs[node.index] : interpretNode(node, node.inputs.map(resultOf)),
    );
    for (const input of node.inputs) if (lastUser.get(input) === node) results.delete(input);
  }
  return graph.outputs.map(resultOf);
}

function interpretNode(node: Node, inputs: readonly Values[]): Values {
  const stretched = (input: number, shape: Shape): Values =>
    broadcast(inputs[input], node.inputs[input].shape, shape);
  const gathered = (source: View, axis: number, indices: number): number[] =>
    gatheredPositions(source, axis, inputs[indices].map(Number), node.inputs[indices].shape);

  if (isHead(node)) return interpretHead(node, inputs);
  switch (node.op) {
    case "constant":
    case "blank":
      return new Array<Element>(sizeOf(node.shape)).fill(node.op === "blank" ? NaN : node.value);
    case "view":
      return pick(inputs[0], positionsOf(node.view));
    case "gather":
      return pick(inputs[0], gathered(contiguousView(node.inputs[0].shape), node.axis, 1));
    case "update": {
      const result = inputs[0].slice();
      const value = stretched(1, writtenShape(node));
      const positions = node.axis === undefined ? positionsOf(node.view) : gathered(node.view, node.axis, 2);
      const add = node.accumulates ? uniformMeaning("add", node.dtype) : undefined;
      for (const [i, position] of positions.entries())
        result[position] = add?.(result[position], value[i]) ?? value[i];
      return result;
    }
    case "sumRepeats": {
      const positions = gathered(contiguousView(node.shape.with(1, node.length)), 1, 1);
      const add = uniformMeaning("add", node.dtype);
      const sums = new Map<number, Element>();
      for (const [i, position] of positions.entries()) {
        const sum = sums.get(position);
        sums.set(position, sum === undefined ? inputs[0][i] : add(sum, inputs[0][i]));
      }
      return positions.map((position) => sums.get(position) as Element);
    }
    default: {
      const meaning = meaningOf(node);
      const operands = inputs.map((_, input) => stretched(input, node.shape));
      const [a, b, c] = operands;
      if (c) return a.map((x, i) => meaning(x, b[i], c[i]));
      return b ? a.map((x, i) => meaning(x, b[i])) : a.map((x) => meaning(x));
    }
  }
}

function broadcast(values: Values, from: Shape, to: Shape): Values {
  if (values.length === 1) return new Array<Element>(sizeOf(to)).fill(values[0]);
  return sameShape(from, to) ? values : pick(values, positionsOf(broadcastView(contiguousView(from), to)));
}

function gatheredPositions(
  source: View,
  axis: number,
  indices: readonly number[],
  indexShape: Shape,
): number[] {
  const length = source.shape[axis];
  const views = gatherViews(source, axis, contiguousView(indexShape));
  const chosen = pick(indices, positionsOf(views.indices));
  return positionsOf(views.source).map((position, i) => {
    if (chosen[i] < -length || chosen[i] >= length) {
      throw new TenstileError("OUT_OF_RANGE", `gather: index ${chosen[i]} is outside an axis of ${length}`);
    }
    return position + ((chosen[i] + length) % length) * source.strides[axis];
  });
}
