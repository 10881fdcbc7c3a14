// Some traced tensors as a routine, which runs again for any inputs of the same types.

import { type Argument, compile } from "../../compiler/compile.js";
import type { Kernel } from "../../compiler/kernel.js";
import { runPasses } from "../../compiler/passes/pipeline.js";
import type { Target } from "../../compiler/target.js";
import { sizeOf, type TensorType } from "../../ir/shape.js";
import { isContiguous } from "../../ir/view.js";
import { capture } from "../../runtime/capture.js";
import type { Device } from "../../runtime/device.js";
import { Replay, Routine } from "../../runtime/replay.js";
import type { Value } from "../../runtime/value.js";
import { freshKey, isFreshKey } from "../../tensor/random/key.js";
import type { Tensor } from "../../tensor/tensor.js";
import { fuseAttention } from "../passes/attention.js";
import { fuseGelu } from "../passes/gelu.js";
import { narrowIntegers } from "../passes/integers.js";
import { fuseLogSoftmax, fuseNorms } from "../passes/norms.js";
import { dropUnreadRows } from "../passes/rows.js";

/** Gives the contents of the input with this number. */
export type Feeder = (input: number) => Value;

export class Plan {
  /** A result may have another shape, and on a card a narrower integer. */
  readonly types: readonly TensorType[];
  private readonly routine?: Routine;
  private readonly inputTypes: readonly TensorType[];
  private readonly sources: readonly (Value | number)[];

  /** `inputs` numbers the placeholders. */
  constructor(device: Device, results: readonly Value[], inputs: ReadonlyMap<Value, number>) {
    this.types = results.map(({ type }) => type);
    const { graph, leaves } = capture(results.filter(({ type }) => sizeOf(type.shape) > 0));
    const passes = [
      fuseNorms,
      fuseLogSoftmax,
      fuseGelu,
      fuseAttention,
      dropUnreadRows,
      ...(device.name === "cpu" ? [] : [narrowIntegers]),
    ];
    if (graph.outputs.length > 0) this.routine = new Routine(runPasses(graph, passes), device.session, true);
    this.inputTypes = leaves.map(({ type }) => type);
    this.sources = leaves.map((leaf) => inputs.get(leaf) ?? leaf.retain());
  }

  /** The results, not yet computed. One that is empty is undefined. */
  replay(feed: Feeder): (Value | undefined)[] {
    const inputs = this.sources.map((source) => {
      if (typeof source === "number") return feed(source);
      return isFreshKey(source) ? freshKey(source.session) : source;
    });
    const outputs = this.routine ? [...new Replay(this.routine, inputs).outputs] : [];
    return this.types.map(({ shape }) => (sizeOf(shape) > 0 ? outputs.shift() : undefined));
  }

  /** Those that a device with this target would launch. */
  kernelsFor(target: Target): readonly Kernel[] {
    const args = this.inputTypes.map((type): Argument => ({ type, use: "readOnly" }));
    return this.routine ? compile(this.routine.graph, args, target).plan.kernels : [];
  }

  release(): void {
    for (const source of this.sources) if (typeof source !== "number") source.release();
  }
}

/** A view that only reshapes has the very bytes of its base, and so needs no copy. */
export function inRowMajorOrder(x: Tensor): Value {
  const base = x.storage("run").read();
  return sizeOf(x.shape) === sizeOf(base.type.shape) && isContiguous(x.view) ? base : x.value("run");
}
