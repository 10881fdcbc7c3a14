// softmax and the norms: row by row, or as reductions where many rows lie side by side.

import { dtypeNumber, numberOf } from "../../../addon/numberings.js";
import {
  type Access,
  changeAccess,
  type Expression,
  type KernelOf,
  type Step,
} from "../../../compiler/kernel.js";
import { sizeOf, type TensorType } from "../../../ir/shape.js";
import { broadcastView, contiguousView, permuteView } from "../../../ir/view.js";
import { SLOWDOWN } from "../costs.js";
import { listProgram } from "../listing.js";
import { Program, type Value } from "../program.js";
import { elementwiseStage, endingIn, ONLY_ANCHOR } from "./body.js";
import { lowerReduce } from "./reduce.js";
import { type AddSlot, ROW_COST, type Stage } from "./stage.js";

/** From this many rows side by side, it is quicker to go across them than along each. */
const MOST_INTERLEAVED_ROWS = 32;

/** So few elements take less time than planning the kernels that would go across their rows. */
const FEW_ELEMENTS = 512;

const ELEMENT_COST = 10;

export function lowerNormalize(kernel: KernelOf<"normalize">, addSlot: AddSlot): Stage[] {
  const { kind, axis, prologue } = kernel.anchor;
  const isSoftmax =
    (kind === "softmax" || kind === "logSoftmax") && prologue.steps.at(-1)?.computeType === "f32";
  const isInterleaved = sizeOf(kernel.shape.slice(axis + 1)) >= MOST_INTERLEAVED_ROWS;
  const goesAcross = isSoftmax && isInterleaved && sizeOf(kernel.shape) > FEW_ELEMENTS;
  return goesAcross ? asReductions(kernel, addSlot) : [asRows(kernel)];
}

function asRows({ shape, anchor, body: epilogue, output }: KernelOf<"normalize">): Stage {
  const { kind, axis, epsilon, prologue } = anchor;
  const order = [...[...shape.keys()].filter((other) => other !== axis), axis];
  const reshape = (access: Access): Access =>
    axis === shape.length - 1 ? access : changeAccess(access, (view) => permuteView(view, order));
  const [input, program] = [new Program(), new Program()];
  const value = input.append(prologue, undefined, reshape);
  const { computeType } = value;
  input.finish(value, computeType);
  program.finish(program.append(epilogue, program.anchor(computeType), reshape), output.buffer.dtype);
  const body = { shape, program, output: reshape(output) };
  const [length, size] = [shape[axis], sizeOf(shape)];
  return endingIn(body, {
    cost: size * (ROW_COST / length + input.cost + ELEMENT_COST * SLOWDOWN[computeType]),
    encode: (writer) =>
      writer
        .kernel(
          "normalize",
          numberOf("normalization", kind),
          length,
          epsilon,
          size / length,
          dtypeNumber(computeType),
        )
        .program(input)
        .body(body),
    list: () => [`anchor = ${kind} along rows of ${length}, of:`, ...listProgram(input)],
  });
}

/** The largest of each row, then the sum of its powers, then the result. */
function asReductions({ shape, anchor, body, output }: KernelOf<"normalize">, addSlot: AddSlot): Stage[] {
  const { axis, prologue } = anchor;
  const stages: Stage[] = [];
  function fold(kind: "max" | "sum", values: Expression): Access {
    const buffer: TensorType = { dtype: "f32", shape: shape.with(axis, 1) };
    const folded = { slot: addSlot(buffer), buffer, view: contiguousView(buffer.shape) };
    const reduce = { op: "reduce", kind, shape, axes: [axis], correction: 0, prologue: values } as const;
    stages.push(
      ...lowerReduce({ shape: buffer.shape, anchor: reduce, body: ONLY_ANCHOR, output: folded }, addSlot),
    );
    return { ...folded, view: broadcastView(folded.view, shape) };
  }
  const shifted = minus(prologue, fold("max", prologue));
  const program = new Program();
  let normalized: Value;
  if (anchor.kind === "softmax") {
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
  return [...stages, elementwiseStage({ shape, program, output })];
}

function minus({ steps, operands, scalars }: Expression, operand: Access): Expression {
  const load = { op: "load", computeType: "f32", operand: operands.length, args: [] } as const;
  const subtract = { op: "sub", computeType: "f32", args: [steps.length - 1, steps.length] } as const;
  return { steps: [...steps, load, subtract], operands: [...operands, operand], scalars };
}

/** `then` where the step numbered `tested` is 0. Elsewhere it is `otherwise`, or else the expression's own value. */
function whereZero(expression: Expression, tested: number, then: number, otherwise?: number): Expression {
  const [steps, scalars] = [[...expression.steps], [...expression.scalars]];
  const add = (step: Step): number => steps.push(step) - 1;
  const scalar = (value: number): number =>
    add({ op: "scalar", computeType: "f32", args: [], scalar: scalars.push(value) - 1 });
  const other = otherwise === undefined ? steps.length - 1 : scalar(otherwise);
  const isZero = add({ op: "equal", computeType: "bool", args: [tested, scalar(0)] });
  add({ op: "where", computeType: "f32", args: [isZero, scalar(then), other] });
  return { ...expression, steps, scalars };
}

function powersOf(exponents: Expression): Expression {
  const { steps } = exponents;
  return { ...exponents, steps: [...steps, { op: "exp", computeType: "f32", args: [steps.length - 1] }] };
}
