// From a graph to a plan: fuses, orders, and decides which buffer each kernel writes.
import { computeTypeOf } from "../../ir/dtype.js";
import { isNarrowFloat } from "../../ir/narrow-float.js";
import { makeNode, type Node, type NodeOf, nodesOf } from "../../ir/node.js";
import { isElementwise } from "../../ir/ops/elementwise.js";
import { dequantized, sameShape, type TensorType } from "../../ir/shape.js";
import { contiguousView, sameWalk } from "../../ir/view.js";
import { type Access, type Kernel, type Plan, readsOf } from "../kernel.js";
import type { Target } from "../target.js";
import { buildKernel, copyKernel, wholeBuffer } from "./build-kernel.js";
import { fuse, type Group } from "./fuse.js";
import { readersBeforeWriters } from "./order.js";

export interface PlanInput {
  readonly type: TensorType;
  /** Nothing needs it after this plan, so the plan may overwrite it. */
  readonly isDonated: boolean;
}

export function schedule(graphOutputs: readonly Node[], inputs: readonly PlanInput[], target: Target): Plan {
  const outputs = ownBuffers(graphOutputs);
  const groups = fuse(outputs, target);
  const reads = new Map(groups.map((group) => [group, nodesReadBy(group)]));
  const readsOfGroup = (group: Group): Set<Node> => reads.get(group) as Set<Node>;

  const planner = new Planner(inputs, outputs, [...reads.values()]);
  for (const group of readersBeforeWriters(groups, readsOfGroup)) planner.add(group, readsOfGroup(group));
  return planner.finish();
}

/** An output that is an input, or another output, becomes a copy. */
function ownBuffers(outputs: readonly Node[]): Node[] {
  const taken = new Set<Node>();
  return outputs.map((node) => {
    const isShared = node.op === "input" || taken.has(node);
    taken.add(node);
    return isShared ? makeNode({ op: "view", view: contiguousView(node.shape) }, node, [node]) : node;
  });
}

function nodesReadBy(group: Group): Set<Node> {
  const { root } = group;
  const nodes = new Set<Node>(root.op === "update" ? [root.inputs[0]] : []);
  const note = (node: Node): Access => {
    nodes.add(node);
    return wholeBuffer(0, node);
  };
  buildKernel(group, note, wholeBuffer(0, root));
  return nodes;
}

/**
 * The narrow floats that only elementwise ops use. Where such a chain is cut, they are kept in f32, so that its
 * result is rounded once however it was cut.
 */
function unroundedNodes(outputs: readonly Node[]): Set<Node> {
  const nodes = nodesOf({ outputs });
  const unrounded = new Set(nodes.filter(({ op, dtype }) => isElementwise(op) && isNarrowFloat(dtype)));
  for (const node of nodes)
    if (!isElementwise(node.op)) for (const input of node.inputs) unrounded.delete(input);
  for (const output of outputs) unrounded.delete(output);
  return unrounded;
}

/** Stands for the destination until the kernel's reads have shown which buffer that may be. */
const UNDECIDED = -1;

class Planner {
  private readonly slots: TensorType[];
  private readonly kernels: Kernel[] = [];
  private readonly places = new Map<Node, Access>();
  /** For each node, the kernels still to read it. An output has one more, which never comes. */
  private readonly readers = new Map<Node, number>();
  private readonly unrounded: Set<Node>;

  constructor(
    private readonly inputs: readonly PlanInput[],
    private readonly outputs: readonly Node[],
    reads: readonly Iterable<Node>[],
  ) {
    this.slots = inputs.map(({ type }) => type);
    this.unrounded = unroundedNodes(outputs);
    for (const nodes of [...reads, outputs]) for (const node of nodes) this.countReader(node, 1);
  }

