import { definePass, type Pass } from "../../compiler/passes/rewrite.js";
import { apply } from "../../ir/build.js";
import type { Node } from "../../ir/node.js";
import { sameShape } from "../../ir/shape.js";
import { areSame, asScaled, besideConstant, constantIn, isF32, isNear } from "./patterns.js";

/** `x * (1 + erf(x / sqrt(2))) * 0.5`, with the factors in any order. */
export const fuseGelu: Pass = definePass("fuseGelu", {
  mul(node) {
    if (!isF32(node)) return undefined;
    for (const [inner, outer] of [node.inputs, node.inputs.toReversed()]) {
      if (inner.op !== "mul") continue;
      const factors = [...inner.inputs, outer];
      const x = factors.map(argumentOfGate).find(Boolean);
      const isWhole =
        x && factors.some((each) => constantIn(each) === 0.5) && factors.some((each) => areSame(each, x));
      if (isWhole && sameShape(x.shape, node.shape)) return apply("gelu", x);
    }
    return undefined;
  },
});

function argumentOfGate(gate: Node): Node | undefined {
  const [erf, one] = besideConstant(gate, "add") ?? [];
  if (erf?.op !== "erf" || one !== 1) return undefined;
  const [x, scale] = asScaled(erf.inputs[0]);
  return isNear(scale, Math.SQRT1_2) ? x : undefined;
}
