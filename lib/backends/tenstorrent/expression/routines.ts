// Which function of kernels/math/ computes each op, in each lane that a card has.
import type { DType, Lane } from "../../../graph/dtype.js";
import type { OpsOn } from "../../../graph/ops.js";

/** The sizes are read off the SDK compiler's output, taking the larger of the two chips. */
export interface Routine {
  readonly name: string;
  readonly header: string;
  /** The most vector registers that it uses at once, its arguments included. */
  readonly registers: number;
  readonly instructions: number;
  /**
   * Set if it takes a `Tuning`: the constants that it would like held, and the instructions that the emulator then
   * counts for each kind of result.
   */
  readonly tuning?: { readonly holds?: string; readonly kF32: number; readonly kBf16: number };
}

export type CardLane = "f32" | "i32" | "u32" | "bool";

export function isCardLane(lane: Lane): lane is CardLane {
  return lane === "f32" || lane === "i32" || lane === "u32" || lane === "bool";
}

function inHeader(file: string) {
  return (name: string, registers: number, instructions: number, tuning?: Routine["tuning"]): Routine => ({
    name,
    header: `math/${file}.h`,
    registers,
    instructions,
    tuning,
  });
}

const activation = inHeader("activation");
const cast = inHeader("cast");
const compare = inHeader("compare");
const divide = inHeader("divide");
const exp = inHeader("exp");
const hyperbolic = inHeader("hyperbolic");
const integer = inHeader("integer");
const inverseHyperbolic = inHeader("inverse_hyperbolic");
const inverseTrigonometry = inHeader("inverse_trigonometry");
const log = inHeader("log");
const root = inHeader("root");
const round = inHeader("round");
const trigonometry = inHeader("trigonometry");
const vector = inHeader("vector");

const [EXP, LOG] = ["kExpConstants", "kLogConstants"];

/** An op that changes nothing is null. */
type Table<Op extends string> = Readonly<Record<Op, Routine | null>>;

const F32: Table<Exclude<OpsOn<"float">, "complex">> = {
  add: vector("add", 2, 2),
  sub: vector("sub", 2, 2),
  mul: vector("mul", 2, 2),
  div: divide("div", 8, 65),
  maximum: compare("maximum", 4, 9),
  minimum: compare("minimum", 4, 9),
  neg: vector("neg", 2, 1),
  abs: vector("magnitude", 2, 1),
  reciprocal: divide("reciprocal", 7, 48),
  sqrt: root("sqrt", 7, 54),
  rsqrt: root("rsqrt", 4, 44),
  exp: exp("exp", 5, 49, { holds: EXP, kF32: 44, kBf16: 36 }),
  exp2: exp("exp2", 4, 45, { kF32: 45, kBf16: 35 }),
  expm1: exp("expm1", 7, 60),
  log: log("log", 6, 59, { holds: LOG, kF32: 55, kBf16: 41 }),
  log2: log("log2", 5, 55, { kF32: 55, kBf16: 39 }),
  log1p: log("log1p", 7, 75),
  sin: trigonometry("sin", 6, 69),
  cos: trigonometry("cos", 6, 69),
  tan: trigonometry("tan", 6, 80),
  asin: inverseTrigonometry("asin", 8, 84),
  acos: inverseTrigonometry("acos", 8, 93),
  atan: inverseTrigonometry("atan", 6, 67),
  sinh: hyperbolic("sinh", 6, 96),
  cosh: hyperbolic("cosh", 5, 73),
  tanh: hyperbolic("tanh", 6, 92, { holds: EXP, kF32: 79, kBf16: 60 }),
  asinh: inverseHyperbolic("asinh", 8, 147),
  acosh: inverseHyperbolic("acosh", 8, 132),
  atanh: inverseHyperbolic("atanh", 8, 110),
  pow: inHeader("pow")("pow", 8, 200),
  xlogy: log("xlogy", 7, 64),
  atan2: inverseTrigonometry("atan2", 7, 96),
  hypot: root("hypot", 8, 63),
  ceil: round("ceil", 5, 19),
  floor: round("floor", 5, 17),
  round: round("round_to_even", 4, 9),
  erf: activation("erf", 5, 93),
  sigmoid: activation("sigmoid", 6, 77, { holds: EXP, kF32: 64, kBf16: 49 }),
  silu: activation("silu", 7, 88, { holds: EXP, kF32: 77, kBf16: 62 }),
  gelu: activation("gelu", 8, 133, { holds: EXP, kF32: 121, kBf16: 76 }),
  relu: compare("relu", 4, 10),
  equal: compare("equal", 4, 17),
  notEqual: compare("not_equal", 4, 19),
  less: compare("less", 4, 22),
  lessEqual: compare("less_equal", 4, 20),
  greater: compare("greater", 4, 22),
  greaterEqual: compare("greater_equal", 4, 20),
};

