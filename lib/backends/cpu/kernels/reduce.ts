// Reductions, in terms of the few folds that native/cpu/anchors/folds.simd.cpp has.

import { numberOf } from "../../../addon/numberings.js";
import { type Access, type Anchor, changeAccess, type KernelOf } from "../../../compiler/kernel.js";
import type { ComputeType } from "../../../ir/dtype.js";
import type { ReduceOp } from "../../../ir/ops/reduce.js";
import { formatShape, sizeOf, type TensorType } from "../../../ir/shape.js";
import { broadcastView, contiguousView, permuteView } from "../../../ir/view.js";
import { listProgram } from "../listing.js";
import { Program, type Value } from "../program.js";
import { type Body, endingIn } from "./body.js";
import { type AddSlot, REACHING_COST, type Stage } from "./stage.js";

type ReduceAnchor = Anchor<"reduce">;
type Fold = "sum" | "prod" | "max" | "min" | "argmax";

const FOLDS: Readonly<Record<ReduceOp, Fold>> = {
  sum: "sum",
  mean: "sum",
  var: "sum",
  std: "sum",
  prod: "prod",
  max: "max",
  min: "min",
  argmax: "argmax",
};

/** Fewer results side by side than this are quicker to fold one by one. */
const FEWEST_COLUMNS = 8;

/** Past this exponent, either way, a power of two or its reciprocal would be denormal. */
const FURTHEST_EXPONENT = 1000;

/** What a fold takes in place of each value. `load` reads an earlier sweep's result for that value's line. */
type Term = (program: Program, value: Value, load: (result: Access) => Value) => Value;

export function lowerReduce(kernel: KernelOf<"reduce">, addSlot: AddSlot): Stage[] {
  const { anchor } = kernel;
  if (anchor.kind === "var" || anchor.kind === "std") return lowerVariance(kernel, addSlot);
  const program = new Program();
  const total = program.anchor(computeTypeOfFold(anchor));
  const value = anchor.kind === "mean" ? divide(program, total, countOf(anchor)) : total;
  return [lastSweep(kernel, program, value)];
}

/**
 * The mean first, and then the squares of what is left, so nothing cancels. f64 has no wider type to work in, so it
 * is first scaled to near 1, and a second mean takes away what rounding left of the first.
 */
function lowerVariance(kernel: KernelOf<"reduce">, addSlot: AddSlot): Stage[] {
  const { shape, anchor } = kernel;
  const stages: Stage[] = [];
  function sweep(kind: "max" | "sum", term: Term, finish: (program: Program, total: Value) => Value): Access {
    const buffer: TensorType = { dtype: "f64", shape };
    const output = { slot: addSlot(buffer), buffer, view: contiguousView(shape) };
    const program = new Program();
    finish(program, program.anchor("f64"));
    stages.push(foldStage({ ...anchor, kind }, { shape, program, output }, term));
    return output;
  }

  const isWide = computeTypeOfInput(anchor) === "f64";
  const scale = isWide ? sweep("max", (program, x) => program.apply("abs", [x]), scaleFor) : undefined;
  const means: Access[] = [];
  const centred: Term = (program, x, load) =>
    means.reduce(
      (rest, mean) => program.apply("sub", [rest, load(mean)]),
      scale ? program.apply("mul", [x, load(scale)]) : x,
    );
  while (means.length < (isWide ? 2 : 1))
    means.push(sweep("sum", centred, (program, total) => divide(program, total, countOf(anchor))));

  const program = new Program();
  const unscaled = (x: Value): Value => (scale ? program.apply("div", [x, program.load(scale)]) : x);
  const variance = divide(program, program.anchor("f64"), Math.max(countOf(anchor) - anchor.correction, 0));
  const value = unscaled(anchor.kind === "std" ? program.apply("sqrt", [variance]) : unscaled(variance));
  const square: Term = (input, x, load) => {
    const distance = centred(input, x, load);
    return input.apply("mul", [distance, distance]);
  };
  return [...stages, lastSweep(kernel, program, value, square)];
}

/** The power of two that brings a magnitude near 1. */
function scaleFor(program: Program, magnitude: Value): Value {
  const exponent = program.apply("floor", [program.apply("log2", [magnitude])]);
  const raised = program.apply("maximum", [exponent, program.constant(-FURTHEST_EXPONENT, "f64")]);
  const clamped = program.apply("minimum", [raised, program.constant(FURTHEST_EXPONENT, "f64")]);
  return program.apply("exp2", [program.apply("neg", [clamped])]);
}

