// A graph on its way to a backend, and what running it does to the values at its edges.
import type { Backend, DeviceBuffer, Executable } from "../backends/backend.js";
import { messageOf, TenstileError } from "../errors.js";
import { type Graph, nodesOf } from "../graph/node.js";
import type { TensorType } from "../graph/shape.js";
import type { Target } from "../graph/target.js";
import { type Guard, guardReductions } from "../passes/exact.js";
import { passesFor, runPasses } from "../passes/pipeline.js";
import { settleRepeats } from "../passes/repeats.js";
import type { Plan } from "../schedule/kernel.js";
import { schedule } from "../schedule/schedule.js";
import { planUndos, type Undo } from "./undo.js";
import { Value } from "./value.js";

export interface Compiled {
  readonly plan: Plan;
  readonly rewrites: Graph["rewrites"];
  readonly undos: readonly Undo[];
  readonly guards: readonly Guard[];
}

export interface ProgramInput {
  readonly type: TensorType;
  /** Nothing needs a spent input afterwards. A kept one must keep its value, and an untouched one its buffer too. */
  readonly fate: "spent" | "kept" | "untouched";
}

export function compile(given: Graph, inputs: readonly ProgramInput[], target: Target): Compiled {
  // These two come first, since they may add work for the CPU.
  const { graph, guards } = guardReductions(settleRepeats(target)(given), target);
  // A plan that is shared with the CPU runs in parts, and could fail between them with an input half overwritten.
  const isShared = nodesOf(graph).some(({ dtype }) => !target.holds(dtype));
  const fateOf = (index: number): ProgramInput["fate"] =>
    isShared || inputs[index].type.isBfp8 ? "untouched" : inputs[index].fate;

  const { outputs, undos } = planUndos(graph.outputs, (index) => fateOf(index) === "kept");
  const undone = new Set(undos.map(({ input }) => input));
  const rewritten = runPasses({ ...graph, outputs }, passesFor(target));
  const planInputs = inputs.map(({ type }, index) => ({
    type,
    consumable: fateOf(index) === "spent" || undone.has(index),
  }));
  return {
    plan: schedule(rewritten.outputs, planInputs, target),
    rewrites: rewritten.rewrites,
    undos,
    guards,
  };
}

export interface Prepared extends Compiled {
  readonly executable: Executable;
  /** The inputs that a kernel writes. */
  readonly overwritten: readonly number[];
}

export async function prepare(compiled: Compiled, backend: Backend): Promise<Prepared> {
  const { plan } = compiled;
  const written = new Set(plan.kernels.map(({ output }) => output.slot));
  const overwritten = [...written].filter((slot) => slot < plan.inputs);
  return { ...compiled, overwritten, executable: await backend.prepare(plan) };
}

/** A value's buffer, uploading it first if need be. */
export async function bufferOf(value: Value, backend: Backend): Promise<DeviceBuffer> {
  const { state } = value;
  if (state.kind === "resident") return state.buffer;
  if (state.kind === "lost") throw state.error;
  if (state.kind !== "host") {
    throw new TenstileError(
      "INVALID_ARGUMENT",
      "A tensor that jit is tracing has no elements to compute or read",
    );
  }
  const buffer = await backend.upload(state.bytes, value.type);
  value.disown();
  value.become({ kind: "resident", buffer });
  return buffer;
}

export async function buffersOf(values: readonly Value[], backend: Backend): Promise<DeviceBuffer[]> {
  const buffers: DeviceBuffer[] = [];
  for (const value of values) {
    buffers.push(value.state.kind === "resident" ? value.state.buffer : await bufferOf(value, backend));
  }
  return buffers;
}

/** Runs a plan and makes its outputs resident. The caller holds the outputs, and they hold the inputs. */
export async function execute(
  prepared: Prepared,
  inputs: readonly Value[],
  outputs: readonly Value[],
  backend: Backend,
): Promise<void> {
  const { executable, overwritten, undos, guards, plan } = prepared;
  const running = executable.run(await buffersOf(inputs, backend));
  const checked = guards.length > 0 ? running.then((all) => checkGuards(prepared, all, backend)) : running;
  const results = await checked.catch((error: unknown) => {
    const ranNothing = error instanceof TenstileError && error.code === "OUT_OF_MEMORY";
    if (!ranNothing)
      for (const input of overwritten) inputs[input].become({ kind: "lost", error: lossBy(error) });
    throw error;
  });

  for (const input of overwritten) if (plan.outputs.includes(input)) inputs[input].disown();
  for (const [i, output] of outputs.entries()) output.become({ kind: "resident", buffer: results[i] });
  for (const undo of undos) defineByUndoing(inputs[undo.input], outputs[undo.successor], undo, results);
}

/** Frees the guards' buffers, and if one of them has tripped, all that the run made. */
async function checkGuards(
  { guards, plan }: Compiled,
  results: DeviceBuffer[],
  backend: Backend,
): Promise<DeviceBuffer[]> {
  const isFresh = (output: number): boolean => plan.outputs[output] >= plan.inputs;
  try {
    for (const { output, error } of guards)
      if (new Uint8Array(await backend.download(results[output]))[0]) throw error();
  } catch (error) {
    for (const [output, buffer] of results.entries()) if (isFresh(output)) backend.free(buffer);
    throw error;
  }
  for (const { output } of guards) backend.free(results[output]);
  return results;
}

function defineByUndoing(
  old: Value,
  successor: Value,
  { parts }: Undo,
  results: readonly DeviceBuffer[],
): void {
  const { session, type } = old;
  const saved = (output: number): Value =>
    new Value(session, results[output].type, { kind: "resident", buffer: results[output] });
  const restored = parts.reduce(
    (base, { update, operands }) =>
      new Value(session, type, {
        kind: "pending",
        operation: update,
        inputs: [base, ...operands.map(saved)],
      }),
    successor,
  );
  if (old.references > 0) old.become(restored.state);
  else restored.retain().release();
}

function lossBy(cause: unknown): TenstileError {
  const code = cause instanceof TenstileError ? cause.code : "INTERNAL";
  return new TenstileError(
    code,
    `This tensor was being overwritten by work that failed: ${messageOf(cause)}`,
    { cause },
  );
}
