// What would run where, found by tracing a model on inputs of zeros.

import { allocateHost } from "../addon/memory.js";
import { printKernel } from "../compiler/schedule/print.js";
import { runs } from "../compiler/target.js";
import { checkShape } from "../ir/arguments.js";
import type { DType } from "../ir/dtype.js";
import { nameOf } from "../ir/print.js";
import { bytesOf } from "../ir/shape.js";
import type { Device } from "../runtime/device.js";
import { targetOf } from "../runtime/open.js";
import { expected, messageOf } from "../support/errors.js";
import { Feed } from "./feeds.js";
import { nameOfDType } from "./file/data-types.js";
import type { Graph, Port } from "./file/graph.js";
import { openSource } from "./file/source.js";
import { Runner } from "./runner.js";
import { arrayOf, Tensor } from "./tensor.js";
import type { Traced } from "./trace/trace.js";

type Counts = Readonly<Record<string, number>>;

export interface Inspection {
  readonly opsets: Counts;
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  readonly ops: Counts;
  readonly unsupported: readonly string[];
  /** One of these two is set if all is supported. */
  readonly placement?: Placement;
  readonly failure?: string;
}

export interface Placement {
  readonly device: string;
  /** The length that each named axis was given. */
  readonly dims: Counts;
  /** The nodes that depend on the inputs' contents. The others are computed once for each shape, on the host. */
  readonly traced: Counts;
  /** Those of them that read their inputs back, and work in JavaScript. */
  readonly onHost: Counts;
  readonly kernels: Counts;
  /** The kernels that a card leaves to the CPU. */
  readonly onCpu: readonly string[];
  /** Whether one plan serves all inputs of these shapes. */
  readonly isPlannedOnce: boolean;
}

function counted(names: Iterable<string>): Counts {
  const counts = new Map<string, number>();
  for (const name of [...names].sort()) counts.set(name, (counts.get(name) ?? 0) + 1);
  return Object.fromEntries(counts);
}

/** An axis that `given` does not name has a length of 1. */
export async function inspectModel(path: string, device: Device, given: Counts): Promise<Inspection> {
  const runner = await Runner.load(await openSource(path), device, "high");
  try {
    const { graph, opsets, counts, unsupported } = runner.model;
    const { inputs, outputs } = graph;
    const ops = Object.fromEntries([...counts].sort());
    const facts = { opsets: Object.fromEntries(opsets), inputs, outputs, ops, unsupported };
    const dims = dimsOf(graph, given);
    if (unsupported.length > 0) return facts;
    return await runner
      .withPlan(
        inputs.map((port) => new Feed(device, port, zerosFor(port, dims))),
        [...outputs.keys()],
        async (traced) => ({ ...facts, placement: { dims, ...placementOf(traced, device) } }),
      )
      .catch((error) => ({ ...facts, failure: messageOf(error) }));
  } finally {
    await runner.release();
  }
}

function dimsOf({ inputs }: Graph, given: Counts): Counts {
  const names = inputs.flatMap(({ shape = [] }) => shape).filter((axis) => typeof axis === "string");
  const stray = Object.keys(given).find((name) => !names.includes(name));
  if (stray !== undefined) throw expected("--dim", `an axis among ${[...new Set(names)].join(", ")}`, stray);
  return { ...Object.fromEntries(names.map((name) => [name, 1])), ...given };
}

function zerosFor({ name, dtype, shape: axes = [] }: Port, dims: Counts): Tensor {
  const lengths = axes.map((axis) => (typeof axis === "string" ? dims[axis] : axis));
  const type = { dtype: dtype as DType, shape: checkShape(name, lengths) };
  const bytes = new Uint8Array(allocateHost(bytesOf(type))).fill(0).buffer as ArrayBuffer;
  return new Tensor(nameOfDType(type.dtype), arrayOf(bytes, type.dtype), type.shape);
}

function placementOf({ plan, nodes, isReusable }: Traced, { name }: Device): Omit<Placement, "dims"> {
  const target = targetOf(name);
  const kernels = plan.kernelsFor(target);
  const own = kernels.filter((kernel) => runs(target, kernel));
  return {
    device: name,
    traced: counted([...nodes].map(({ type }) => type)),
    onHost: counted([...nodes].filter(({ op }) => op.isOnHost).map(({ type }) => type)),
    kernels: counted(own.map(({ anchor }) => (anchor ? nameOf(anchor) : "elementwise"))),
    onCpu: kernels.filter((kernel) => !runs(target, kernel)).map((kernel) => printKernel(kernel)),
    isPlannedOnce: isReusable,
  };
}
