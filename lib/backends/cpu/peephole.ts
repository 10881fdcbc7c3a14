// Finds the steps of an expression that the interpreter can do in one instruction, with the same result.
import type { Expression, Step } from "../../compiler/kernel.js";
import type { ComputeType } from "../../ir/dtype.js";

/** An instruction that takes the place of a step. The numbers are those of other steps. */
export interface Merger {
  readonly name: string;
  readonly args: readonly number[];
  /** The steps that only it needed, which are left out. */
  readonly absorbed: readonly number[];
}

type Rule = (step: Step, expression: Expression, isUsedOnce: (step: number) => boolean) => Merger | undefined;

const COMPUTE_TYPES_WITH_MUL_ADD: readonly ComputeType[] = ["i32", "u32", "f32", "f64"];

/** `a * b + c` */
const mulAdd: Rule = ({ op, args, computeType }, { steps }, isUsedOnce) => {
  if (op !== "add" || !COMPUTE_TYPES_WITH_MUL_ADD.includes(computeType)) return undefined;
  const side = args.findIndex((arg) => steps[arg].op === "mul" && isUsedOnce(arg));
  if (side < 0) return undefined;
  return { name: "mulAdd", args: [...steps[args[side]].args, args[1 - side]], absorbed: [args[side]] };
};

/** `x << n | x >> (32 - n)`, for a constant n. */
const rotateLeft: Rule = ({ op, args, computeType }, { steps, scalars }, isUsedOnce) => {
  if (op !== "bitwiseOr" || computeType !== "u32" || !args.every(isUsedOnce)) return undefined;
  const [left, right] = args.map((arg) => steps[arg]);
  if (left.op !== "leftShift" || right.op !== "rightShift" || left.args[0] !== right.args[0])
    return undefined;
  const [up, down] = [steps[left.args[1]], steps[right.args[1]]];
  if (up.op !== "scalar" || down.op !== "scalar" || !isUsedOnce(right.args[1])) return undefined;
  if (Number(scalars[up.scalar]) + Number(scalars[down.scalar]) !== 32) return undefined;
  return { name: "rotateLeft", args: left.args, absorbed: [...args, right.args[1]] };
};

export function mergersIn(expression: Expression): Map<Step, Merger> {
  const { steps } = expression;
  const uses = new Array<number>(steps.length).fill(0);
  for (const { args } of steps) for (const arg of args) uses[arg]++;
  const isUsedOnce = (step: number): boolean => uses[step] === 1;

  const mergers = new Map<Step, Merger>();
  for (const step of steps) {
    const merger = mulAdd(step, expression, isUsedOnce) ?? rotateLeft(step, expression, isUsedOnce);
    if (merger) mergers.set(step, merger);
  }
  return mergers;
}
