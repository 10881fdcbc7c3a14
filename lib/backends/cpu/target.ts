// What the CPU can do, and at what cost: roughly, in tenths of a nanosecond for each element.
// Each op has an instruction of its name in native/cpu/interpreter/, but for those that cost nothing.
import { type Category, categoryOf, type Lane } from "../../graph/dtype.js";
import type { ElementwiseOp, OpsOn } from "../../graph/ops.js";
import type { Target } from "../../graph/target.js";

const FREE = 0;
const CHEAP = 1;
const DIVISION = 2;
const POLYNOMIAL = 6;
const ELABORATE = 20;

const EQUALITY = { equal: CHEAP, notEqual: CHEAP };
const ORDER = {
  ...EQUALITY,
  less: CHEAP,
  lessEqual: CHEAP,
  greater: CHEAP,
  greaterEqual: CHEAP,
  maximum: CHEAP,
  minimum: CHEAP,
};
const ARITHMETIC = { add: CHEAP, sub: CHEAP, mul: CHEAP, neg: CHEAP, abs: CHEAP };

const ANALYTIC = {
  div: DIVISION,
  reciprocal: DIVISION,
  sqrt: DIVISION,
  rsqrt: POLYNOMIAL,
  exp: POLYNOMIAL,
  exp2: POLYNOMIAL,
  expm1: ELABORATE,
  log: POLYNOMIAL,
  log2: POLYNOMIAL,
  log1p: ELABORATE,
  sin: ELABORATE,
  cos: ELABORATE,
  tan: ELABORATE,
  asin: ELABORATE,
  acos: ELABORATE,
  atan: ELABORATE,
  sinh: ELABORATE,
  cosh: ELABORATE,
  tanh: ELABORATE,
  asinh: ELABORATE,
  acosh: ELABORATE,
  atanh: ELABORATE,
  pow: ELABORATE,
  xlogy: ELABORATE,
};

const COSTS: { readonly [C in Category]: Readonly<Record<OpsOn<C>, number>> } = {
  bool: { ...ORDER, logicalAnd: CHEAP, logicalOr: CHEAP, logicalXor: CHEAP, logicalNot: CHEAP },
  integer: {
    ...ORDER,
    ...ARITHMETIC,
    floorDivide: ELABORATE,
    remainder: ELABORATE,
    relu: CHEAP,
    ceil: FREE,
    floor: FREE,
    round: FREE,
  },
  float: {
    ...ORDER,
    ...ARITHMETIC,
    ...ANALYTIC,
    atan2: ELABORATE,
    hypot: POLYNOMIAL,
    ceil: CHEAP,
    floor: CHEAP,
    round: CHEAP,
    erf: ELABORATE,
    sigmoid: POLYNOMIAL,
    silu: POLYNOMIAL,
    gelu: ELABORATE,
    relu: CHEAP,
    complex: CHEAP,
  },
  complex: { ...EQUALITY, ...ARITHMETIC, ...ANALYTIC, real: CHEAP, imag: CHEAP, conj: CHEAP },
};

/** The wider lanes mostly go one element at a time. */
export const SLOWDOWN: Readonly<Record<Lane, number>> = {
  bool: 1,
  i32: 1,
  u32: 1,
  f32: 1,
  i64: 5,
  u64: 5,
  f64: 10,
  c64: 40,
  c128: 40,
};

function costOf(op: ElementwiseOp, lane: Lane): number | undefined {
  if (op === "cast" || op === "where") return CHEAP * SLOWDOWN[lane];
  if (op === "powi") return ELABORATE * SLOWDOWN[lane];
  const costs: Partial<Record<ElementwiseOp, number>> = COSTS[categoryOf(lane)];
  const cost = costs[op];
  return cost === undefined ? undefined : cost * SLOWDOWN[lane];
}

export const CPU_TARGET: Target = {
  holds: () => true,
  cost: costOf,
  // Each live value and scalar takes a block of 2 KB, and all of them should stay in cache.
  limits: { operands: 32, scalars: 32, liveValues: 16, cost: 10_000 },
  tileKernels: true,
  scattersInOrder: true,
};
