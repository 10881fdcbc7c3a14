// Cuts a graph into groups of nodes, each of which becomes one kernel.

import { computeTypeOf } from "../../ir/dtype.js";
import { inputsFirst, type Node, nodesOf } from "../../ir/node.js";
import { isElementwise } from "../../ir/ops/elementwise.js";
import { type AnchorNode, isAnchor, traitsOf } from "../../ir/ops/index.js";
import { writtenShape } from "../../ir/ops/movement.js";
import { type Shape, sameShape } from "../../ir/shape.js";
import { TenstileError } from "../../support/errors.js";
import { computes, type Target } from "../target.js";
import { wraps } from "./expression.js";
import { residualSumsIn } from "./residuals.js";
import { type Siblings, siblingsIn } from "./siblings.js";

/** The nodes of one expression. */
class Region {
  /** Last first. */
  readonly members: Node[] = [];
  /** What the members use and the region does not compute, so far. */
  readonly needs = new Set<Node>();
  /** How many of those it may yet come to compute, and would then have to keep. */
  waiting = 0;
  mostWaiting = 0;

  constructor(readonly group: Group) {}
}

export class Group {
  readonly body = new Region(this);
  readonly prologue = new Region(this);
  anchor?: AnchorNode;
  readonly spent = { operands: 0, scalars: 0, cost: 0 };

  /** `outputs` are the nodes whose buffers the kernel writes. Only an anchor may have several. */
  constructor(readonly outputs: readonly Node[]) {}

  get root(): Node {
    return this.outputs[0];
  }

  /** The node whose value the body is. */
  get result(): Node {
    return this.root.op === "update" ? this.root.inputs[1] : this.root;
  }

  get shape(): Shape {
    return this.root.op === "update" ? writtenShape(this.root) : this.root.shape;
  }
}

/**
 * Works from the outputs back. A node joins the kernel of its users if they all share one that has room for it, and
 * starts a kernel of its own if not. The groups come inputs first.
 */
export function fuse(outputs: readonly Node[], target: Target): Group[] {
  const nodes = deepestFirst(outputs);
  const residualSums = target.addsAfterProducts ? residualSumsIn(nodes, outputs) : new Set<Node>();
  const fusion = new Fusion(target, outputs, siblingsIn(nodes), residualSums);
  for (const node of nodes.reverse()) fusion.place(node);
  return fusion.groups.reverse();
}

/** Finishing the deeper input first keeps the fewest values waiting. */
function deepestFirst(outputs: readonly Node[]): Node[] {
  const depths = new Map<Node, number>();
  const depthOf = (node: Node): number => depths.get(node) ?? 0;
  for (const node of nodesOf({ outputs })) depths.set(node, 1 + Math.max(0, ...node.inputs.map(depthOf)));
  return inputsFirst(outputs, ({ inputs }) => inputs.toSorted((a, b) => depthOf(b) - depthOf(a)));
}

function isComputed(node: Node): boolean {
  return isElementwise(node.op) || isAnchor(node);
}

class Fusion {
  readonly groups: Group[] = [];
  /** Nodes that need a buffer of their own. */
  private readonly stored: Set<Node>;
  private readonly users = new Map<Node, Region[]>();

  constructor(
    private readonly target: Target,
    outputs: readonly Node[],
    private readonly siblings: ReadonlyMap<Node, Siblings>,
    private readonly residualSums: ReadonlySet<Node>,
  ) {
    this.stored = new Set(outputs);
  }

  place(node: Node): void {
    const regions = this.users.get(node) ?? [];
    if (isComputed(node)) for (const region of regions) region.waiting--;
    if (node.op === "input" || node.op === "blank") return;
    if (node.op === "view") this.stored.add(node.inputs[0]);

    const siblings = this.siblings.get(node);
    if (siblings) {
      if (node === siblings.eldest) this.startGroup(siblings.outputs);
      return;
    }
    const needsBuffer = this.stored.has(node);
    if (!needsBuffer && (node.op === "view" || node.op === "constant")) return;
    if (!needsBuffer && regions.length === 1 && this.fits(node, regions[0])) {
      regions[0].needs.delete(node);
      regions[0].group.spent.operands--;
      this.absorb(node, regions[0]);
    } else this.startGroup([node]);
  }

