import { filled } from "../../ir/build.js";
import { makeNode } from "../../ir/node.js";
import { raiseBySquaring } from "../../ir/reference/elementwise.js";
import { sameShape } from "../../ir/shape.js";
import { definePass, type Pass } from "./rewrite.js";

/** `powi` with a constant exponent becomes its multiplications. */
export const unrollPowers: Pass = definePass("unrollPowers", {
  powi(node) {
    const [base, exponent] = node.inputs;
    if (exponent.op !== "constant") return undefined;
    const power = raiseBySquaring(base, BigInt(exponent.value as number | bigint), {
      one: () => filled(1, node),
      mul: (a, b) => makeNode({ op: "mul" }, node, [a, b]),
      reciprocal: (a) => makeNode({ op: "reciprocal" }, node, [a]),
    });
    return sameShape(power.shape, node.shape)
      ? power
      : makeNode({ op: "mul" }, node, [power, filled(1, node)]);
  },
});
