import { limitMethods } from "../arguments.js";
import type { Backend, KernelDescription, TimeModel } from "../backends/backend.js";
import { formatShape } from "../graph/shape.js";
import { runsOnDevice } from "../schedule/placement.js";
import { printKernel } from "../schedule/print.js";
import { callsBefore, workFor } from "./evaluate.js";
import type { Compiled } from "./program.js";
import { Replay } from "./replay.js";
import type { Value } from "./value.js";

export interface ExplainedKernel extends KernelDescription {
  /** Where it runs: "cpu" if the tensor's own device cannot hold its dtypes. */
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
  /** One for each launch, in order. */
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
  const record = (compiled: Compiled | undefined, backend: Backend, name: string): void => {
    for (const pass of BASE_PASSES) explanation.rewrites[pass] += compiled?.rewrites[pass] ?? 0;
    for (const kernel of compiled?.plan.kernels ?? []) {
      const device = runsOnDevice(kernel, backend.target) ? name : "cpu";
      const summary = `${printKernel(kernel)}, over ${formatShape(kernel.shape)}`;
      explanation.kernels.push({ device, summary, ...backend.describe(kernel) });
    }
  };

  for (const call of [...callsBefore([value]), undefined]) {
    const values = call?.inputs ?? [value];
    const { session } = values[0] ?? (call as Replay).outputs[0];
    await session.exclusively((backend) => {
      record(workFor(values)?.compile(backend.target), backend, session.name);
      if (call instanceof Replay) record(call.describe(backend), backend, session.name);
    });
  }
  return explanation;
}
