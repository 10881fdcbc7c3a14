// Reductions, in terms of the few folds that native/cpu/heads/folds.simd.cpp has.
import type { Lane } from "../../graph/dtype.js";
import type { ReduceOp } from "../../graph/ops.js";
import { sizeOf, type TensorType } from "../../graph/shape.js";
import { broadcastView, contiguousView } from "../../graph/view.js";
import type { Access, Kernel, ReduceHead } from "../../schedule/kernel.js";
import { type LoweredKernel, type LoweredReduce, permuteAccess } from "./lowered.js";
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

/** var and std take two passes: the mean first, then the squares of what is left, so nothing cancels. */
export function lowerReduce(
  kernel: Kernel,
  head: ReduceHead,
  addSlot: (type: TensorType) => number,
): LoweredKernel[] {
  const { shape, output } = kernel;
  const count = sizeOf(head.axes.map((axis) => head.shape[axis]));
  const kernels: LoweredKernel[] = [];
  let mean: Access | undefined;
  if (head.op === "var" || head.op === "std") {
    const buffer: TensorType = { dtype: "f64", shape };
    mean = { slot: addSlot(buffer), buffer, view: contiguousView(shape) };
    const program = new Program();
    divide(program, program.head("f64"), count);
    kernels.push({ shape, head: lowerFold(head), program, output: mean });
  }

  const program = new Program();
  let value = program.head(laneOfFold(head));
  if (head.op === "mean") value = divide(program, value, count);
  if (mean) value = divide(program, value, Math.max(count - head.correction, 0));
  if (head.op === "std") value = program.apply("sqrt", [value]);
  value = program.cast(value, head.op === "argmax" ? "i32" : laneOfInput(head));
  program.finish(program.append(kernel.body, value), output.buffer.dtype);
  return [...kernels, { shape, head: lowerFold(head, mean), program, output }];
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

/** With a `mean`, it is the squared distances from it that are folded. */
function lowerFold(head: ReduceHead, mean?: Access): LoweredReduce {
  const groups = arrangeAxes(head);
  const order = groups.flat();
  const lane = laneOfFold(head);
  const input = new Program();
  let value = input.cast(
    input.append(head.input, undefined, (access) => permuteAccess(access, order)),
    lane,
  );
  if (mean) {
    const centre = input.load(permuteAccess({ ...mean, view: broadcastView(mean.view, head.shape) }, order));
    const distance = input.apply("sub", [value, centre]);
    value = input.apply("mul", [distance, distance]);
  }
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
