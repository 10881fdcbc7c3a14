// Which function of kernels/math/ computes each op, in each compute type that a card has.
// An op of the table finds its own by the `@op` line above the function, whose fields are those of a `Routine`.
import { type ComputeType, categoryOf, type DType } from "../../../ir/dtype.js";
import { changesNothing, infoOf, type UniformOp } from "../../../ir/ops/elementwise.js";
import { TenstileError } from "../../../support/errors.js";
import { kernelFilesIn, readKernelFile } from "./sources.js";

/** The sizes are read off the SDK compiler's output, taking the larger of the two chips. */
export interface Routine {
  readonly name: string;
  readonly header: string;
  /** The most vector registers that it uses at once, its arguments included. */
  readonly registers: number;
  readonly instructions: number;
  /**
   * Set if it takes a `Tuning`. For each kind of result: the constants that it would like held, and the instructions
   * that the emulator then counts.
   */
  readonly tuning?: Record<"kF32" | "kBf16", { readonly holds?: string; readonly instructions: number }>;
}

export const CARD_COMPUTE_TYPES = ["f32", "i32", "u32", "bool"] as const;
export type CardComputeType = (typeof CARD_COMPUTE_TYPES)[number];

export function isCardComputeType(computeType: ComputeType): computeType is CardComputeType {
  return CARD_COMPUTE_TYPES.includes(computeType as CardComputeType);
}

/** Such as `// @op maximum.bool logicalOr.bool registers=2 instructions=1`, and the function that follows it. `short` is its `holds` for bf16. */
const ANNOTATED = /^\/\/ @op (.*)\n(?:template .*\n)?sfpi_inline \w+ (\w+)\(/gm;

function routinesIn(header: string): [use: string, routine: Routine][] {
  return [...readKernelFile(header).matchAll(ANNOTATED)].flatMap(([, annotation, name]) => {
    const words = annotation.split(" ");
    const fields = Object.fromEntries(words.map((word) => word.split("=")));
    const count = (field: string): number => {
      if (/^\d+$/.test(fields[field])) return Number(fields[field]);
      throw new TenstileError("INTERNAL", `The @op line of ${name} in kernels/${header} lacks ${field}=`);
    };
    const tuned = (result: string, holds = fields.holds) => ({ holds, instructions: count(result) });
    const tuning =
      "kF32" in fields ? { kF32: tuned("kF32"), kBf16: tuned("kBf16", fields.short) } : undefined;
    const routine = {
      name,
      header,
      registers: count("registers"),
      instructions: count("instructions"),
      tuning,
    };
    return words.filter((word) => !word.includes("=")).map((use): [string, Routine] => [use, routine]);
  });
}

let annotated: ReadonlyMap<string, Routine> | undefined;

/** Null for an op that changes nothing, and undefined for one that a card does not compute in this type. */
export function routineFor(op: UniformOp, computeType: CardComputeType): Routine | null | undefined {
  const info = infoOf(op);
  if (!info[categoryOf(computeType)] || info.gives === "complex") return undefined;
  if (changesNothing(op, computeType)) return null;
  annotated ??= new Map(kernelFilesIn("math").flatMap(routinesIn));
  const routine = annotated.get(`${op}.${computeType}`);
  if (routine) return routine;
  throw new TenstileError(
    "INTERNAL",
    `No function in kernels/math/ has the line // @op ${op}.${computeType}`,
  );
}

function inHeader(file: string) {
  return (name: string, registers: number, instructions: number): Routine => ({
    name,
    header: `math/${file}.h`,
    registers,
    instructions,
  });
}

const cast = inHeader("cast");
const compare = inHeader("compare");
const divide = inHeader("divide");

export const WHERE = compare("where", 3, 3);
export const POWI = divide("powi", 7, 63);
export const POWI_UNSIGNED = divide("powi_unsigned", 4, 8);
export const ROUND_TO_BF16 = cast("round_to_bf16", 4, 13);
/** For a value of which only the high half is stored. Its further arguments are `HIGH_HALF_CONSTANTS`. */
export const ROUND_HIGH_HALF = cast("round_high_half", 4, 10);
export const HIGH_HALF_CONSTANTS = { under_half: 0x7fff, infinite: 0x7f800000 };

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
export function castRoutines(from: CardComputeType, to: DType): Routine[] | undefined {
  if (to === "bool") return from === "bool" ? [] : [cast("to_bool", 2, 5)];
  const rounding = FLOAT_ROUNDINGS[to];
  if (rounding && from === "f32") return rounding;
  if (rounding) return [cast(from === "i32" ? "to_float" : "unsigned_to_float", 4, 10), ...rounding];
  const type = INTEGER_TYPES[to];
  if (!type) return undefined;
  if (from === "f32") return [cast(`to_integer<${type}>`, 4, 22)];
  return from === "bool" || to === "i32" || to === "u32" ? [] : [cast(`wrap<${type}>`, 2, 6)];
}
