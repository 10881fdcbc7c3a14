// What the passes and the scheduler know of a card.
import type { Target } from "../../graph/target.js";
import { cost, limits, nativeCost } from "./expression/limits.js";
import { holds } from "./storage.js";

/** As many views of rank 8 as a writer has run-time arguments for, beside those of its output. */
const MOST_OPERANDS = 10;

export const CARD_TARGET: Target = {
  holds,
  cost,
  limits: { ...limits, operands: Math.min(limits.operands, MOST_OPERANDS) },
  tileKernels: false,
  storesBfp8: true,
  foldsLinesWhole: true,
};

export const NATIVE_CARD_TARGET: Target = { ...CARD_TARGET, cost: nativeCost };
