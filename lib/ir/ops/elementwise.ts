// Every elementwise op: what it takes, what it gives and what it means. Shapes always broadcast.
//
// An entry needs three more pieces, and the build fails until it has them: its public name in lib/tensor/functions.ts,
// its instructions in a file of native/cpu/ops/, and its routines in a file of kernels/math/.
import { type Category, type Complex, type ComputeType, categoryOf, type DType, isSigned } from "../dtype.js";
import * as complex from "../reference/complex.js";
import * as integer from "../reference/integer.js";
import * as real from "../reference/real.js";

/** An op's meaning in each category that it is defined on. It refuses the others, or converts them. */
export interface Meanings {
  readonly bool?: (...operands: boolean[]) => boolean;
  /** Exact. The result then wraps into its dtype. */
  readonly integer?: (...operands: bigint[]) => bigint | boolean;
  readonly float?: (...operands: number[]) => number | boolean | Complex;
  readonly complex?: (...operands: Complex[]) => Complex | number | boolean;
}

export type Interval = readonly [low: number, high: number];

/** What is promised, on every device, of an op that approximates. */
export interface Approximation {
  /** The bound in f32. In bf16 and f16 it is 1. */
  readonly ulps: number;
  /** Where each operand is sampled densely, besides over its whole range. */
  readonly focus: readonly Interval[];
}

/** How much arithmetic one element takes. */
export type Work = "cheap" | "division" | "polynomial" | "elaborate";

interface Traits extends Meanings {
  /** The result's dtype, where it is not that of the operands. */
  readonly gives?: "bool" | "real" | "complex";
  /** Of its result on floats. The accuracy tests and `tenstile smoke --full` hold each device to it. */
  readonly accuracy?: "exact" | "rounded" | Approximation;
  /** It gives an unsigned integer back as it is. */
  readonly keepsUnsigned?: true;
  /** Its result always fits its operands' integer dtype, so a narrow one needs no wrapping. */
  readonly neverWraps?: true;
}

export interface OpInfo extends Traits {
  readonly arity: 1 | 2;
  readonly work: Work;
}

type AccurateIfFloat = { readonly float?: undefined } | Required<Pick<Traits, "accuracy">>;

function withArity<const Arity extends 1 | 2>(arity: Arity) {
  return <const T extends Traits & AccurateIfFloat>(
    work: Work,
    traits: T,
  ): NoInfer<T> & { arity: Arity; work: Work } => ({ ...traits, arity, work });
}

function within(ulps: number, ...focus: Interval[]): Approximation {
  return { ulps, focus };
}

const unary = withArity(1);
const binary = withArity(2);
const same = <T>(x: T): T => x;

type Ordered = boolean | bigint | number;

function comparison(holds: (a: Ordered, b: Ordered) => boolean) {
  return binary("cheap", { gives: "bool", bool: holds, integer: holds, float: holds, accuracy: "exact" });
}

