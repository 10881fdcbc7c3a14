// Runs a function on stand-ins for its tensors, and notes what it does.

import { sizeOf } from "../ir/shape.js";
import type { Device } from "../runtime/device.js";
import type { Value } from "../runtime/value.js";
import { expected } from "../support/errors.js";
import { scope } from "./scope.js";
import { type StandIn, type Storage, standInFor, type Trace, tracing } from "./storage.js";
import { Tensor } from "./tensor.js";
import { mapLeaves } from "./tree.js";
import { filled } from "./values.js";

/** One call: its tensor arguments, and the storages of the graph's outputs. */
export interface Frame {
  readonly args: readonly Tensor[];
  readonly outputs: readonly Storage[];
}

/** Takes a tensor's place in the traced result, and makes that tensor for each call. */
export class Hole {
  constructor(readonly fill: (frame: Frame) => Tensor) {}
}

export class Tracer {
  /** One for each tensor among the arguments. */
  readonly parameters: (StandIn & { readonly tensor: Tensor })[] = [];
  readonly closedOver: Trace = new Map();
  /** The values that a call must compute. They are held, and the tracer's user releases them. */
  readonly outputs: Value[] = [];
  /** What the function assigned to, and the output that each becomes. */
  readonly writtenArguments = new Map<number, number>();
  readonly writtenStorages = new Map<Storage, number>();
  /** What the function returned, with holes for its tensors. */
  readonly result: unknown;
  /** The openings that its results belong to. */
  readonly devices = new Set<Device>();
  private readonly returnedStorages = new Map<Storage, number>();

  constructor(fn: (...args: unknown[]) => unknown, args: readonly unknown[]) {
    this.result = scope(() => tracing(this.closedOver, () => this.run(fn, args)));
  }

  private run(fn: (...args: unknown[]) => unknown, args: readonly unknown[]): unknown {
    const standIns = mapLeaves(args, (leaf) => (leaf instanceof Tensor ? this.parameterFor(leaf) : leaf));
    const returned = fn(...(standIns as unknown[]));
    if (returned instanceof Promise) {
      returned.catch(() => {});
      throw expected("jit", "a function that is not async", fn);
    }
    const result = mapLeaves(returned, (leaf) => (leaf instanceof Tensor ? this.holeFor(leaf) : leaf));
    this.noteWrites(this.parameters.entries(), this.writtenArguments);
    this.noteWrites(this.closedOver, this.writtenStorages);
    return result;
  }

  private parameterFor({ device, dtype, shape, format }: Tensor): Tensor {
    const { placeholder, storage } = standInFor(device.session, { dtype, shape }, format);
    const tensor = new Tensor(device, storage);
    this.parameters.push({ placeholder, storage, tensor });
    return tensor;
  }

  private holeFor(x: Tensor): Hole {
    const { device, view, dtype, shape } = x;
    const storage = x.storage("jit");
    const value = storage.read();
    this.devices.add(device);
    const parameter = this.parameters.findIndex(({ tensor }) => tensor === x);
    if (parameter >= 0) return new Hole(({ args }) => args[parameter]);
    if (this.closedOver.has(storage))
      return new Hole(() => (x.isDisposed ? new Tensor(device, storage, view) : x));
    if (sizeOf(shape) === 0)
      return new Hole(() => new Tensor(device, filled(device.session, { dtype, shape }, 0)));

    const number = this.returnedStorages.get(storage) ?? this.addOutput(value);
    this.returnedStorages.set(storage, number);
    return new Hole(({ outputs }) => new Tensor(device, outputs[number], view));
  }

  private noteWrites<Key>(standIns: Iterable<readonly [Key, StandIn]>, written: Map<Key, number>): void {
    for (const [key, { storage, placeholder }] of standIns) {
      if (storage.read() !== placeholder) written.set(key, this.addOutput(storage.read()));
      storage.removeTensor();
    }
  }

  private addOutput(value: Value): number {
    return this.outputs.push(value.retain()) - 1;
  }
}
