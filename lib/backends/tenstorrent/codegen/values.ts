// Turns an expression's steps into calls: a cast becomes up to two, and an op that changes nothing becomes none.

import type { Expression, Step } from "../../../compiler/kernel.js";
import { type ComputeType, computeTypeOf, type DType } from "../../../ir/dtype.js";
import { type ElementwiseOp, isUniformOp } from "../../../ir/ops/elementwise.js";
import { TenstileError } from "../../../support/errors.js";
import { travelsAsBf16 } from "../storage.js";
import type { ExpressionContext } from "./code.js";
import {
  type CardComputeType,
  castRoutines,
  HIGH_HALF_CONSTANTS,
  isCardComputeType,
  POWI,
  POWI_UNSIGNED,
  ROUND_HIGH_HALF,
  ROUND_TO_BF16,
  type Routine,
  routineFor,
  WHERE,
} from "./routines.js";
import type { TileFunction, TileFunctions } from "./tile-functions.js";

interface Named {
  readonly name: string;
  readonly computeType: CardComputeType;
}

export interface Leaf extends Named {
  readonly kind: "operand" | "scalar" | "anchor";
  readonly index: number;
  /** Of a scalar that is no argument of the kernel's. */
  readonly bits?: number;
  /** Of an operand that arrives in the low halves of a tile's words: see kernels/compute/bf16.h. */
  readonly isHalves?: boolean;
}

export interface Call extends Named {
  readonly kind: "call";
  readonly routine: Routine;
  /** What computes it in place of the routine, in native mode. */
  readonly tileFunction?: TileFunction;
  readonly args: readonly Value[];
}

export type Value = Leaf | Call;

export interface Computation {
  /** In running order. */
  readonly calls: readonly Call[];
  readonly anchor?: Value;
  readonly result: Value;
  /** Whether the packer takes only the result's high halves. */
  readonly givesHalves: boolean;
}

function unsupported(what: string): never {
  throw new TenstileError("INTERNAL", `A card's kernel cannot hold ${what}`);
}

function cardComputeType(computeType: ComputeType): CardComputeType {
  return isCardComputeType(computeType) ? computeType : unsupported(`the ${computeType} computeType`);
}

function routineOf(
  op: Exclude<ElementwiseOp, "cast">,
  [computeType, exponentComputeType]: readonly CardComputeType[],
): Routine | null {
  if (op === "where") return WHERE;
  if (op === "powi") return exponentComputeType === "u32" ? POWI_UNSIGNED : POWI;
  const routine = routineFor(op, computeType);
  return routine === undefined ? unsupported(`${op} in the ${computeType} computeType`) : routine;
}

/** The dtype that a step's value is known to fit already. */
function dtypeOf(step: Step, { operands }: Expression): DType {
  if (step.op === "load") return operands[step.operand].buffer.dtype;
  return step.op === "cast" ? step.dtype : step.computeType;
}

export function computationOf(
  expression: Expression,
  { roundTo, givesHalves }: Pick<ExpressionContext, "roundTo" | "givesHalves">,
  tileFunctions: TileFunctions,
): Computation {
  const calls: Call[] = [];
  const leaves = new Map<string, Leaf>();

  function leaf(kind: Leaf["kind"], name: string, index: number, computeType: ComputeType): Leaf {
    const isHalves = kind === "operand" && travelsAsBf16(expression.operands[index]);
    const value = leaves.get(name) ?? {
      kind,
      name,
      index,
      computeType: cardComputeType(computeType),
      isHalves,
    };
    leaves.set(name, value);
    return value;
  }

  function call(
    stem: string,
    computeType: ComputeType,
    routine: Routine,
    args: Value[],
    tileFunction?: TileFunction,
  ): Call {
    const name = `${stem}_${calls.length + 1}`;
    const value: Call = {
      kind: "call",
      name,
      computeType: cardComputeType(computeType),
      routine,
      tileFunction,
      args,
    };
    calls.push(value);
    return value;
  }

  function cast(value: Value, from: CardComputeType, dtype: DType): Value {
    const routines = castRoutines(from, dtype) ?? unsupported(dtype);
    return routines.reduce((source, routine) => call(dtype, computeTypeOf(dtype), routine, [source]), value);
  }

  // A cast that only relabels bits gives back the same value, so the compute type that picks a routine is the step's.
  const values: Value[] = [];
  const { steps } = expression;
  const computeTypesOf = (step: Step): CardComputeType[] =>
    step.args.map((arg) => cardComputeType(steps[arg].computeType));

  function valueOfStep(step: Step): Value {
    if (step.op === "load") return leaf("operand", `in${step.operand}`, step.operand, step.computeType);
    if (step.op === "scalar") return leaf("scalar", `scalar${step.scalar}`, step.scalar, step.computeType);
    if (step.op === "anchor") return leaf("anchor", "anchor", 0, step.computeType);
    const args = step.args.map((arg) => values[arg]);
    if (step.op === "cast") return cast(args[0], computeTypesOf(step)[0], step.dtype);
    const routine = routineOf(step.op, computeTypesOf(step));
    const tileFunction = isUniformOp(step.op) ? tileFunctions[step.op] : undefined;
    return routine ? call(step.op, step.computeType, routine, args, tileFunction) : args[0];
  }

  for (const step of steps) values.push(valueOfStep(step));
  const last = steps.length - 1;
  const fits = dtypeOf(steps[last], expression) === roundTo;
  const result = fits ? values[last] : cast(values[last], cardComputeType(steps[last].computeType), roundTo);
  const computation = { calls, anchor: leaves.get("anchor"), result, givesHalves };
  return givesHalves ? withoutMasking(computation) : computation;
}

/** The last rounding need not clear the low halves, which the packer leaves behind. */
function withoutMasking(computation: Computation): Computation {
  const { calls, result } = computation;
  if (result !== calls.at(-1) || result.routine !== ROUND_TO_BF16) return computation;
  const constants = Object.entries(HIGH_HALF_CONSTANTS).map(
    ([name, bits]): Leaf => ({ kind: "scalar", name, index: -1, computeType: "i32", bits }),
  );
  const rounded = { ...result, routine: ROUND_HIGH_HALF, args: [...result.args, ...constants] };
  return { ...computation, calls: calls.with(-1, rounded), result: rounded };
}
