// One trace of a jitted function: the graph that it built, and how a call's tensors connect to that graph.

import { capture } from "../runtime/capture.js";
import { Replay, Routine } from "../runtime/replay.js";
import type { Value } from "../runtime/value.js";
import { TenstileError } from "../support/errors.js";
import { assign } from "./assign.js";
import { freshKey, isFreshKey } from "./random/key.js";
import { Storage } from "./storage.js";
import { Tensor } from "./tensor.js";
import { Hole, type Tracer } from "./tracer.js";
import { mapLeaves } from "./tree.js";

/** Where a call finds one input of the graph. */
type Source = (args: readonly Tensor[]) => Value;

export class Recording {
  private readonly routine?: Routine;
  private readonly sources: readonly Source[];
  /** The tensors that the function made from JavaScript values. */
  private readonly literals: readonly Value[];
  /** What it takes each storage that it closed over to be. */
  private readonly assumed: readonly ({ readonly storage: Storage } & Pick<Value, "uniform" | "format">)[];

  constructor(private readonly traced: Tracer) {
    const { parameters, closedOver, outputs, writtenStorages } = traced;
    if (outputs.some(({ session }) => session !== outputs[0].session)) {
      throw new TenstileError("DEVICE_MISMATCH", "jit: the function's results are on more than one device");
    }

    const sources = new Map<Value, Source>();
    for (const [i, { placeholder }] of parameters.entries())
      sources.set(placeholder, (args) => args[i].value("jit"));
    for (const [storage, { placeholder }] of closedOver) {
      sources.set(placeholder, () => storage.read());
      // The passes may rely on a constant that is only read. `isCurrent` notices if it changes.
      if (!writtenStorages.has(storage)) placeholder.uniform = storage.read().uniform;
    }
    this.assumed = [...closedOver].map(
      ([
        storage,
        {
          placeholder: { uniform, format },
        },
      ]) => ({ storage, uniform, format }),
    );

    const { graph, leaves } = capture(outputs);
    for (const key of leaves.filter(isFreshKey)) sources.set(key, () => freshKey(key.session));
    this.literals = leaves.filter((leaf) => !sources.has(leaf)).map((leaf) => leaf.retain());
    this.sources = leaves.map((leaf) => sources.get(leaf) ?? (() => leaf));
    this.routine = outputs.length > 0 ? new Routine(graph, outputs[0].session) : undefined;
    for (const output of outputs) output.release();
  }

  /** Whether what it closed over is still as the trace assumed. */
  isCurrent(): boolean {
    if (this.routine?.session.ended) return false;
    for (const device of this.traced.devices) if (!device.isUsable) return false;
    for (const { storage, uniform, format } of this.assumed) {
      if (storage.isReleased || format !== storage.format) return false;
      if (uniform !== undefined && !Object.is(uniform, storage.read().uniform)) return false;
    }
    return true;
  }

  /** The trace took its tensors to be apart, so it does not hold for a call in which a written one is also another. */
  isAliasedBy(args: readonly Tensor[]): boolean {
    const { writtenArguments, writtenStorages, closedOver } = this.traced;
    if (writtenArguments.size + writtenStorages.size === 0) return false;
    const storages = args.map((tensor) => tensor.storage("jit"));
    const hasRepeats = new Set(storages).size < storages.length;
    return storages.some((storage, number) => {
      if (!writtenArguments.has(number)) return writtenStorages.has(storage);
      return (
        closedOver.has(storage) || (hasRepeats && storages.indexOf(storage) !== storages.lastIndexOf(storage))
      );
    });
  }

  replay(args: readonly Tensor[]): unknown {
    const { writtenArguments, writtenStorages, result } = this.traced;
    const inputs = this.sources.map((source) => source(args));
    const values = this.routine ? new Replay(this.routine, inputs).outputs : [];
    const outputs = values.map((value) => new Storage(value));
    for (const storage of outputs) storage.addTensor();
    try {
      for (const [number, output] of writtenArguments) writeBack(args[number], values[output]);
      for (const [storage, output] of writtenStorages) storage.write(values[output]);
      return mapLeaves(result, (leaf) => (leaf instanceof Hole ? leaf.fill({ args, outputs }) : leaf));
    } finally {
      for (const storage of outputs) storage.removeTensor();
    }
  }

  release(): void {
    for (const literal of this.literals) literal.release();
  }
}

function writeBack(argument: Tensor, value: Value): void {
  const storage = argument.storage("jit");
  if (argument.value("jit") === storage.read()) {
    storage.write(value);
    return;
  }
  const source = new Tensor(argument.device, value);
  try {
    assign(argument, source);
  } finally {
    source.dispose();
  }
}
