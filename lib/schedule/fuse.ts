// Cuts a graph into groups of nodes, each of which becomes one kernel.
import { TenstileError } from "../errors.js";
import { laneOf } from "../graph/dtype.js";
import { type HeadNode, inputsFirst, isHead, type Node, nodesOf, writtenShape } from "../graph/node.js";
import { isElementwise } from "../graph/ops.js";
import { type Shape, sameShape } from "../graph/shape.js";
import type { Target } from "../graph/target.js";
import { wraps } from "./expression.js";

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
  /** The expression that feeds a reducing or normalizing head. */
  readonly feed = new Region(this);
  head?: HeadNode;
  readonly spent = { operands: 0, scalars: 0, cost: 0 };

  /** `root` is the node whose buffer the kernel writes. */
  constructor(readonly root: Node) {}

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
  const fusion = new Fusion(target, outputs);
  for (const node of deepestFirst(outputs).reverse()) fusion.place(node);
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
  return isElementwise(node.op) || isHead(node);
}

class Fusion {
  readonly groups: Group[] = [];
  /** Nodes that need a buffer of their own. */
  private readonly stored: Set<Node>;
  private readonly users = new Map<Node, Region[]>();

  constructor(
    private readonly target: Target,
    outputs: readonly Node[],
  ) {
    this.stored = new Set(outputs);
  }

  place(node: Node): void {
    const regions = this.users.get(node) ?? [];
    if (isComputed(node)) for (const region of regions) region.waiting--;
    if (node.op === "input" || node.op === "blank") return;
    if (node.op === "view") this.stored.add(node.inputs[0]);

    const needsBuffer = this.stored.has(node);
    if (!needsBuffer && (node.op === "view" || node.op === "constant")) return;
    if (!needsBuffer && regions.length === 1 && this.fits(node, regions[0])) {
      regions[0].needs.delete(node);
      regions[0].group.spent.operands--;
      this.absorb(node, regions[0]);
    } else this.startGroup(node);
  }

  private startGroup(root: Node): void {
    const group = new Group(root);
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
    if (isHead(node)) group.head = node;

    if (isElementwise(node.op)) for (const input of node.inputs) this.use(input, region);
    else if (node.op === "reduce" || node.op === "normalize") this.use(node.inputs[0], group.feed);
    else if (node.op === "tilize" || node.op === "untilize") this.stored.add(node.inputs[0]);
    else for (const input of node.inputs) this.address(input, group);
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
    if (node.op === "update" || this.isOnDevice(node) !== this.isOnDevice(group.root)) return false;
    if (isHead(node) && !this.canLead(node, region)) return false;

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

  /** A head's value waits from the very start of the body. */
  private roomToWait(region: Region): number {
    return this.target.limits.liveValues - (region === region.group.body && region.group.head ? 1 : 0);
  }

  private canLead(head: HeadNode, region: Region): boolean {
    const { group } = region;
    if (region !== group.body || group.head || !sameShape(head.shape, group.shape)) return false;
    // A head finishes its results in an order of its own, and a scatter's last value must be the one that stays.
    if (group.root.op === "update" && group.root.mayClash) return false;
    if (head.op === "tilize" || head.op === "untilize" || head.op === "quantize") return false;
    if (head.op === "attention") return group.result === head;
    return region.waiting === 0 || region.mostWaiting < this.target.limits.liveValues;
  }

  private isOnDevice(node: Node): boolean {
    return this.target.holds(node.dtype) && node.inputs.every((input) => this.target.holds(input.dtype));
  }

  private costOf(node: Node): number {
    const { op, inputs } = node;
    if (!isElementwise(op)) return 0;
    const operand = inputs[op === "where" ? 1 : 0].dtype;
    if (!this.isOnDevice(node)) return 1;
    const cost = this.target.cost(op, laneOf(operand));
    if (cost === undefined) throw new TenstileError("UNSUPPORTED", `This device has no ${op} for ${operand}`);
    return cost + (wraps(node) ? (this.target.cost("cast", "i32") ?? 0) : 0);
  }
}