/** The sweep that gives `value` to the kernel's body. */
function lastSweep(
  { shape, anchor, body, output }: KernelOf<"reduce">,
  program: Program,
  value: Value,
  term?: Term,
): Stage {
  const result = program.cast(value, anchor.kind === "argmax" ? "i32" : computeTypeOfInput(anchor));
  program.finish(program.append(body, result), output.buffer.dtype);
  return foldStage(anchor, { shape, program, output }, term);
}

function countOf({ axes, shape }: ReduceAnchor): number {
  return sizeOf(axes.map((axis) => shape[axis]));
}

function divide(program: Program, value: Value, count: number): Value {
  if (value.computeType === "f64") return program.apply("div", [value, program.constant(count, "f64")]);
  const parts = ["real", "imag"].map((part) =>
    divide(program, program.apply(part, [value], "c128", "f64"), count),
  );
  return program.apply("complex", parts, "f64", "c128");
}

function computeTypeOfInput({ prologue }: ReduceAnchor): ComputeType {
  return prologue.steps[prologue.steps.length - 1].computeType;
}

/** One that holds every value of the input's compute type. Sums and products of integers wrap alike in u64. */
function computeTypeOfFold(anchor: ReduceAnchor): ComputeType {
  const computeType = computeTypeOfInput(anchor);
  if (computeType === "c64" || computeType === "c128") return "c128";
  if (computeType === "f32" || computeType === "f64") return "f64";
  if (anchor.kind === "sum" || anchor.kind === "prod") return "u64";
  return computeType === "i64" || computeType === "u64" ? computeType : "f64";
}

/** Folds the middle axis of an input that is walked as `[outer, length, inner]`. */
function foldStage(anchor: ReduceAnchor, body: Body, term?: Term): Stage {
  const groups = arrangeAxes(anchor);
  const arranged = (access: Access): Access =>
    changeAccess(access, (view) => permuteView(view, groups.flat()));
  const computeType = computeTypeOfFold(anchor);
  const input = new Program();
  const given = input.append(anchor.prologue, undefined, arranged);
  const element = input.cast(given, computeType);
  const load = (result: Access): Value =>
    input.load(arranged({ ...result, view: broadcastView(result.view, anchor.shape) }));
  const widened = term?.(input, element, load) ?? element;
  // The folds of f32 widen it themselves, in registers.
  const value = widened === element && given.computeType === "f32" ? given : widened;
  const hasNoSpareBits = computeTypeOfInput(anchor) === "f64" || computeType === "c128";
  const fold = FOLDS[anchor.kind] === "sum" && hasNoSpareBits ? "carefulSum" : FOLDS[anchor.kind];
  const name = `${fold}.${value.computeType}`;
  const sides = groups.map((axes) => sizeOf(axes.map((axis) => anchor.shape[axis])));
  input.finish(value, value.computeType);
  return endingIn(body, {
    cost: sizeOf(sides) * (REACHING_COST + input.cost),
    encode: (writer) =>
      writer
        .kernel("reduce", ...sides, numberOf("fold", name))
        .program(input)
        .body(body),
    list: () => [`anchor = ${name} along the middle of ${formatShape(sides)}, of:`, ...listProgram(input)],
  });
}

/** The outer, folded and inner axes. There are inner ones only if that is the way memory runs. */
function arrangeAxes(anchor: ReduceAnchor): (readonly number[])[] {
  const { shape, axes } = anchor;
  const kept = [...shape.keys()].filter((axis) => !axes.includes(axis));
  const last = kept.findLast((axis) => shape[axis] > 1);
  if (last === undefined || last !== fastestAxis(anchor)) return [kept, axes, []];
  const inner = kept.filter((axis) => axis >= Math.min(last, axes[axes.length - 1]));
  if (sizeOf(inner.map((axis) => shape[axis])) < FEWEST_COLUMNS) return [kept, axes, []];
  return [kept.slice(0, -inner.length), axes, inner];
}

/** The axis along which the largest operand takes its shortest steps. */
function fastestAxis({ shape, prologue }: ReduceAnchor): number | undefined {
  const [largest] = prologue.operands.toSorted((a, b) => sizeOf(b.buffer.shape) - sizeOf(a.buffer.shape));
  const step = (axis: number): number => Math.abs(largest?.view.strides[axis] ?? 0);
  const moving = [...shape.keys()].filter((axis) => shape[axis] > 1 && step(axis) > 0);
  return moving.sort((a, b) => step(a) - step(b))[0];
}
