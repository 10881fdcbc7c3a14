// What quantizing to bfp8_b means.
import { exponentOf } from "../narrow-float.js";
import { roundHalfToEven } from "./real.js";

export const BFP8 = {
  /** This many neighbours along the last axis share an exponent. The last block of a row may be shorter. */
  blockLength: 16,
  /** A value is a whole number of steps, each this many binary places below the exponent. */
  places: 6,
  mostSteps: 127,
  /** So that no step is a denormal, which the hardware cannot unpack. */
  leastExponent: -120,
} as const;

/** The format has no NaN or infinity, so a block with either becomes all NaN. Nor has it a minus zero. */
export function quantizeBlock(block: readonly number[]): number[] {
  const { places, mostSteps, leastExponent } = BFP8;
  const largest = Math.max(...block.map(Math.abs));
  if (!Number.isFinite(largest)) return block.map(() => Number.NaN);
  const step = 2 ** (Math.max(exponentOf(largest), leastExponent) - places);
  return block.map((x) => Math.min(Math.max(roundHalfToEven(x / step), -mostSteps), mostSteps) * step + 0);
}
