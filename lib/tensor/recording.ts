// One trace of a jitted function: the graph that it built, and how a call's tensors connect to that graph.
import { expected, TenstileError } from "../errors.js";
import { sizeOf } from "../graph/shape.js";
import { capture } from "../runtime/capture.js";
import { Replay, Routine } from "../runtime/replay.js";
import { Value } from "../runtime/value.js";
import { assign } from "./assign.js";
import { scope } from "./scope.js";
import { Storage, type Trace, tracing } from "./storage.js";
import { Tensor } from "./tensor.js";
import { mapLeaves } from "./tree.js";
import { filled } from "./values.js";

/** One call: its tensor arguments, and the storages of the graph's outputs. */
interface Frame {
  readonly args: readonly Tensor[];
  readonly outputs: readonly Storage[];
}

/** Stands in the recorded result for a tensor, and makes that tensor for each call. */
class Hole {
  constructor(readonly fill: (frame: Frame) => Tensor) {}
}

export class Recording {
  private readonly routine?: Routine;
  private readonly sources: readonly ((args: readonly Tensor[]) => Value)[];
  private readonly result: unknown;
  /** What the function assigned to, and the output that each becomes. */
  private readonly writtenArguments = new Map<number, number>();
  private readonly writtenStorages = new Map<Storage, number>();
  /** The tensors that it closed over. Passes may have relied on the `uniform` of one that it only reads. */
  private readonly closedOver = new Map<Storage, { uniform?: number }>();
  /** The tensors that it made from JavaScript values. */
  private readonly literals: readonly Value[];

  constructor(fn: (...args: unknown[]) => unknown, args: readonly unknown[]) {
    const trace: Trace = new Map();
    const parameters: { tensor: Tensor; storage: Storage; placeholder: Value }[] = [];
    const outputs: Value[] = [];
    const outputOf = (value: Value): number => outputs.push(value.retain()) - 1;

    function parameterFor(leaf: unknown): unknown {
      if (!(leaf instanceof Tensor)) return leaf;
      const placeholder = new Value(
        leaf.device.session,
        { dtype: leaf.dtype, shape: leaf.shape },
        { kind: "placeholder" },
      ).retain();
      const storage = new Storage(placeholder);
      const tensor = new Tensor(leaf.device, storage);
      parameters.push({ tensor, storage, placeholder });
      return tensor;
    }

    const outputNumbers = new Map<Storage, number>();
    function holeFor(leaf: unknown): unknown {
      if (!(leaf instanceof Tensor)) return leaf;
      const { device, view, dtype, shape } = leaf;
      const storage = leaf.storage("jit");
      const parameter = parameters.findIndex(({ tensor }) => tensor === leaf);
      if (parameter >= 0) return new Hole(({ args }) => args[parameter]);
      if (storage.trace !== trace)
        return new Hole(() => (leaf.isDisposed ? new Tensor(device, storage, view) : leaf));
      if (sizeOf(shape) === 0)
        return new Hole(() => new Tensor(device, filled(device.session, { dtype, shape }, 0)));
      const number = outputNumbers.get(storage) ?? outputOf(storage.read());
      outputNumbers.set(storage, number);
      return new Hole((frame) => new Tensor(device, frame.outputs[number], view));
    }

    this.result = scope(() =>
      tracing(trace, () => {
        const returned = fn(...(mapLeaves(args, parameterFor) as unknown[]));
        if (returned instanceof Promise) {
          returned.catch(() => {});
          throw expected("jit", "a function that is not async", fn);
        }
        for (const [number, { storage, placeholder }] of parameters.entries()) {
          if (storage.read() !== placeholder) this.writtenArguments.set(number, outputOf(storage.read()));
        }
        const result = mapLeaves(returned, holeFor);
        for (const [outer, { storage, placeholder }] of trace) {
          if (storage.read() !== placeholder) this.writtenStorages.set(outer, outputOf(storage.read()));
        }
        return result;
      }),
    );

    const sources = new Map<Value, (args: readonly Tensor[]) => Value>();
    for (const [number, { placeholder }] of parameters.entries())
      sources.set(placeholder, (given) => given[number].value("jit"));
    for (const [outer, { placeholder }] of trace) {
      if (!this.writtenStorages.has(outer)) placeholder.uniform = outer.read().uniform;
      this.closedOver.set(outer, { uniform: placeholder.uniform });
      sources.set(placeholder, () => outer.read());
    }

    const { graph, leaves } = capture(outputs);
    this.literals = leaves.filter((leaf) => !sources.has(leaf)).map((leaf) => leaf.retain());
    this.sources = leaves.map((leaf) => sources.get(leaf) ?? (() => leaf));
    if (outputs.some(({ session }) => session !== outputs[0].session)) {
      throw new TenstileError("DEVICE_MISMATCH", "jit: the function's results are on more than one device");
    }
    this.routine = outputs.length > 0 ? new Routine(graph, outputs[0].session) : undefined;
    for (const output of outputs) output.release();
  }

  /** Whether what it closed over is still as the trace assumed. */
  isCurrent(): boolean {
    if (this.routine?.session.ended) return false;
    for (const [storage, { uniform }] of this.closedOver) {
      if (storage.isReleased || (uniform !== undefined && !Object.is(uniform, storage.read().uniform)))
        return false;
    }
    return true;
  }

  /** The trace took its tensors to be apart, so it does not hold for a call in which a written one is also another. */
  isAliasedBy(args: readonly Tensor[]): boolean {
    if (this.writtenArguments.size + this.writtenStorages.size === 0) return false;
    const storages = args.map((tensor) => tensor.storage("jit"));
    return storages.some((storage, number) => {
      if (!this.writtenArguments.has(number)) return this.writtenStorages.has(storage);
      return this.closedOver.has(storage) || storages.some((other, i) => other === storage && i !== number);
    });
  }

  replay(args: readonly Tensor[]): unknown {
    const inputs = this.sources.map((source) => source(args));
    const values = this.routine ? new Replay(this.routine, inputs).outputs : [];
    const outputs = values.map((value) => new Storage(value));
    for (const storage of outputs) storage.addTensor();
    try {
      for (const [number, output] of this.writtenArguments) writeBack(args[number], values[output]);
      for (const [storage, output] of this.writtenStorages) storage.write(values[output]);
      return mapLeaves(this.result, (leaf) => (leaf instanceof Hole ? leaf.fill({ args, outputs }) : leaf));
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
