// What the passes and the scheduler know of a card.

import type { Target } from "../../compiler/target.js";
import type { AnchorOp, OperationOf } from "../../ir/ops/index.js";
import { cost, limits, nativeCost } from "./codegen/limits.js";
import { TILE_BYTES } from "./driver/driver.js";
import { isWorthGathering } from "./lower/conv.js";
import { CARD_KERNELS } from "./lower/index.js";
import { spreadReductions } from "./passes/spread.js";
import { holds } from "./storage.js";

/** As many views of rank 8 as a writer has run-time arguments for, beside those of its output. */
const MOST_OPERANDS = 10;

function hasKernel(anchor: OperationOf<AnchorOp>): boolean {
  if (anchor.op === "quantize") return anchor.format in TILE_BYTES;
  // The CPU has no kernel for a convolution in a dtype that a card would leave to it.
  if (anchor.op === "conv") return holds(anchor.computeType);
  if (anchor.op === "convTranspose") return holds(anchor.computeType) && isWorthGathering(anchor);
  if (anchor.op === "attention") return anchor.softcap === undefined;
  return anchor.op in CARD_KERNELS;
}

export const CARD_TARGET: Target = {
  holds,
  hasKernel,
  cost,
  limits: { ...limits, operands: Math.min(limits.operands, MOST_OPERANDS) },
  passes: [spreadReductions],
  // A product spreads over the grid more evenly, and its result is then not rounded on the way.
  addsAfterProducts: true,
};

export const NATIVE_CARD_TARGET: Target = { ...CARD_TARGET, cost: nativeCost };
