// A traced graph, planned once and run many times.
import { LRUCache } from "lru-cache";
import type { Backend } from "../backends/backend.js";
import { type Graph, nodesOf } from "../graph/node.js";
import { Call } from "./call.js";
import { compute } from "./evaluate.js";
import { type Compiled, compile, execute, type Prepared, type ProgramInput, prepare } from "./program.js";
import type { Session } from "./session.js";
import type { Value } from "./value.js";

/** Callers differ in which inputs they let go of, and each way has its own plan. Few callers have many ways. */
const PLANS_FOR_A_GRAPH = 8;

export class Routine {
  /** Whether it has indices or integer sums, which may be out of range in some call. */
  readonly mayFail: boolean;
  private readonly plans = new LRUCache<string, Prepared>({ max: PLANS_FOR_A_GRAPH });

  constructor(
    readonly graph: Graph,
    readonly session: Session,
  ) {
    this.mayFail = nodesOf(graph).some(
      (node) =>
        node.op === "gather" ||
        (node.op === "update" && node.axis !== undefined) ||
        (node.op === "reduce" && node.isExact && node.kind !== "mean"),
    );
  }

  async preparedFor(inputs: readonly ProgramInput[], backend: Backend): Promise<Prepared> {
    const key = inputs.map(({ type, fate }) => (type.isBfp8 ? "q" : fate[0])).join("");
    const prepared =
      this.plans.get(key) ?? (await prepare(compile(this.graph, inputs, backend.target), backend));
    this.plans.set(key, prepared);
    return prepared;
  }
}

export class Replay extends Call {
  constructor(
    private readonly routine: Routine,
    inputs: readonly Value[],
  ) {
    const types = routine.graph.outputs.map(({ dtype, shape }) => ({ dtype, shape }));
    super(inputs, routine.session, types);
    for (const [i, output] of this.outputs.entries())
      output.isQuantized = routine.graph.outputs[i].op === "quantize";
  }

  /** The plan that would run now. */
  describe(backend: Backend): Compiled {
    return compile(this.routine.graph, this.programInputs(), backend.target);
  }

  override runInto(destination: Uint8Array): Promise<boolean> {
    return this.routine.session.exclusively(async (backend) => {
      if (!backend.canRunInto) return false;
      const untouched = this.inputs.map(({ type }): ProgramInput => ({ type, fate: "untouched" }));
      const { executable, guards } = await this.routine.preparedFor(untouched, backend);
      if (!executable.runInto || guards.length > 0) return false;
      await executable.runInto(await compute(this.inputs, backend), destination);
      return true;
    });
  }

  protected run(): Promise<void> {
    return this.routine.session.exclusively(async (backend) => {
      await compute(this.inputs, backend);
      await execute(
        await this.routine.preparedFor(this.programInputs(), backend),
        this.inputs,
        this.outputs,
        backend,
      );
    });
  }

  private programInputs(): ProgramInput[] {
    const { inputs, routine } = this;
    return inputs.map((value) => {
      const { storedType: type, references } = value;
      if (references === 1) return { type, fate: "spent" };
      const mustStay = routine.mayFail || inputs.indexOf(value) !== inputs.lastIndexOf(value);
      return { type, fate: mustStay ? "untouched" : "kept" };
    });
  }
}