export const ELEMENTWISE = {
  add: binary("cheap", {
    integer: (a, b) => a + b,
    float: (a, b) => a + b,
    complex: complex.add,
    accuracy: "rounded",
  }),
  sub: binary("cheap", {
    integer: (a, b) => a - b,
    float: (a, b) => a - b,
    complex: complex.sub,
    accuracy: "rounded",
  }),
  mul: binary("cheap", {
    integer: (a, b) => a * b,
    float: (a, b) => a * b,
    complex: complex.mul,
    accuracy: "rounded",
  }),
  div: binary("division", {
    float: (a, b) => a / b,
    complex: complex.div,
    accuracy: within(1, [-10, 10], [-10, 10]),
  }),
  floorDivide: binary("elaborate", { integer: integer.floorDivide }),
  remainder: binary("elaborate", { integer: integer.remainder, neverWraps: true }),
  maximum: binary("cheap", {
    bool: (a, b) => a || b,
    integer: integer.max,
    float: Math.max,
    accuracy: "exact",
    neverWraps: true,
  }),
  minimum: binary("cheap", {
    bool: (a, b) => a && b,
    integer: integer.min,
    float: Math.min,
    accuracy: "exact",
    neverWraps: true,
  }),
  neg: unary("cheap", { integer: (x) => -x, float: (x) => -x, complex: complex.neg, accuracy: "exact" }),
  abs: unary("cheap", {
    gives: "real",
    integer: (x) => (x < 0n ? -x : x),
    float: Math.abs,
    complex: complex.abs,
    accuracy: "exact",
    keepsUnsigned: true,
  }),
  sign: unary("cheap", {
    integer: (x) => BigInt(x > 0n) - BigInt(x < 0n),
    float: (x) => (x === 0 ? 0 : Math.sign(x)),
    accuracy: "exact",
    neverWraps: true,
  }),
  reciprocal: unary("division", {
    float: (x) => 1 / x,
    complex: complex.reciprocal,
    accuracy: within(1, [0.01, 10]),
  }),

  sqrt: unary("division", { float: Math.sqrt, complex: complex.sqrt, accuracy: within(1, [0.01, 10]) }),
  rsqrt: unary("polynomial", {
    float: (x) => 1 / Math.sqrt(x),
    complex: complex.rsqrt,
    accuracy: within(4, [0.01, 10]),
  }),
  exp: unary("polynomial", { float: Math.exp, complex: complex.exp, accuracy: within(2, [-10, 10]) }),
  exp2: unary("polynomial", { float: (x) => 2 ** x, complex: complex.exp2, accuracy: within(2, [-10, 10]) }),
  expm1: unary("elaborate", { float: Math.expm1, complex: complex.expm1, accuracy: within(2, [-3, 3]) }),
  log: unary("polynomial", { float: Math.log, complex: complex.log, accuracy: within(2, [0.01, 4]) }),
  log2: unary("polynomial", { float: Math.log2, complex: complex.log2, accuracy: within(2, [0.01, 4]) }),
  log1p: unary("elaborate", { float: Math.log1p, complex: complex.log1p, accuracy: within(2, [-0.99, 3]) }),
  sin: unary("elaborate", { float: Math.sin, complex: complex.sin, accuracy: within(4, [-10, 10]) }),
  cos: unary("elaborate", { float: Math.cos, complex: complex.cos, accuracy: within(4, [-10, 10]) }),
  tan: unary("elaborate", { float: Math.tan, complex: complex.tan, accuracy: within(4, [-1.45, 1.45]) }),
  asin: unary("elaborate", { float: Math.asin, complex: complex.asin, accuracy: within(4, [-1, 1]) }),
  acos: unary("elaborate", { float: Math.acos, complex: complex.acos, accuracy: within(4, [-1, 1]) }),
  atan: unary("elaborate", { float: Math.atan, complex: complex.atan, accuracy: within(4, [-5, 5]) }),
  sinh: unary("elaborate", { float: Math.sinh, complex: complex.sinh, accuracy: within(4, [-90, 90]) }),
  cosh: unary("elaborate", { float: Math.cosh, complex: complex.cosh, accuracy: within(4, [-90, 90]) }),
  tanh: unary("elaborate", { float: Math.tanh, complex: complex.tanh, accuracy: within(4, [-5, 5]) }),
  asinh: unary("elaborate", { float: Math.asinh, complex: complex.asinh, accuracy: within(4, [-5, 5]) }),
  acosh: unary("elaborate", { float: Math.acosh, complex: complex.acosh, accuracy: within(4, [1, 5]) }),
  atanh: unary("elaborate", { float: Math.atanh, complex: complex.atanh, accuracy: within(4, [-1, 1]) }),
  pow: binary("elaborate", {
    float: real.pow,
    complex: complex.pow,
    accuracy: within(8, [0.5, 2], [-250, 250]),
  }),
  xlogy: binary("elaborate", {
    float: (x, y) => (x === 0 ? 0 : x * Math.log(y)),
    complex: complex.xlogy,
    accuracy: within(4, [-10, 10], [0.01, 4]),
  }),
  atan2: binary("elaborate", { float: Math.atan2, accuracy: within(4, [-5, 5], [-5, 5]) }),
  hypot: binary("polynomial", { float: Math.hypot, accuracy: within(4, [-5, 5], [-5, 5]) }),

  ceil: unary("cheap", { integer: same, float: Math.ceil, accuracy: "exact", neverWraps: true }),
  floor: unary("cheap", { integer: same, float: Math.floor, accuracy: "exact", neverWraps: true }),
  round: unary("cheap", { integer: same, float: real.roundHalfToEven, accuracy: "exact", neverWraps: true }),

  erf: unary("elaborate", { float: real.erf, accuracy: within(4, [-4, 4]) }),
  sigmoid: unary("polynomial", { float: real.sigmoid, accuracy: within(4, [-10, 10]) }),
  silu: unary("polynomial", { float: real.silu, accuracy: within(4, [-10, 10]) }),
  gelu: unary("elaborate", { float: real.gelu, accuracy: within(4, [-14, 6]) }),
  relu: unary("cheap", {
    integer: (x) => integer.max(x, 0n),
    float: (x) => Math.max(x, 0),
    accuracy: "exact",
    keepsUnsigned: true,
    neverWraps: true,
  }),

  equal: { ...comparison((a, b) => a === b), complex: complex.equal },
  notEqual: { ...comparison((a, b) => a !== b), complex: (a, b) => !complex.equal(a, b) },
  less: comparison((a, b) => a < b),
  lessEqual: comparison((a, b) => a <= b),
  greater: comparison((a, b) => a > b),
  greaterEqual: comparison((a, b) => a >= b),
  logicalAnd: binary("cheap", { bool: (a, b) => a && b }),
  logicalOr: binary("cheap", { bool: (a, b) => a || b }),
  logicalXor: binary("cheap", { bool: (a, b) => a !== b }),
  logicalNot: unary("cheap", { bool: (x) => !x }),

  bitwiseAnd: binary("cheap", { bool: (a, b) => a && b, integer: (a, b) => a & b, neverWraps: true }),
  bitwiseOr: binary("cheap", { bool: (a, b) => a || b, integer: (a, b) => a | b, neverWraps: true }),
  bitwiseXor: binary("cheap", { bool: (a, b) => a !== b, integer: (a, b) => a ^ b, neverWraps: true }),
  bitwiseNot: unary("cheap", { bool: (x) => !x, integer: (x) => ~x }),
  leftShift: binary("cheap", { integer: integer.leftShift }),
  rightShift: binary("cheap", { integer: integer.rightShift, neverWraps: true }),

  complex: binary("cheap", { gives: "complex", float: (re, im) => ({ re, im }), accuracy: "exact" }),
  real: unary("cheap", { gives: "real", complex: (z) => z.re }),
  imag: unary("cheap", { gives: "real", complex: (z) => z.im }),
  conj: unary("cheap", { complex: complex.conj }),
} as const satisfies Record<string, OpInfo>;