const I32: Table<OpsOn<"integer">> = {
  add: integer("add", 2, 1),
  sub: integer("sub", 2, 1),
  mul: integer("mul", 7, 39),
  floorDivide: integer("floor_divide", 7, 39),
  remainder: integer("remainder", 7, 51),
  maximum: integer("maximum", 4, 11),
  minimum: integer("minimum", 4, 11),
  neg: integer("neg", 2, 2),
  abs: integer("magnitude", 2, 1),
  ceil: null,
  floor: null,
  round: null,
  relu: integer("relu", 3, 6),
  equal: integer("equal", 2, 3),
  notEqual: integer("not_equal", 2, 5),
  less: integer("less", 4, 7),
  lessEqual: integer("less_equal", 4, 9),
  greater: integer("greater", 4, 7),
  greaterEqual: integer("greater_equal", 4, 9),
};

const U32: Table<OpsOn<"integer">> = {
  ...I32,
  floorDivide: integer("floor_divide_unsigned", 6, 30),
  remainder: integer("remainder_unsigned", 6, 30),
  maximum: integer("maximum_unsigned", 4, 11),
  minimum: integer("minimum_unsigned", 4, 11),
  abs: null,
  relu: null,
  less: integer("less_unsigned", 4, 7),
  lessEqual: integer("less_equal_unsigned", 4, 9),
  greater: integer("greater_unsigned", 4, 7),
  greaterEqual: integer("greater_equal_unsigned", 4, 9),
};

const BOOL: Table<OpsOn<"bool">> = {
  maximum: compare("logical_or", 2, 1),
  minimum: compare("logical_and", 2, 1),
  equal: I32.equal,
  notEqual: compare("logical_xor", 2, 1),
  less: I32.less,
  lessEqual: I32.lessEqual,
  greater: I32.greater,
  greaterEqual: I32.greaterEqual,
  logicalAnd: compare("logical_and", 2, 1),
  logicalOr: compare("logical_or", 2, 1),
  logicalXor: compare("logical_xor", 2, 1),
  logicalNot: compare("logical_not", 2, 2),
};

export const ROUTINES: Readonly<Record<CardLane, Partial<Table<string>>>> = {
  f32: F32,
  i32: I32,
  u32: U32,
  bool: BOOL,
};

export const WHERE = compare("where", 4, 4);
export const POWI = divide("powi", 8, 64);
export const POWI_UNSIGNED = divide("powi_unsigned", 5, 11);
export const ROUND_TO_BF16 = cast("round_to_bf16", 3, 14);

const FLOAT_ROUNDINGS: Partial<Record<DType, Routine[]>> = {
  f32: [],
  bf16: [ROUND_TO_BF16],
  f16: [cast("round_to<kF16>", 5, 31)],
  f8e5m2: [cast("round_to<kF8E5M2>", 5, 31)],
  f8e4m3: [cast("round_to<kF8E4M3>", 5, 31)],
};

const INTEGER_TYPES: Partial<Record<DType, string>> = {
  u8: "uint8_t",
  i8: "int8_t",
  u16: "uint16_t",
  i16: "int16_t",
  u32: "uint32_t",
  i32: "int32_t",
};

/** The routines that make up a cast, in order; undefined if a card has no such dtype. */
export function castRoutines(from: CardLane, to: DType): Routine[] | undefined {
  if (to === "bool") return from === "bool" ? [] : [cast("to_bool", 2, 5)];
  const rounding = FLOAT_ROUNDINGS[to];
  if (rounding && from === "f32") return rounding;
  if (rounding) return [cast(from === "i32" ? "to_float" : "unsigned_to_float", 4, 10), ...rounding];
  const type = INTEGER_TYPES[to];
  if (!type) return undefined;
  if (from === "f32") return [cast(`to_integer<${type}>`, 5, 25)];
  return from === "bool" || to === "i32" || to === "u32" ? [] : [cast(`wrap<${type}>`, 2, 5)];
}
