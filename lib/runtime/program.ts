// A plan on its way to a backend, and what running it does to the values at its edges.
import type { Backend, DeviceBuffer, Executable, PlanUse } from "../backends/backend.js";
import type { Compiled } from "../compiler/compile.js";
import { writesOf } from "../compiler/kernel.js";
import type { Undo } from "../compiler/undo.js";
import { messageOf, TenstileError } from "../support/errors.js";
import { Value } from "./value.js";

export interface Prepared extends Compiled {
  readonly executable: Executable;
  /** The inputs that a kernel writes. */
  readonly overwritten: readonly number[];
  /** Those of them whose buffers come back as outputs. */
  readonly reused: readonly number[];
}

export async function prepare(
  compiled: Compiled,
  backend: Backend,
  use: PlanUse = "once",
): Promise<Prepared> {
  const { plan } = compiled;
  const written = new Set(plan.kernels.flatMap(writesOf).map(({ slot }) => slot));
  const overwritten = [...written].filter((slot) => slot < plan.inputs);
  const reused = overwritten.filter((input) => plan.outputs.includes(input));
  return { ...compiled, overwritten, reused, executable: await backend.prepare(plan, use) };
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
  const buffer = await backend.upload(state.bytes, value.storedType);
  settle(value, buffer);
  return buffer;
}

export async function buffersOf(values: readonly Value[], backend: Backend): Promise<DeviceBuffer[]> {
  const buffers: DeviceBuffer[] = [];
  for (const value of values) {
    buffers.push(value.state.kind === "resident" ? value.state.buffer : await bufferOf(value, backend));
  }
  return buffers;
}

/** Lets the small inputs of a plan travel with it. Gives the buffers of all, unless one needs more than that. */
export function stage(inputs: readonly Value[], backend: Backend): DeviceBuffer[] | undefined {
  const buffers: DeviceBuffer[] = [];
  for (const value of inputs) {
    const buffer = value.state.kind === "host" && backend.stage?.(value.state.bytes, value.storedType);
    if (buffer) settle(value, buffer);
    if (value.state.kind === "resident") buffers.push(value.state.buffer);
  }
  return buffers.length === inputs.length ? buffers : undefined;
}

/** The buffer has taken the value's bytes over. */
function settle(value: Value, buffer: DeviceBuffer): void {
  value.disown();
  value.become({ kind: "resident", buffer });
}

/** Runs a plan and makes its outputs resident. The caller holds the outputs, and they hold the inputs. */
export async function execute(
  prepared: Prepared,
  inputs: readonly Value[],
  outputs: readonly Value[],
  backend: Backend,
): Promise<void> {
  const { executable, overwritten, reused, undos, guards } = prepared;
  const running = executable.run(stage(inputs, backend) ?? (await buffersOf(inputs, backend)));
  const checked = guards.length > 0 ? running.then((all) => checkGuards(prepared, all, backend)) : running;
  const results = await checked.catch((error: unknown) => {
    const ranNothing = error instanceof TenstileError && error.code === "OUT_OF_MEMORY";
    if (!ranNothing)
      for (const input of overwritten) inputs[input].become({ kind: "lost", error: lossBy(error) });
    throw error;
  });

  for (const input of reused) inputs[input].disown();
  for (let i = 0; i < outputs.length; i++) outputs[i].become({ kind: "resident", buffer: results[i] });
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
