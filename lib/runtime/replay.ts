// A traced graph, planned once and run many times.

import { LRUCache } from "lru-cache";
import type { Backend } from "../backends/backend.js";
import { type Argument, type Compiled, compile } from "../compiler/compile.js";
import { type Graph, nodesOf } from "../ir/node.js";
import { definitionOf } from "../ir/ops/index.js";
import type { TensorType } from "../ir/shape.js";
import type { StorageFormat } from "../ir/storage-formats.js";
import { Call } from "./call.js";
import { compute } from "./evaluate.js";
import { execute, type Prepared, prepare, stage } from "./program.js";
import type { Session } from "./session.js";
import type { Value } from "./value.js";

/** Callers differ in which inputs they let go of, and each way has its own plan. Few callers have many ways. */
const PLANS_FOR_A_GRAPH = 8;

export class Routine {
  /** Whether it has indices or integer sums, which may be out of range in some call. */
  readonly mayFail: boolean;
  readonly outputTypes: readonly TensorType[];
  /** Of the outputs that are quantized, by their place. */
  readonly outputFormats = new Map<number, StorageFormat>();
  private readonly plans = new LRUCache<string, Prepared>({ max: PLANS_FOR_A_GRAPH });
  private last?: { readonly inputs: readonly Argument[]; readonly prepared: Prepared };

  constructor(
    readonly graph: Graph,
    readonly session: Session,
    /** No plan writes an input that something else holds, even for a moment. */
    readonly sparesInputs = false,
  ) {
    this.mayFail = nodesOf(graph).some((node) => definitionOf(node).mayFail?.(node));
    this.outputTypes = graph.outputs.map(({ dtype, shape }) => ({ dtype, shape }));
    for (const [i, node] of graph.outputs.entries())
      if (node.op === "quantize") this.outputFormats.set(i, node.format);
  }

  async preparedFor(inputs: readonly Argument[], backend: Backend): Promise<Prepared> {
    const { last } = this;
    if (
      last?.inputs.every(({ type, use }, i) => use === inputs[i].use && type.format === inputs[i].type.format)
    )
      return last.prepared;
    const key = inputs.map(({ type, use }) => type.format ?? use[0]).join("");
    const prepared =
      this.plans.get(key) ??
      (await prepare(compile(this.graph, inputs, backend.target), backend, "repeatedly"));
    this.plans.set(key, prepared);
    this.last = { inputs, prepared };
    return prepared;
  }
}

export class Replay extends Call {
  constructor(
    private readonly routine: Routine,
    inputs: readonly Value[],
  ) {
    super(inputs, routine.session, routine.outputTypes);
    for (const [i, format] of routine.outputFormats) this.outputs[i].format = format;
  }

  /** The plan that would run now. */
  describe(backend: Backend): Compiled {
    return compile(this.routine.graph, this.args(), backend.target);
  }

  override runInto(destination: Uint8Array): Promise<boolean> {
    return this.routine.session.exclusively(async (backend) => {
      if (!backend.canRunInto) return false;
      const readOnly = this.inputs.map(({ storedType }): Argument => ({ type: storedType, use: "readOnly" }));
      const { executable, guards } = await this.routine.preparedFor(readOnly, backend);
      if (!executable.runInto || guards.length > 0) return false;
      await executable.runInto(await compute(this.inputs, backend), destination);
      return true;
    });
  }

  protected run(): Promise<void> {
    return this.routine.session.exclusively(async (backend) => {
      if (!stage(this.inputs, backend)) await compute(this.inputs, backend);
      await execute(await this.routine.preparedFor(this.args(), backend), this.inputs, this.outputs, backend);
    });
  }

  private args(): Argument[] {
    const { inputs, routine } = this;
    const sparesAll = routine.mayFail || routine.sparesInputs;
    const mayRepeat = !sparesAll && new Set(inputs).size < inputs.length;
    return inputs.map((value) => {
      const { storedType: type, references } = value;
      if (references === 1) return { type, use: "donated" };
      const mustStay = sparesAll || (mayRepeat && inputs.indexOf(value) !== inputs.lastIndexOf(value));
      return { type, use: mustStay ? "readOnly" : "kept" };
    });
  }
}
