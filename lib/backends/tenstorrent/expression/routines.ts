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
  div: divide("div", 7, 66),
  maximum: compare("maximum", 4, 6),
  minimum: compare("minimum", 4, 6),
  neg: vector("neg", 2, 1),
  abs: vector("magnitude", 2, 1),
  reciprocal: divide("reciprocal", 6, 50),
  sqrt: root("sqrt", 7, 55),
  rsqrt: root("rsqrt", 4, 43),
  exp: exp("exp", 4, 49, { holds: EXP, kF32: 44, kBf16: 36 }),
  exp2: exp("exp2", 4, 45, { kF32: 45, kBf16: 35 }),
  expm1: exp("expm1", 6, 60),
  log: log("log", 6, 60, { holds: LOG, kF32: 51, kBf16: 37 }),
  log2: log("log2", 5, 56, { kF32: 53, kBf16: 35 }),
  log1p: log("log1p", 6, 76),
  sin: trigonometry("sin", 7, 215),
  cos: trigonometry("cos", 7, 216),
  tan: trigonometry("tan", 7, 224),
  asin: inverseTrigonometry("asin", 7, 85),
  acos: inverseTrigonometry("acos", 7, 94),
  atan: inverseTrigonometry("atan", 6, 67),
  sinh: hyperbolic("sinh", 5, 93),
  cosh: hyperbolic("cosh", 4, 70),
  tanh: hyperbolic("tanh", 5, 92, { holds: EXP, kF32: 79, kBf16: 60 }),
  asinh: inverseHyperbolic("asinh", 7, 148),
  acosh: inverseHyperbolic("acosh", 7, 133),
  atanh: inverseHyperbolic("atanh", 7, 111),
  pow: inHeader("pow")("pow", 7, 203),
  xlogy: log("xlogy", 7, 65),
  atan2: inverseTrigonometry("atan2", 6, 92),
  hypot: root("hypot", 7, 62),
  ceil: round("ceil", 5, 19),
  floor: round("floor", 5, 17),
  round: round("round_to_even", 4, 9),
  erf: activation("erf", 5, 93),
  sigmoid: activation("sigmoid", 5, 77, { holds: EXP, kF32: 63, kBf16: 48 }),
  silu: activation("silu", 6, 88, { holds: EXP, kF32: 76, kBf16: 61 }),
  gelu: activation("gelu", 7, 133, { holds: EXP, kF32: 120, kBf16: 75 }),
  relu: compare("relu", 4, 7),
  equal: compare("equal", 3, 14),
  notEqual: compare("not_equal", 3, 16),
  less: compare("less", 4, 18),
  lessEqual: compare("less_equal", 4, 16),
  greater: compare("greater", 4, 18),
  greaterEqual: compare("greater_equal", 4, 16),
};

const I32: Table<OpsOn<"integer">> = {
  add: integer("add", 2, 1),
  sub: integer("sub", 2, 1),
  mul: integer("mul", 6, 41),
  floorDivide: integer("floor_divide", 6, 36),
  remainder: integer("remainder", 6, 42),
  maximum: integer("maximum", 4, 11),
  minimum: integer("minimum", 4, 11),
  neg: integer("neg", 2, 1),
  abs: integer("magnitude", 2, 1),
  ceil: null,
  floor: null,
  round: null,
  relu: integer("relu", 2, 5),
  equal: integer("equal", 2, 3),
  notEqual: integer("not_equal", 2, 5),
  less: integer("less", 4, 8),
  lessEqual: integer("less_equal", 4, 10),
  greater: integer("greater", 4, 8),
  greaterEqual: integer("greater_equal", 4, 10),
};

const U32: Table<OpsOn<"integer">> = {
  ...I32,
  floorDivide: integer("floor_divide_unsigned", 5, 24),
  remainder: integer("remainder_unsigned", 5, 24),
  maximum: integer("maximum_unsigned", 4, 11),
  minimum: integer("minimum_unsigned", 4, 11),
  abs: null,
  relu: null,
  less: integer("less_unsigned", 3, 7),
  lessEqual: integer("less_equal_unsigned", 3, 9),
  greater: integer("greater_unsigned", 3, 7),
  greaterEqual: integer("greater_equal_unsigned", 3, 9),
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

export const WHERE = compare("where", 3, 3);
export const POWI = divide("powi", 7, 63);
export const POWI_UNSIGNED = divide("powi_unsigned", 4, 8);
export const ROUND_TO_BF16 = cast("round_to_bf16", 3, 15);

const FLOAT_ROUNDINGS: Partial<Record<DType, Routine[]>> = {
  f32: [],
  bf16: [ROUND_TO_BF16],
  f16: [cast("round_to<kF16>", 5, 24)],
  f8e5m2: [cast("round_to<kF8E5M2>", 5, 24)],
  f8e4m3: [cast("round_to<kF8E4M3>", 5, 24)],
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
  if (from === "f32") return [cast(`to_integer<${type}>`, 4, 22)];
  return from === "bool" || to === "i32" || to === "u32" ? [] : [cast(`wrap<${type}>`, 2, 6)];
}