/** An op whose operands all have one dtype. */
export type UniformOp = keyof typeof ELEMENTWISE;

export const UNIFORM_OPS = Object.keys(ELEMENTWISE) as readonly UniformOp[];

export function infoOf(op: UniformOp): OpInfo {
  return ELEMENTWISE[op];
}

export function opsOn(category: Category): UniformOp[] {
  return UNIFORM_OPS.filter((op) => infoOf(op)[category]);
}

/** Whether the op gives its operand back as it is, so that a backend needs no function for it. */
export function changesNothing(op: UniformOp, computeType: ComputeType): boolean {
  if (categoryOf(computeType) !== "integer") return false;
  const { integer, keepsUnsigned = false } = infoOf(op);
  return integer === same || (keepsUnsigned && !isSigned(computeType));
}

/**
 * The three whose operands differ in dtype: `cast(x)`, `where(bool, a, b)`, and `powi(x, integer)`, where x is a
 * float or complex.
 */
export type ElementwiseOp = UniformOp | "cast" | "where" | "powi";

export function isUniformOp(op: string): op is UniformOp {
  return Object.hasOwn(ELEMENTWISE, op);
}

export function isElementwise(op: string): op is ElementwiseOp {
  return isUniformOp(op) || op === "cast" || op === "where" || op === "powi";
}

export function resultDType(op: UniformOp, operand: DType): DType {
  const { gives } = infoOf(op);
  if (gives === "bool") return "bool";
  if (gives === "complex") return operand === "f64" ? "c128" : "c64";
  if (gives === "real" && operand === "c64") return "f32";
  return gives === "real" && operand === "c128" ? "f64" : operand;
}
