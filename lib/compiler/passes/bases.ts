// The four rewrites between base 2 and base e. They are the only ones that change a result's last bits.
import { categoryOf, type Element } from "../../ir/dtype.js";
import { roundFloat, roundToComputeType } from "../../ir/element.js";
import { makeNode, type Node } from "../../ir/node.js";
import { isElementwise } from "../../ir/ops/elementwise.js";
import { meaningOf } from "../../ir/reference/elementwise.js";
import { definePass, type Pass } from "./rewrite.js";

/** `exp2(x * log2 e)` becomes `exp(x)`. */
export const exp2ToExp: Pass = definePass("exp2ToExp", {
  exp2(node) {
    const x = cofactor(node.inputs[0], Math.LOG2E);
    return x && makeNode({ op: "exp" }, node, [x]);
  },
});

/** `log2(x) * ln 2` becomes `log(x)`. */
export const log2ToLn: Pass = definePass("log2ToLn", {
  mul(node) {
    const logarithm = cofactor(node, Math.LN2, (factor) => factor.op === "log2");
    return logarithm && makeNode({ op: "log" }, node, logarithm.inputs);
  },
});

/** `exp(x)` becomes `exp2(x * log2 e)`. Rounding the product costs about |x| ULP. */
export const expToExp2: Pass = definePass("expToExp2", {
  exp: (node) =>
    isFloat(node) ? makeNode({ op: "exp2" }, node, [times(node.inputs[0], Math.LOG2E)]) : undefined,
});

/** `log(x)` becomes `log2(x) * ln 2`, which rounds once more. */
export const lnToLog2: Pass = definePass("lnToLog2", {
  log: (node) => (isFloat(node) ? times(makeNode({ op: "log2" }, node, node.inputs), Math.LN2) : undefined),
});

function isFloat(node: Node): boolean {
  return categoryOf(node.dtype) === "float";
}

function times(x: Node, factor: number): Node {
  const constant = makeNode(
    { op: "constant", value: roundToComputeType(factor, x.dtype) },
    { dtype: x.dtype, shape: [] },
  );
  return makeNode({ op: "mul" }, x, [x, constant]);
}

/** The `x` of `x * constant` or `constant * x`. */
function cofactor(product: Node, constant: number, accepts = (_: Node): boolean => true): Node | undefined {
  if (product.op !== "mul" || !isFloat(product)) return undefined;
  return product.inputs.find(
    (factor, side) => accepts(factor) && standsFor(product.inputs[1 - side], constant),
  );
}

/** Lets a constant that was typed to seven digits match. */
const TOLERANCE = 1e-6;

function standsFor(node: Node, constant: number): boolean {
  const value = uniformValue(node);
  if (typeof value !== "number") return false;
  if (roundFloat(value, node.dtype) === roundFloat(constant, node.dtype)) return true;
  return node.dtype !== "f64" && Math.abs(value - constant) <= TOLERANCE;
}

/** Deep enough for the ways people write a constant, such as `1 / log(2)` cast and broadcast. */
const SEARCH_DEPTH = 5;

/** The value that all of a node's elements are known to have. */
function uniformValue(node: Node, depth = SEARCH_DEPTH): Element | undefined {
  if (node.op === "constant") return node.value;
  if (node.op === "input") return node.uniform;
  if (depth === 0 || !(node.op === "view" || isElementwise(node.op))) return undefined;
  const operands: Element[] = [];
  for (const input of node.inputs) {
    const value = uniformValue(input, depth - 1);
    if (value === undefined) return undefined;
    operands.push(value);
  }
  return node.op === "view" ? operands[0] : roundToComputeType(meaningOf(node)(...operands), node.dtype);
}
