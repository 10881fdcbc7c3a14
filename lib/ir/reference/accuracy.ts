// The float ops that approximate, with what is promised of each on every device.
import { type Approximation, infoOf, UNIFORM_OPS, type UniformOp } from "../ops/elementwise.js";

export type { Interval } from "../ops/elementwise.js";

export interface Accuracy extends Approximation {
  readonly name: UniformOp;
}

/** The unary ones come first. */
export const PROMISED_ACCURACY: readonly Accuracy[] = UNIFORM_OPS.flatMap((name) => {
  const { accuracy } = infoOf(name);
  return typeof accuracy === "object" ? { name, ...accuracy } : [];
}).sort((a, b) => a.focus.length - b.focus.length);
