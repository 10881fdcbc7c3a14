// softmax and the norms: a row at a time where that fills the vectors, and otherwise as reductions.
import { sizeOf, type TensorType } from "../../graph/shape.js";
import { broadcastView, contiguousView } from "../../graph/view.js";
import type { Access, Expression, Kernel, NormalizeHead, ReduceHead, Step } from "../../schedule/kernel.js";
import { type AddSlot, type LoweredKernel, permuteAccess } from "./lowered.js";
import { Program, type Value } from "./program.js";
import { lowerReduce } from "./reduce.js";

/** A shorter row spends most of its time on being begun and ended. */
const SHORTEST_ROW = 8;
/** From this many rows side by side, it is quicker to go across them than along each. */
const MOST_INTERLEAVED_ROWS = 32;

/** So few short rows take less time than planning the kernels that would go across them. */
const FEW_ROWS = 64;

const JUST_THE_HEAD: Expression = {
  steps: [{ op: "head", lane: "f32", args: [] }],
  operands: [],
  scalars: [],
};

export function lowerNormalize(kernel: Kernel, head: NormalizeHead, addSlot: AddSlot): LoweredKernel[] {
  const { op, axis, input } = head;
  const isSoftmax = (op === "softmax" || op === "logSoftmax") && input.steps.at(-1)?.lane === "f32";
  const suitsRows =
    kernel.shape[axis] >= SHORTEST_ROW && sizeOf(kernel.shape.slice(axis + 1)) < MOST_INTERLEAVED_ROWS;
  const hasFewRows = sizeOf(kernel.shape) <= FEW_ROWS * Math.min(kernel.shape[axis], SHORTEST_ROW);
  return isSoftmax && !suitsRows && !hasFewRows
    ? asReductions(kernel, head, addSlot)
    : [asRows(kernel, head)];
}

function asRows(
  { shape, body, output }: Kernel,
  { op, axis, epsilon, input: given }: NormalizeHead,
): LoweredKernel {
  const order = [...[...shape.keys()].filter((other) => other !== axis), axis];
  const reshape = (access: Access): Access =>
    axis === shape.length - 1 ? access : permuteAccess(access, order);
  const [input, program] = [new Program(), new Program()];
  const value = input.append(given, undefined, reshape);
  const { lane } = value;
  program.finish(program.append(body, program.head(lane), reshape), output.buffer.dtype);
  const head = {
    kind: "normalize",
    op,
    lane,
    length: shape[axis],
    epsilon,
    input: input.finish(value, lane),
  } as const;
  return { shape, head, program, output: reshape(output) };
}

/** The largest of each row, then the sum of its powers, then the result. */
function asReductions(
  { shape, body, output }: Kernel,
  { op, axis, input }: NormalizeHead,
  addSlot: AddSlot,
): LoweredKernel[] {
  const kernels: LoweredKernel[] = [];
  function fold(how: "max" | "sum", values: Expression): Access {
    const buffer: TensorType = { dtype: "f32", shape: shape.with(axis, 1) };
    const folded = { slot: addSlot(buffer), buffer, view: contiguousView(buffer.shape) };
    const head: ReduceHead = { kind: "reduce", op: how, shape, axes: [axis], correction: 0, input: values };
    kernels.push(
      ...lowerReduce({ shape: buffer.shape, head, body: JUST_THE_HEAD, output: folded }, head, addSlot),
    );
    return { ...folded, view: broadcastView(folded.view, shape) };
  }
  const shifted = minus(input, fold("max", input));
  const program = new Program();
  let normalized: Value;
  if (op === "softmax") {
    const total = fold("sum", powersOf(shifted));
    normalized = program.apply("div", [program.append(powersOf(shifted)), program.load(total)]);
  } else {
    // The powers of 1 are counted apart, or the small ones would be lost beside them.
    const ones = program.load(fold("sum", whereZero(shifted, shifted.steps.length - 1, 1, 0)));
    const others = program.load(fold("sum", whereZero(powersOf(shifted), shifted.steps.length - 1, 0)));
    const rest = program.apply("add", [program.apply("sub", [ones, program.constant(1, "f32")]), others]);
    normalized = program.apply("sub", [program.append(shifted), program.apply("log1p", [rest])]);
  }
  program.finish(program.append(body, normalized), output.buffer.dtype);
  return [...kernels, { shape, program, output }];
}

function minus({ steps, operands, scalars }: Expression, operand: Access): Expression {
  const load = { op: "load", lane: "f32", operand: operands.length, args: [] } as const;
  const subtract = { op: "sub", lane: "f32", args: [steps.length - 1, steps.length] } as const;
  return { steps: [...steps, load, subtract], operands: [...operands, operand], scalars };
}

/** `then` where the step numbered `tested` is 0. Elsewhere it is `otherwise`, or else the expression's own value. */
function whereZero(expression: Expression, tested: number, then: number, otherwise?: number): Expression {
  const [steps, scalars] = [[...expression.steps], [...expression.scalars]];
  const add = (step: Step): number => steps.push(step) - 1;
  const scalar = (value: number): number =>
    add({ op: "scalar", lane: "f32", args: [], scalar: scalars.push(value) - 1 });
  const other = otherwise === undefined ? steps.length - 1 : scalar(otherwise);
  const isZero = add({ op: "equal", lane: "bool", args: [tested, scalar(0)] });
  add({ op: "where", lane: "f32", args: [isZero, scalar(then), other] });
  return { ...expression, steps, scalars };
}

function powersOf(exponents: Expression): Expression {
  const { steps } = exponents;
  return { ...exponents, steps: [...steps, { op: "exp", lane: "f32", args: [steps.length - 1] }] };
}
