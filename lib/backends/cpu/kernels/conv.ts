// Convolution in f32. See native/cpu/conv/.
import { dtypeNumber } from "../../../addon/numberings.js";
import {
  type Access,
  changeAccess,
  type Expression,
  type KernelOf,
  type Step,
} from "../../../compiler/kernel.js";
import { sizeOf } from "../../../ir/shape.js";
import { reshapeView } from "../../../ir/view.js";
import { formatAccess } from "../listing.js";
import { bodyOf, endingIn, ONLY_ANCHOR } from "./body.js";
import { contiguous } from "./copies.js";
import { isDirect } from "./products.js";
import { type AddSlot, REACHING_COST, ROW_COST, type Stage } from "./stage.js";

/** Fewer filters, or fewer windows in a row, still take about as long as this many. */
const FEWEST_FILTERS = 4;
const FEWEST_WINDOWS = 8;

/** A body as what the addon does while the sums are still in L1, and the rest, which is interpreted. */
interface Epilogue {
  readonly bias?: Access;
  readonly hasRelu: boolean;
  readonly rest: Expression;
}

export function lowerConv(kernel: KernelOf<"conv">, addSlot: AddSlot): Stage[] {
  const { shape, anchor, output } = kernel;
  const { stride, dilation, padding, groups, operands } = anchor;
  const [images, given] = operands;
  const epilogue = epilogueOf(kernel.body);
  const body = bodyOf({ ...kernel, body: epilogue.rest });
  const [weights, copyingWeights] = contiguous(given, given.buffer.dtype, addSlot);
  const [bias, copyingBias = []] = epilogue.bias ? contiguous(epilogue.bias, "f32", addSlot) : [];

  const [count, filters, rows, columns] = shape;
  const matrices = [count, filters, rows * columns];
  const view = reshapeView(output.view, matrices);
  const direct = view && isDirect({ ...body, output: { ...output, view } }, "f32");
  const [, channels, ...taps] = weights.view.shape;
  const sums = Math.max(filters / groups, FEWEST_FILTERS) * rows * Math.max(columns, FEWEST_WINDOWS);
  // Narrow floats are "high" by default, and their sums are still rounded only once.
  const isRough = anchor.precision !== "highest" && operands.every(({ buffer }) => buffer.dtype === "f32");
  const stage: Stage = {
    cost:
      count * groups * (ROW_COST + sums * channels * sizeOf(taps)) +
      (sizeOf(images.view.shape) + sizeOf(weights.view.shape)) * REACHING_COST,
    encode(writer) {
      writer.kernel("conv", 1, ...matrices, dtypeNumber("f32"));
      writer.optionalWalk(direct ? { ...output, view } : undefined).body(body);
      writer.add(groups, channels, ...images.view.shape.slice(2)).walk(images);
      for (const i of [0, 1]) writer.add(taps[i], stride[i], dilation[i], padding[i][0], shape[2 + i]);
      writer.add(dtypeNumber(weights.buffer.dtype), weights.slot, weights.view.offset);
      writer.add(...(bias ? [1, bias.slot, bias.view.offset] : [0]), Number(epilogue.hasRelu));
      writer.add(Number(isRough)).packedFlag(weights.slot);
    },
    list: () => [
      `anchor = conv ${formatAccess(images)}, ${formatAccess(weights)}`,
      ...(bias ? [`  plus ${formatAccess(bias)}`] : []),
      ...(epilogue.hasRelu ? ["  then relu"] : []),
    ],
  };
  return [...copyingWeights, ...copyingBias, endingIn(body, stage)];
}

/** Takes over a bias that is added first, and a relu that is all the rest. */
function epilogueOf(body: Expression): Epilogue {
  const [bias, rest] = withoutBias(body) ?? [undefined, body];
  const last = rest.steps[rest.steps.length - 1];
  const hasRelu = last.op === "relu" && rest.steps[last.args[0]].op === "anchor";
  return { bias, hasRelu, rest: hasRelu ? ONLY_ANCHOR : rest };
}

/** If the anchor's one use is in `anchor + bias`: that bias, and the body with the anchor in the place of that sum. */
function withoutBias(body: Expression): [Access, Expression] | undefined {
  const { steps, operands } = body;
  const usersOf = (used: number): Step[] => steps.filter(({ args }) => args.includes(used));
  const anchor = steps.findIndex(({ op }) => op === "anchor");
  const [sum, ...others] = usersOf(anchor);
  const term = sum?.op === "add" && others.length === 0 ? sum.args.find((arg) => arg !== anchor) : undefined;
  if (term === undefined || usersOf(term).length > 1) return undefined;
  const load = steps[term];
  const bias = load.op === "load" && biasOf(operands[load.operand]);
  if (!bias) return undefined;

  const kept = steps.filter((step) => step !== sum && step !== load);
  const renumbered = (arg: number): number => kept.indexOf(steps[arg] === sum ? steps[anchor] : steps[arg]);
  return [bias, { ...body, steps: kept.map((step) => ({ ...step, args: step.args.map(renumbered) })) }];
}

/** An operand as one value for each filter, if it varies with nothing else. */
function biasOf(operand: Access): Access | undefined {
  const { shape, strides } = operand.view;
  const isPerFilter = shape.every((length, axis) => axis === 1 || length === 1 || strides[axis] === 0);
  if (!isPerFilter || operand.lookup) return undefined;
  return changeAccess(operand, ({ offset }) => ({ shape: [shape[1]], strides: [strides[1]], offset }));
}
