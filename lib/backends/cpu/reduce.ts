// Reductions, in terms of the few folds that native/cpu/heads/folds.simd.cpp has.
import type { Lane } from "../../graph/dtype.js";
import type { ReduceOp } from "../../graph/ops.js";
import { sizeOf, type TensorType } from "../../graph/shape.js";
import { broadcastView, contiguousView } from "../../graph/view.js";
import type { Access, Kernel, ReduceHead } from "../../schedule/kernel.js";
import { type AddSlot, type LoweredKernel, type LoweredReduce, permuteAccess } from "./lowered.js";
import { Program, type Value } from "./program.js";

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

/** What a fold takes in place of each value. `load` reads an earlier pass's result for that value's line. */
type Term = (program: Program, value: Value, load: (result: Access) => Value) => Value;

export function lowerReduce(kernel: Kernel, head: ReduceHead, addSlot: AddSlot): LoweredKernel[] {
  if (head.op === "var" || head.op === "std") return lowerSpread(kernel, head, addSlot);
  const program = new Program();
  const total = program.head(laneOfFold(head));
  const value = head.op === "mean" ? divide(program, total, countOf(head)) : total;
  return [lastPass(kernel, head, program, value)];
}

/**
 * The mean first, and then the squares of what is left, so nothing cancels. f64 has no wider type to work in, so it
 * is first scaled to near 1, and a second mean takes away what rounding left of the first.
 */
function lowerSpread(kernel: Kernel, head: ReduceHead, addSlot: AddSlot): LoweredKernel[] {
  const { shape } = kernel;
  const kernels: LoweredKernel[] = [];
  function pass(op: "max" | "sum", term: Term, finish: (program: Program, total: Value) => Value): Access {
    const buffer: TensorType = { dtype: "f64", shape };
    const output = { slot: addSlot(buffer), buffer, view: contiguousView(shape) };
    const program = new Program();
    finish(program, program.head("f64"));
    kernels.push({ shape, head: lowerFold({ ...head, op }, term), program, output });
    return output;
  }

  const isWide = laneOfInput(head) === "f64";
  const scale = isWide ? pass("max", (program, x) => program.apply("abs", [x]), scaleFor) : undefined;
  const means: Access[] = [];
  const centred: Term = (program, x, load) =>
    means.reduce(
      (rest, mean) => program.apply("sub", [rest, load(mean)]),
      scale ? program.apply("mul", [x, load(scale)]) : x,
    );
  while (means.length < (isWide ? 2 : 1))
    means.push(pass("sum", centred, (program, total) => divide(program, total, countOf(head))));

  const program = new Program();
  const unscaled = (x: Value): Value => (scale ? program.apply("div", [x, program.load(scale)]) : x);
  const variance = divide(program, program.head("f64"), Math.max(countOf(head) - head.correction, 0));
  const value = unscaled(head.op === "std" ? program.apply("sqrt", [variance]) : unscaled(variance));
  const square: Term = (input, x, load) => {
    const distance = centred(input, x, load);
    return input.apply("mul", [distance, distance]);
  };
  return [...kernels, lastPass(kernel, head, program, value, square)];
}

/** The power of two that brings a magnitude near 1. */
function scaleFor(program: Program, magnitude: Value): Value {
  const exponent = program.apply("floor", [program.apply("log2", [magnitude])]);
  const raised = program.apply("maximum", [exponent, program.constant(-FURTHEST_EXPONENT, "f64")]);
  const clamped = program.apply("minimum", [raised, program.constant(FURTHEST_EXPONENT, "f64")]);
  return program.apply("exp2", [program.apply("neg", [clamped])]);
}

/** The pass that gives `value` to the kernel's body. */
function lastPass(
  { shape, body, output }: Kernel,
  head: ReduceHead,
  program: Program,
  value: Value,
  term?: Term,
): LoweredKernel {
  const result = program.cast(value, head.op === "argmax" ? "i32" : laneOfInput(head));
  program.finish(program.append(body, result), output.buffer.dtype);
  return { shape, head: lowerFold(head, term), program, output };
}

function countOf({ axes, shape }: ReduceHead): number {
  return sizeOf(axes.map((axis) => shape[axis]));
}

function divide(program: Program, value: Value, count: number): Value {
  if (value.lane === "f64") return program.apply("div", [value, program.constant(count, "f64")]);
  const parts = ["real", "imag"].map((part) =>
    divide(program, program.apply(part, [value], "c128", "f64"), count),
  );
  return program.apply("complex", parts, "f64", "c128");
}

function laneOfInput({ input }: ReduceHead): Lane {
  return input.steps[input.steps.length - 1].lane;
}

/** One that holds every value of the input's lane. Sums and products of integers wrap alike in u64. */
function laneOfFold(head: ReduceHead): Lane {
  const lane = laneOfInput(head);
  if (lane === "c64" || lane === "c128") return "c128";
  if (lane === "f32" || lane === "f64") return "f64";
  if (head.op === "sum" || head.op === "prod") return "u64";
  return lane === "i64" || lane === "u64" ? lane : "f64";
}

function lowerFold(head: ReduceHead, term?: Term): LoweredReduce {
  const groups = arrangeAxes(head);
  const order = groups.flat();
  const lane = laneOfFold(head);
  const input = new Program();
  const element = input.cast(
    input.append(head.input, undefined, (access) => permuteAccess(access, order)),
    lane,
  );
  const load = (result: Access): Value =>
    input.load(permuteAccess({ ...result, view: broadcastView(result.view, head.shape) }, order));
  const value = term?.(input, element, load) ?? element;
  const hasNoSpareBits = laneOfInput(head) === "f64" || lane === "c128";
  const fold = FOLDS[head.op] === "sum" && hasNoSpareBits ? "carefulSum" : FOLDS[head.op];
  const [outer, length, inner] = groups.map((axes) => sizeOf(axes.map((axis) => head.shape[axis])));
  return {
    kind: "reduce",
    fold: `${fold}.${lane}`,
    sides: [outer, length, inner],
    input: input.finish(value, lane),
  };
}

/** The outer, folded and inner axes. There are inner ones only if that is the way memory runs. */
function arrangeAxes(head: ReduceHead): (readonly number[])[] {
  const { shape, axes } = head;
  const kept = [...shape.keys()].filter((axis) => !axes.includes(axis));
  const last = kept.findLast((axis) => shape[axis] > 1);
  if (last === undefined || last !== fastestAxis(head)) return [kept, axes, []];
  const inner = kept.filter((axis) => axis >= Math.min(last, axes[axes.length - 1]));
  if (sizeOf(inner.map((axis) => shape[axis])) < FEWEST_COLUMNS) return [kept, axes, []];
  return [kept.slice(0, -inner.length), axes, inner];
}

/** The axis along which the largest operand takes its shortest steps. */
function fastestAxis({ shape, input }: ReduceHead): number | undefined {
  const [largest] = input.operands.toSorted((a, b) => sizeOf(b.buffer.shape) - sizeOf(a.buffer.shape));
  const step = (axis: number): number => Math.abs(largest?.view.strides[axis] ?? 0);
  const moving = [...shape.keys()].filter((axis) => shape[axis] > 1 && step(axis) > 0);
  return moving.sort((a, b) => step(a) - step(b))[0];
}