  add(group: Group, reads: ReadonlySet<Node>): void {
    const { root } = group;
    const type = this.typeFor(root);
    const draft = buildKernel(group, (node) => this.locate(node), wholeBuffer(UNDECIDED, type));
    for (const node of reads) this.countReader(node, -1);

    if (group.outputs.length > 1) {
      const [output, ...furtherOutputs] = group.outputs.map((node) => this.newBufferFor(node));
      this.kernels.push({ ...draft, output, furtherOutputs });
      return;
    }
    const slot =
      root.op === "update" && root.inputs[0].op !== "blank"
        ? this.writableBase(root)
        : (this.reusableSlot(draft, reads) ?? this.newBuffer(type).slot);
    this.places.set(root, wholeBuffer(slot, type));
    this.emit({ ...draft, output: { ...draft.output, slot } });
  }

  finish(): Plan {
    const outputs = this.outputs.map((node) => this.locate(node).slot);
    return { slots: this.slots, inputs: this.inputs.length, kernels: this.kernels, outputs };
  }

  private typeFor(root: Node): TensorType {
    const { dtype, shape } = root;
    if (root.op === "quantize") return { dtype, shape, format: root.format };
    return { dtype: this.unrounded.has(root) ? computeTypeOf(dtype) : dtype, shape };
  }

  private locate(node: Node): Access {
    return node.op === "input"
      ? wholeBuffer(node.index, this.slots[node.index])
      : (this.places.get(node) as Access);
  }

  private newBuffer(type: TensorType): Access {
    return wholeBuffer(this.slots.push(type) - 1, type);
  }

  private newBufferFor(node: Node): Access {
    const buffer = this.newBuffer(this.typeFor(node));
    this.places.set(node, buffer);
    return buffer;
  }

  private countReader(node: Node, change: number): void {
    this.readers.set(node, (this.readers.get(node) ?? 0) + change);
  }

  private isSpent(node: Node): boolean {
    if (this.locate(node).buffer.format) return false;
    return this.readers.get(node) === 0 && (node.op !== "input" || this.inputs[node.index].isDonated);
  }

  /** The base's own buffer if nothing needs its old value, else a copy of it. */
  private writableBase(update: NodeOf<"update">): number {
    const base = this.locate(update.inputs[0]);
    if (this.isSpent(update.inputs[0])) return base.slot;
    const copy = this.newBuffer(dequantized(base.buffer));
    this.kernels.push(copyKernel(base, copy));
    return copy.slot;
  }

  /** An operand's buffer that is needed no more, and that the kernel can overwrite as it goes. */
  private reusableSlot(kernel: Kernel, reads: ReadonlySet<Node>): number | undefined {
    const { buffer } = kernel.output;
    if (buffer.format) return undefined;
    for (const node of reads) {
      if (node.op === "blank" || !this.isSpent(node)) continue;
      const { slot, buffer: spent } = this.locate(node);
      const fits = spent.dtype === buffer.dtype && sameShape(spent.shape, buffer.shape);
      if (fits && !readsWhatItWrites({ ...kernel, output: { ...kernel.output, slot } })) return slot;
    }
    return undefined;
  }

  /** A value that overlaps its destination is computed whole before any of it is written. */
  private emit(kernel: Kernel): void {
    if (!readsWhatItWrites(kernel)) {
      this.kernels.push(kernel);
      return;
    }
    const staging = this.newBuffer({ dtype: kernel.output.buffer.dtype, shape: kernel.shape });
    this.kernels.push(
      { ...kernel, output: staging },
      copyKernel(staging, this.withSafeIndices(kernel.output)),
    );
  }

  /** A scatter whose indices are in the buffer that it writes reads them from a copy. */
  private withSafeIndices(output: Access): Access {
    const { lookup } = output;
    if (lookup?.indices.slot !== output.slot) return output;
    const copy = this.newBuffer(output.buffer);
    this.kernels.push(copyKernel(wholeBuffer(output.slot, output.buffer), copy));
    return { ...output, lookup: { ...lookup, indices: { ...lookup.indices, slot: copy.slot } } };
  }
}

/** Whether a kernel reads its output's buffer, other than each element just before it is stored. */
function readsWhatItWrites(kernel: Kernel): boolean {
  const { output, body } = kernel;
  const inStep = (read: Access): boolean =>
    body.operands.includes(read) && !read.lookup && !output.lookup && sameWalk(read.view, output.view);
  return readsOf(kernel).some((read) => read.slot === output.slot && !inStep(read));
}
