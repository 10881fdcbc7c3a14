// Turns an expression's steps into calls: a cast becomes up to two, and an op that changes nothing becomes none.
import { TenstileError } from "../../../errors.js";
import { type DType, type Lane, laneOf } from "../../../graph/dtype.js";
import { isUniformOp } from "../../../graph/ops.js";
import type { Expression, Step } from "../../../schedule/kernel.js";
import type { TileFunction, TileFunctions } from "./native.js";
import {
  type CardLane,
  castRoutines,
  isCardLane,
  POWI,
  POWI_UNSIGNED,
  ROUTINES,
  type Routine,
  WHERE,
} from "./routines.js";

interface Named {
  readonly name: string;
  readonly lane: CardLane;
}

export type Leaf = Named & { readonly kind: "operand" | "scalar" | "head"; readonly index: number };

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
  readonly head?: Value;
  readonly result: Value;
}

function unsupported(what: string): never {
  throw new TenstileError("INTERNAL", `A card's kernel cannot hold ${what}`);
}

function cardLane(lane: Lane): CardLane {
  return isCardLane(lane) ? lane : unsupported(`the ${lane} lane`);
}

function routineOf(op: Step["op"], [lane, exponentLane]: readonly CardLane[]): Routine | null {
  if (op === "where") return WHERE;
  if (op === "powi") return exponentLane === "u32" ? POWI_UNSIGNED : POWI;
  const routine = ROUTINES[lane][op];
  return routine === undefined ? unsupported(`${op} in the ${lane} lane`) : routine;
}

/** The dtype that a step's value is known to fit already. */
function dtypeOf(step: Step, { operands }: Expression): DType {
  if (step.op === "load") return operands[step.operand].buffer.dtype;
  return step.op === "cast" ? step.dtype : step.lane;
}

export function computationOf(
  expression: Expression,
  roundTo: DType,
  tileFunctions: TileFunctions,
): Computation {
  const calls: Call[] = [];
  const leaves = new Map<string, Leaf>();

  function leaf(kind: Leaf["kind"], name: string, index: number, lane: Lane): Leaf {
    const value = leaves.get(name) ?? { kind, name, index, lane: cardLane(lane) };
    leaves.set(name, value);
    return value;
  }

  function call(
    stem: string,
    lane: Lane,
    routine: Routine,
    args: Value[],
    tileFunction?: TileFunction,
  ): Call {
    const name = `${stem}_${calls.length + 1}`;
    const value: Call = { kind: "call", name, lane: cardLane(lane), routine, tileFunction, args };
    calls.push(value);
    return value;
  }

  function cast(value: Value, from: CardLane, dtype: DType): Value {
    const routines = castRoutines(from, dtype) ?? unsupported(dtype);
    return routines.reduce((source, routine) => call(dtype, laneOf(dtype), routine, [source]), value);
  }

  // A cast that only relabels bits gives back the same value, so the lane that picks a routine is the step's.
  const values: Value[] = [];
  const { steps } = expression;
  const lanesOf = (step: Step): CardLane[] => step.args.map((arg) => cardLane(steps[arg].lane));

  function valueOfStep(step: Step): Value {
    if (step.op === "load") return leaf("operand", `in${step.operand}`, step.operand, step.lane);
    if (step.op === "scalar") return leaf("scalar", `scalar${step.scalar}`, step.scalar, step.lane);
    if (step.op === "head") return leaf("head", "head", 0, step.lane);
    const args = step.args.map((arg) => values[arg]);
    if (step.op === "cast") return cast(args[0], lanesOf(step)[0], step.dtype);
    const routine = routineOf(step.op, lanesOf(step));
    const tileFunction = isUniformOp(step.op) ? tileFunctions[step.op] : undefined;
    return routine ? call(step.op, step.lane, routine, args, tileFunction) : args[0];
  }

  for (const step of steps) values.push(valueOfStep(step));
  const last = steps.length - 1;
  const fits = dtypeOf(steps[last], expression) === roundTo;
  const result = fits ? values[last] : cast(values[last], cardLane(steps[last].lane), roundTo);
  return { calls, head: leaves.get("head"), result };
}
