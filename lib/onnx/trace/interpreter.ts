// Walks an ONNX graph for inputs of given shapes. Static values are computed on the way, and the rest becomes a graph of
// ours.

import type { Precision } from "../../ir/ops/matmul.js";
import { sizeOf } from "../../ir/shape.js";
import { messageOf, TenstileError } from "../../support/errors.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Graph, GraphNode } from "../file/graph.js";
import { Call, type Operand } from "./call.js";
import { fold } from "./folding.js";
import { type Elements, Pool, SMALL, Static } from "./static.js";

/** What all the traces of a session share. */
export interface Shared {
  /** Holds the weights, and what follows from them alone. */
  readonly weights: Pool;
  readonly derived: Map<GraphNode, Static[]>;
  readonly precision: Precision;
  /** Whether its products have few rows, as a decoder's do, and so take as long as reading the weights. */
  readonly isReadBound: boolean;
}

/** How the interpreter learns a value that depends on the inputs' contents. */
export interface Oracle {
  /** Ends the trace if the value follows from a few inputs that a plan can be made for. */
  pin(x: Tensor): void;
  /** `live` are still needed, and are computed with it so that no work is done twice. */
  read(x: Tensor, live: readonly Tensor[]): Promise<Elements>;
}

/** Ends a trace without being a fault of the node. */
export class Interruption extends Error {}

interface Frame {
  readonly graph: Graph;
  readonly values: Map<string, Operand | undefined>;
  place: number;
}

/** Loops are unrolled, so each of their turns counts. */
const MOST_STEPS = 2 ** 18;

export class Interpreter {
  /** Holds what is static for this trace alone. */
  readonly pool: Pool;
  readonly precision: Precision;
  readonly isReadBound: boolean;
  /** The nodes that were not static. */
  readonly traced = new Set<GraphNode>();
  private readonly frames: Frame[] = [];
  private steps = 0;

  constructor(
    private readonly shared: Shared,
    private readonly oracle: Oracle,
  ) {
    this.pool = new Pool(shared.weights.host, shared.weights.device);
    this.precision = shared.precision;
    this.isReadBound = shared.isReadBound;
  }

  async run(graph: Graph, args: readonly (Operand | undefined)[]): Promise<Operand[]> {
    const values = new Map(graph.inputs.map(({ name }, i) => [name, args[i]]));
    const frame = { graph, values, place: 0 };
    this.frames.push(frame);
    for (const node of graph.nodes) {
      try {
        const results = await this.visit(node);
        for (const [i, name] of node.outputs.entries()) if (name) values.set(name, results[i]);
      } catch (error) {
        throw blame(node, error);
      }
      frame.place++;
    }
    const results = graph.outputs.map(({ name }) => {
      const result = this.find(name);
      if (result) return result;
      throw new TenstileError("INVALID_FILE", `Nothing gives a graph's output ${JSON.stringify(name)}`);
    });
    this.frames.pop();
    return results;
  }

  spend(steps: number): void {
    this.steps += steps;
    if (this.steps > MOST_STEPS)
      throw new TenstileError("OUT_OF_RANGE", `a run takes at most ${MOST_STEPS} nodes, with loops unrolled`);
  }

  isFixed(operand: Operand | undefined): operand is Static {
    return operand instanceof Static && operand.pool === this.shared.weights;
  }

  /** For a value that passes through a branch or a loop, after which a node may see another on the next trace. */
  unfixed(operand: Operand): Operand {
    return this.isFixed(operand) ? operand.copyIn(this.pool) : operand;
  }

  once(node: GraphNode, derive: () => Tensor[]): Static[] {
    const { derived, weights } = this.shared;
    const results = derived.get(node) ?? derive().map((x) => Static.ofTensor(weights, x));
    derived.set(node, results);
    return results;
  }

  decide(operand: Operand): Elements | Promise<Elements> {
    if (operand instanceof Static) return operand.elements ?? operand.read();
    this.oracle.pin(operand);
    return this.read(operand);
  }

  read(x: Tensor): Promise<Elements> {
    const live = this.frames.flatMap(({ graph, values, place }) =>
      [...values].flatMap(([name, value]) => ((graph.lastUses.get(name) ?? -1) >= place ? [value] : [])),
    );
    return this.oracle.read(x, live.filter((value) => value && !(value instanceof Static)) as Tensor[]);
  }

  private find(name: string): Operand | undefined {
    for (let depth = this.frames.length - 1; depth >= 0; depth--) {
      const { graph, values } = this.frames[depth];
      if (values.has(name) || graph.constants.has(name)) return values.get(name) ?? graph.constants.get(name);
    }
    return undefined;
  }

  private async visit(node: GraphNode): Promise<readonly (Operand | undefined)[]> {
    this.spend(1);
    const { op } = node;
    const operands = node.inputs.map((name) => (name ? this.find(name) : undefined));
    if (op.isControl) return await this.resultsOf(new Call(this, node, operands, false));

    const used = operands.filter((operand, i) => operand && op.readsOnlyTypeOf !== i) as Operand[];
    const isFed = used.some((operand) => operand instanceof Static && operand.isFed);
    const isStatic =
      !op.isRandom &&
      used.every((operand) => operand instanceof Static && (!isFed || sizeOf(operand.shape) <= SMALL));
    if (!isStatic) {
      this.traced.add(node);
      for (const [i, operand] of operands.entries())
        if (operand instanceof Static && !operand.elements && i !== op.readsOnlyTypeOf && i !== op.weightsAt)
          await operand.prepare();
      return await this.resultsOf(new Call(this, node, operands, false));
    }

    const { derived, weights } = this.shared;
    const isFixed = operands.every((operand) => !operand || this.isFixed(operand));
    const known = isFixed && derived.get(node);
    if (known) return known;
    const pool = isFixed ? weights : this.pool;
    const folded = fold(node, operands);
    const results = folded
      ? [Static.of(pool, folded, folded.elements)]
      : (await this.resultsOf(new Call(this, node, operands, true))).map((result) =>
          !result || result instanceof Static ? result : Static.ofTensor(pool, result),
        );
    for (const result of results) if (result && isFed && result.pool === this.pool) result.isFed = true;
    if (isFixed)
      derived.set(
        node,
        results.map((result) => (result?.pool === pool ? result : result?.copyIn(pool))) as Static[],
      );
    return (isFixed && derived.get(node)) || results;
  }

  private async resultsOf(call: Call): Promise<readonly (Operand | undefined)[]> {
    const { op, attributes, outputs } = call.node;
    const given = await op.run(call, attributes as never);
    const results = Array.isArray(given) ? given : [given];
    const missing = outputs.findIndex((name, i) => name && !results[i] && this.isRead(name));
    if (missing < 0) return results;
    throw new TenstileError("UNSUPPORTED", `its output ${missing} is not supported`);
  }

  private isRead(name: string): boolean {
    return this.frames[this.frames.length - 1].graph.lastUses.has(name);
  }
}

class NodeError extends TenstileError {}

/** An op that is given what ONNX forbids may fail in any way. */
function blame({ name, type, outputs }: GraphNode, error: unknown): unknown {
  if (error instanceof Interruption || error instanceof NodeError) return error;
  const code = error instanceof TenstileError ? error.code : "INVALID_FILE";
  return new NodeError(code, `The ${type} node ${JSON.stringify(name || outputs[0])}: ${messageOf(error)}`, {
    cause: error,
  });
}
