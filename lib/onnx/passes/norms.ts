import { definePass, type Pass } from "../../compiler/passes/rewrite.js";
import { makeNode, type Node } from "../../ir/node.js";
import type { ReduceOp } from "../../ir/ops/reduce.js";
import { sameShape } from "../../ir/shape.js";
import { areSame, besideConstant, constantIn, isF32 } from "./patterns.js";

/** `x / sqrt(mean(x^2) + epsilon)` is an RMS norm, and of `x - mean(x)` a layer norm. */
export const fuseNorms: Pass = definePass("fuseNorms", {
  div: (node) => normOf(node, node.inputs[0], node.inputs[1]),
  mul(node) {
    const [a, b] = node.inputs;
    return normOf(node, a, inverted(b)) ?? normOf(node, b, inverted(a));
  },
});

function inverted({ op, inputs }: Node): Node | undefined {
  return op === "reciprocal" || (op === "div" && constantIn(inputs[0]) === 1) ? inputs.at(-1) : undefined;
}

function normOf(node: Node, x: Node, divisor: Node | undefined): Node | undefined {
  if (divisor?.op !== "sqrt" || !isF32(node) || !sameShape(x.shape, node.shape)) return undefined;
  const [variance, epsilon = -1] = besideConstant(divisor.inputs[0], "add") ?? [];
  const squares = variance && averaged(variance);
  if (!squares || !(epsilon >= 0) || !isSquare(squares, x)) return undefined;
  const centred = x.op === "sub" ? averaged(x.inputs[1]) : undefined;
  const [kind, input] =
    centred && areSame(centred, x.inputs[0]) ? (["layerNorm", centred] as const) : (["rmsNorm", x] as const);
  return makeNode({ op: "normalize", kind, axis: x.shape.length - 1, epsilon }, node, [input]);
}

/** What a node is such a reduction of, along one axis, which it keeps. */
function folded(node: Node, kind: ReduceOp, axis: number): Node | undefined {
  if (node.op !== "reduce" || node.kind !== kind) return undefined;
  const [x] = node.inputs;
  return sameShape(node.axes, [axis]) && node.shape.length === x.shape.length ? x : undefined;
}

const averaged = (node: Node): Node | undefined => folded(node, "mean", node.shape.length - 1);

function isSquare({ op, inputs: [a, b] }: Node, x: Node): boolean {
  return (op === "powi" ? constantIn(b) === 2 : op === "mul" && areSame(b, x)) && areSame(a, x);
}

/** `d - log(sum(exp(d)))`, where d is `x - max(x)`. */
export const fuseLogSoftmax: Pass = definePass("fuseLogSoftmax", {
  sub({ inputs: [shifted, logarithm], dtype, shape }) {
    if (shifted.op !== "sub" || logarithm.op !== "log" || !sameShape(shifted.shape, shape)) return undefined;
    const [[x, most], [total]] = [shifted.inputs, logarithm.inputs];
    const axis = most.op === "reduce" ? most.axes[0] : 0;
    const [powers, largestOf] = [folded(total, "sum", axis), folded(most, "max", axis)];
    const isWhole =
      powers?.op === "exp" && powers.inputs[0] === shifted && largestOf && areSame(largestOf, x);
    return isWhole
      ? makeNode({ op: "normalize", kind: "logSoftmax", axis, epsilon: 0 }, { dtype, shape }, [x])
      : undefined;
  },
});