  private startGroup(outputs: readonly Node[]): void {
    const group = new Group(outputs);
    const { root } = group;
    this.groups.push(group);
    if (root.op === "update") {
      const [base, value, indices] = root.inputs;
      this.stored.add(base);
      this.use(value, group.body);
      if (indices) this.address(indices, group);
    } else if (root.op !== "view" && root.op !== "constant") this.absorb(root, group.body);
  }

  private absorb(node: Node, region: Region): void {
    const { group } = region;
    region.members.push(node);
    group.spent.cost += this.costOf(node);
    if (isAnchor(node)) group.anchor = node;

    const reads = isAnchor(node) ? traitsOf(node).reads : undefined;
    for (const input of node.inputs) {
      if (isElementwise(node.op)) this.use(input, region);
      else if (reads === "prologue") this.use(input, group.prologue);
      else if (reads === "buffers") this.stored.add(input);
      else this.address(input, group);
    }
  }

  /** Notes that an expression needs a node's value. */
  private use(node: Node, region: Region): void {
    if (node.op === "constant") region.group.spent.scalars++;
    if (node.op === "constant" || region.needs.has(node)) return;
    region.needs.add(node);
    region.group.spent.operands++;
    if (isComputed(node)) region.mostWaiting = Math.max(region.mostWaiting, ++region.waiting);
    const regions = this.users.get(node);
    if (regions) regions.push(region);
    else this.users.set(node, [region]);
  }

  /** Notes that a kernel reads a node from memory. */
  private address(node: Node, group: Group): void {
    group.spent.operands++;
    if (node.op !== "view") this.stored.add(node);
  }

  private fits(node: Node, region: Region): boolean {
    const { group } = region;
    if (node.op === "update" || computes(this.target, node) !== computes(this.target, group.root))
      return false;
    if (isAnchor(node) && !this.canAnchor(node, region)) return false;
    if (region === group.prologue && this.residualSums.has(node)) return false;

    const { limits } = this.target;
    const elementwise = isElementwise(node.op);
    const fresh = [...new Set(node.inputs)].filter((input) => !elementwise || !region.needs.has(input));
    const scalars = node.inputs.filter((input) => input.op === "constant").length;
    const operands = fresh.filter((input) => !elementwise || input.op !== "constant").length;
    return (
      group.spent.operands - 1 + operands <= limits.operands &&
      group.spent.scalars + scalars <= limits.scalars &&
      group.spent.cost + this.costOf(node) <= limits.cost &&
      (!elementwise || region.waiting + fresh.filter(isComputed).length <= this.roomToWait(region))
    );
  }

  /** An anchor's value waits from the very start of the body. */
  private roomToWait(region: Region): number {
    return this.target.limits.liveValues - (region === region.group.body && region.group.anchor ? 1 : 0);
  }

  private canAnchor(anchor: AnchorNode, region: Region): boolean {
    const { group } = region;
    if (region !== group.body || group.anchor || !sameShape(anchor.shape, group.shape)) return false;
    // An anchor finishes its results in an order of its own, and a scatter's last value must be the one that stays.
    if (group.root.op === "update" && group.root.mayClash) return false;
    const { writes } = traitsOf(anchor);
    if (writes !== "epilogue") return writes === "view" && group.result === anchor;
    return region.waiting === 0 || region.mostWaiting < this.target.limits.liveValues;
  }

  private costOf(node: Node): number {
    const { op, inputs } = node;
    if (!isElementwise(op)) return 0;
    const operand = inputs[op === "where" ? 1 : 0].dtype;
    if (!computes(this.target, node)) return 1;
    const cost = this.target.cost(op, computeTypeOf(operand));
    if (cost === undefined) throw new TenstileError("UNSUPPORTED", `This device has no ${op} for ${operand}`);
    return cost + (wraps(node) ? (this.target.cost("cast", "i32") ?? 0) : 0);
  }
}
