// The time of attention depends on the keys that its queries see, and their bounds are data. This finds them for `explain`.
import type { Backend } from "../backends/backend.js";
import type { Access, Kernel, Plan, Slot } from "../compiler/kernel.js";
import { writesOf } from "../compiler/kernel.js";
import { attentionOperands } from "../ir/ops/attention.js";
import { isUniformOp } from "../ir/ops/elementwise.js";
import { uniformMeaning } from "../ir/reference/elementwise.js";
import { sizeOf } from "../ir/shape.js";
import { isContiguous, positionsOf } from "../ir/view.js";
import type { Value } from "./value.js";

type Elements = ArrayLike<number> | undefined;

/** The plan's kernels, with the `elements` of each bound that is an input, or plain arithmetic on the inputs' integers. */
export async function withKnownBounds(
  plan: Plan,
  inputs: readonly Value[],
  backend: Backend,
): Promise<Kernel[]> {
  const given = new Map<Slot, Promise<Elements>>();

  function elementsOf(slot: Slot, before: number): Promise<Elements> | Elements {
    const writer = plan.kernels.findLastIndex(
      (kernel, index) => index < before && writesOf(kernel).some((write) => write.slot === slot),
    );
    if (plan.slots[slot].dtype !== "i32") return undefined;
    if (writer >= 0) return resultOf(writer);
    if (!given.has(slot)) given.set(slot, integersOf(inputs[slot], backend));
    return given.get(slot);
  }

  async function resultOf(index: number): Promise<Elements> {
    const { anchor, body, output, shape } = plan.kernels[index];
    const isWhole = isContiguous(output.view) && sizeOf(shape) === sizeOf(output.buffer.shape);
    if (anchor || !isWhole || [output, ...body.operands].some(({ lookup }) => lookup)) return undefined;
    const values: number[][] = [];
    for (const step of body.steps) {
      if (step.op === "load") {
        const { slot, view } = body.operands[step.operand];
        const elements = await elementsOf(slot, index);
        if (!elements) return undefined;
        values.push(positionsOf(view).map((position) => elements[position]));
      } else if (step.op === "scalar") values.push(new Array(sizeOf(shape)).fill(body.scalars[step.scalar]));
      else if (isUniformOp(step.op) && step.computeType === "i32") {
        const meaning = uniformMeaning(step.op, "i32");
        values.push(
          values[step.args[0]].map((_, at) => Number(meaning(...step.args.map((arg) => values[arg][at])))),
        );
      } else return undefined;
    }
    return values.at(-1);
  }

  const kernels = [...plan.kernels];
  for (const [index, kernel] of kernels.entries()) {
    const { anchor } = kernel;
    if (anchor?.op !== "attention") continue;
    const { keyStart, keyEnd } = attentionOperands(anchor, anchor.operands);
    const operands: Access[] = [];
    for (const access of anchor.operands) {
      const isBound = access === keyStart || access === keyEnd;
      operands.push(isBound ? { ...access, elements: await elementsOf(access.slot, index) } : access);
    }
    kernels[index] = { ...kernel, anchor: { ...anchor, operands } };
  }
  return kernels;
}

async function integersOf(value: Value | undefined, backend: Backend): Promise<Elements> {
  if (value?.state.kind === "host") return new Int32Array(value.state.bytes, 0, sizeOf(value.type.shape));
  if (value?.state.kind === "resident") return new Int32Array(await backend.download(value.state.buffer));
  return undefined;
}
