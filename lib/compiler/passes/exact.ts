// Sums, means and products of integers that may leave their compute type. Kernels only wrap, so it takes more of them to tell.

import { apply, cast, where } from "../../ir/build.js";
import { computeTypeOf, DTYPES, type DType } from "../../ir/dtype.js";
import { integerRange, largestMagnitude, overflowOf } from "../../ir/element.js";
import { type Graph, makeNode, type Node, type NodeOf } from "../../ir/node.js";
import { floatFor } from "../../ir/promotion.js";
import { sizeOf } from "../../ir/shape.js";
import type { TenstileError } from "../../support/errors.js";
import type { Target } from "../target.js";
import { rewrite } from "./rewrite.js";

/** An extra output of one bool. If it comes out true, the run fails with this error. */
export interface Guard {
  readonly output: number;
  error(): TenstileError;
}

type Reduce = NodeOf<"reduce">;

/** What is known of a result that may have wrapped. */
interface Total {
  readonly wrapped: Node;
  /** The true result as a float. */
  readonly rounded: Node;
  readonly overflows?: Node;
}

/** Past this, 32 bits leave `totalOf` no room for a step. */
const MOST_TERMS_IN_32_BITS = 2 ** 29;

/** Spells each exact reduction in ones that wrap, and adds the outputs that tell whether they did. */
export function guardReductions(graph: Graph, target: Target): { graph: Graph; guards: Guard[] } {
  const flags: Node[] = [];
  const guards: Guard[] = [];
  function guard(flag: Node, op: string, dtype: DType): void {
    const output = graph.outputs.length + flags.push(anyOf(flag)) - 1;
    guards.push({ output, error: () => overflowOf(op, dtype) });
  }
  const lowered = rewrite(graph, "guardReductions", {
    cumsum(node) {
      if (!node.isExact) return undefined;
      const totals = { ...node, isExact: false };
      // A total that wrapped has moved against the sign of its last term.
      const [terms] = node.inputs;
      const fell = apply("less", totals, apply("sub", totals, terms));
      guard(apply("notEqual", fell, apply("less", terms, 0)), "cumsum", node.dtype);
      return totals;
    },
    reduce(node) {
      const { kind, dtype, isExact } = node;
      if (!isExact) return undefined;
      const { wrapped, rounded, overflows } = kind === "prod" ? productOf(node) : sumOf(node, target);
      if (kind === "mean") return cast(apply("div", rounded, countOf(node)), dtype);
      const result = cast(wrapped, dtype);
      const isCut = result === wrapped ? undefined : apply("notEqual", cast(result, wrapped.dtype), wrapped);
      const flag = overflows && isCut ? apply("logicalOr", overflows, isCut) : (overflows ?? isCut);
      if (flag) guard(flag, kind, dtype);
      return result;
    },
  });
  return {
    graph: flags.length > 0 ? { ...lowered, outputs: [...lowered.outputs, ...flags] } : lowered,
    guards,
  };
}

function sumOf(node: Reduce, target: Target): Total {
  const [terms] = node.inputs;
  const [computeType, largest] = [
    terms.dtype === "bool" ? "i32" : computeTypeOf(terms.dtype),
    largestMagnitude(terms.dtype),
  ];
  const widens = bitsOf(computeType) === 32 && (target.holds("i64") || countOf(node) > MOST_TERMS_IN_32_BITS);
  return totalOf(node, cast(terms, widens ? "i64" : computeType), largest);
}

/**
 * The sum of the terms' high bits, which is smaller and so known, gives the whole sum to within a quarter of the
 * compute type's range. A sum that wrapped is off by that whole range at least.
 */
function totalOf(node: Reduce, terms: Node, largest: number): Total {
  const { dtype } = terms;
  const wrapped = fold(node, "sum", terms);
  const plain = cast(wrapped, floatFor(dtype));
  if (largest * countOf(node) <= integerRange(dtype).max) return { wrapped, rounded: plain };

  const step = 2 ** (bitsOf(dtype) - 2 - Math.ceil(Math.log2(countOf(node))));
  const high = totalOf(node, apply("floorDivide", terms, step), Math.ceil(largest / step));
  const lowBits = apply("sub", wrapped, apply("mul", high.wrapped, step));
  const estimate = apply("add", apply("mul", high.rounded, step), cast(lowBits, plain.dtype));
  const overflows = areFarApart(estimate, wrapped);
  return { wrapped, rounded: where(overflows, estimate, plain), overflows };
}

/** A product that fits has few factors that round. One of 0 and an infinity is NaN, which is far from nothing. */
function productOf(node: Reduce): Total {
  const factors = cast(node.inputs[0], node.dtype);
  const wrapped = fold(node, "prod", factors);
  const rounded = fold(node, "prod", cast(factors, floatFor(node.dtype)));
  return { wrapped, rounded, overflows: areFarApart(rounded, wrapped) };
}

function areFarApart(estimate: Node, wrapped: Node): Node {
  const distance = apply("abs", apply("sub", estimate, cast(wrapped, estimate.dtype)));
  return apply("greater", distance, 2 ** (bitsOf(wrapped.dtype) - 1));
}

function fold({ axes, shape }: Reduce, kind: "sum" | "prod", input: Node): Node {
  return makeNode({ op: "reduce", kind, axes, correction: 0 }, { dtype: input.dtype, shape }, [input]);
}

function anyOf(flags: Node): Node {
  if (sizeOf(flags.shape) === 1) return flags;
  const operation = { op: "reduce", kind: "max", axes: [...flags.shape.keys()], correction: 0 } as const;
  return makeNode(operation, { dtype: "bool", shape: [] }, [flags]);
}

const countOf = ({ axes, inputs }: Reduce): number => sizeOf(axes.map((axis) => inputs[0].shape[axis]));
const bitsOf = (dtype: DType): number => 8 * DTYPES[dtype].bytes;
