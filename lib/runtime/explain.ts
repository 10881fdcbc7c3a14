import type { Backend, KernelDescription, TimeModel } from "../backends/backend.js";
import type { Compiled } from "../compiler/compile.js";
import { printKernel } from "../compiler/schedule/print.js";
import { runs } from "../compiler/target.js";
import { formatShape } from "../ir/shape.js";
import { limitMethods } from "../support/arguments.js";
import { withKnownBounds } from "./bounds.js";
import { callsBefore, workFor } from "./evaluate.js";
import { Replay } from "./replay.js";
import type { Value } from "./value.js";

export interface ExplainedKernel extends KernelDescription {
  /** Where it runs: "cpu" if the tensor's own device cannot hold its dtypes, or lacks its op. */
  readonly device: string;
  /** What it computes, in one line. */
  readonly summary: string;
}

const BASE_PASSES = ["exp2ToExp", "log2ToLn", "expToExp2", "lnToLog2"] as const;

/** What evaluating a tensor would do. */
export class Explanation {
  /** How often each pass rewrote the graph. */
  readonly rewrites: Record<(typeof BASE_PASSES)[number], number> = {
    exp2ToExp: 0,
    log2ToLn: 0,
    expToExp2: 0,
    lnToLog2: 0,
  };
  /** In running order. The notes of one that takes several launches say so. */
  readonly kernels: ExplainedKernel[] = [];

  toString(): string {
    const rewrites = Object.entries(this.rewrites).flatMap(([name, count]) =>
      count ? [`${name} x${count}`] : [],
    );
    const kernels = this.kernels.flatMap(({ device, summary, tileFunctions, notes, model }, number) => [
      `kernel ${number} on ${device}: ${summary}`,
      ...(tileFunctions.length > 0 ? [`  calls ${tileFunctions.join(", ")}`] : []),
      ...(model ? [`  ${formatModel(model)}`] : []),
      ...notes.map((note) => `  ${note}`),
    ]);
    return [`rewrites: ${rewrites.join(", ") || "none"}`, ...kernels].join("\n");
  }
}

limitMethods(Explanation.prototype, { toString: 0 });

function formatModel({ limit, leastSeconds }: TimeModel): string {
  const microseconds = Number((leastSeconds * 1e6).toPrecision(3));
  return `model, not a measurement: at least ${microseconds} µs, ${limit} being the limit`;
}

export async function explainValue(value: Value): Promise<Explanation> {
  const explanation = new Explanation();
  const record = async (
    compiled: Compiled,
    inputs: readonly Value[],
    backend: Backend,
    name: string,
  ): Promise<void> => {
    for (const pass of BASE_PASSES) explanation.rewrites[pass] += compiled.rewrites[pass] ?? 0;
    const plan = { ...compiled.plan, kernels: await withKnownBounds(compiled.plan, inputs, backend) };
    for (const kernel of plan.kernels) {
      const device = runs(backend.target, kernel) ? name : "cpu";
      const summary = `${printKernel(kernel)}, over ${formatShape(kernel.shape)}`;
      explanation.kernels.push({ device, summary, ...backend.describe(kernel, plan) });
    }
  };

  for (const call of [...callsBefore([value]), undefined]) {
    const values = call?.inputs ?? [value];
    const { session } = values[0] ?? (call as Replay).outputs[0];
    await session.exclusively(async (backend) => {
      const work = workFor(values);
      if (work) await record(work.compile(backend.target), work.inputs, backend, session.name);
      if (call instanceof Replay) await record(call.describe(backend), call.inputs, backend, session.name);
    });
  }
  return explanation;
}
