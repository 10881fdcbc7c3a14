// Computing values, and getting their bytes out.

import { releaseHost } from "../addon/memory.js";
import type { Backend, DeviceBuffer } from "../backends/backend.js";
import { type Argument, type Compiled, compile } from "../compiler/compile.js";
import type { Target } from "../compiler/target.js";
import { inputsFirst } from "../ir/node.js";
import { Call } from "./call.js";
import { ancestorsOf, capture, heldSiblingsOf, survivorsOf } from "./capture.js";
import { bufferOf, buffersOf, execute, prepare } from "./program.js";
import { holding, inputsOf, type Value } from "./value.js";

/** The calls that these values wait for, each after those that it waits for. */
export function callsBefore(roots: readonly Value[]): Call[] {
  const waiting = (values: readonly Value[]): Value[] => values.filter((value) => value.awaitsCall);
  const order = inputsFirst<Value | Call>(waiting(roots), (item) => {
    if (item instanceof Call) return waiting(item.inputs);
    return item.state.kind === "promised" ? [item.state.call] : waiting(inputsOf(item.state));
  });
  return order.filter((item) => item instanceof Call);
}

/** Runs a task with the device to itself, once the calls that the roots wait for have completed. */
function whenReady<T>(roots: readonly Value[], task: (backend: Backend) => Promise<T>): Promise<T> {
  return holding(roots, async () => {
    for (const call of callsBefore(roots)) await call.complete();
    return roots[0].session.exclusively(task);
  });
}

/** What it takes to compute some values. */
interface Work {
  readonly inputs: readonly Value[];
  /** Those of the values that are pending, their siblings, and then the results of `assign` that they need, latest first. */
  readonly outputs: readonly Value[];
  /** It may fail, and has more to compute than one value and the siblings that come with it. */
  readonly needsSeveralPlans: boolean;
  compile(target: Target): Compiled;
}

export function workFor(values: readonly Value[]): Work | undefined {
  const isPending = ({ state }: Value): boolean => state.kind === "pending";
  if (!values.some(isPending)) return undefined;
  const wanted = new Set(values);
  const pending = [...wanted].filter(isPending);
  const needed = ancestorsOf(pending);
  const mayFail = needed.some((value) => value.mayFail && value.state.kind === "pending");
  const siblings = heldSiblingsOf(needed);
  const [roots, ancestors] = [pending.concat(siblings), needed.concat(siblings)];
  const { kept, assigned } = survivorsOf(roots, ancestors);
  const outputs = [...roots, ...assigned];
  const { graph, leaves } = capture(outputs, ancestors);
  const inputs = leaves.map((leaf): Argument => {
    if (!kept.has(leaf)) return { type: leaf.storedType, use: "donated" };
    return { type: leaf.storedType, use: mayFail || wanted.has(leaf) ? "readOnly" : "kept" };
  });
  const needsSeveralPlans = mayFail && pending.length + assigned.length > 1;
  return { inputs: leaves, outputs, needsSeveralPlans, compile: (target) => compile(graph, inputs, target) };
}

/** Makes values resident. The caller holds them, has the device to itself, and has completed their calls. */
export async function compute(values: readonly Value[], backend: Backend): Promise<DeviceBuffer[]> {
  for (let work = workFor(values); work; work = workFor(values)) {
    const { inputs, outputs, needsSeveralPlans, compile: planned } = work;
    await holding(outputs, async () => {
      // Each then has a plan of its own, so that one that fails takes none of the others' inputs with it.
      if (needsSeveralPlans) for (const output of outputs.toReversed()) await compute([output], backend);
      else await execute(await prepare(planned(backend.target), backend), inputs, outputs, backend);
    });
  }
  return buffersOf(values, backend);
}

/** Computes values of one device, and leaves them there. */
export async function evaluate(roots: readonly Value[]): Promise<void> {
  await whenReady(roots, (backend) => compute(roots, backend));
}

/** A copy of a value's bytes. `alongside` are computed in the same plan. */
export function read(value: Value, alongside: readonly Value[] = []): Promise<ArrayBuffer> {
  const roots = [value, ...alongside];
  return whenReady(roots, async (backend) => {
    await compute(roots, backend);
    return bytesOf(value, backend);
  });
}

/** A value that only this reading holds gives up its buffer, which on the CPU saves the copy. */
async function bytesOf(value: Value, backend: Backend): Promise<ArrayBuffer> {
  const buffer = await bufferOf(value, backend);
  if (value.references > 1) return backend.download(buffer);
  value.disown();
  return backend.take(buffer);
}

/** Writes the bytes of a value, which the caller holds, into memory: straight from the last kernel where that can be. */
export async function readInto(value: Value, destination: Uint8Array): Promise<void> {
  for (const call of callsBefore([value])) {
    const isOnlyForThis = call.outputs.length === 1 && call.outputs[0] === value && value.references === 1;
    if (isOnlyForThis && (await call.runInto?.(destination))) return;
    await call.complete();
  }
  await value.session.exclusively(async (backend) => {
    if (await computeInto(value, destination, backend)) return;
    await compute([value], backend);
    const bytes = await bytesOf(value, backend);
    destination.set(new Uint8Array(bytes));
    releaseHost(bytes);
  });
}

async function computeInto(value: Value, destination: Uint8Array, backend: Backend): Promise<boolean> {
  if (!backend.canRunInto || value.state.kind !== "pending" || value.references > 1) return false;
  const ancestors = ancestorsOf([value]);
  if (survivorsOf([value], ancestors).assigned.length > 0) return false;
  const { graph, leaves } = capture([value], ancestors);
  const inputs = leaves.map(({ storedType }): Argument => ({ type: storedType, use: "readOnly" }));
  const { executable, guards } = await prepare(compile(graph, inputs, backend.target), backend);
  if (!executable.runInto || guards.length > 0) return false;
  await executable.runInto(await buffersOf(leaves, backend), destination);
  return true;
}
