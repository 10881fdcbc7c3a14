// A card, with the CPU beside it for the dtypes that it cannot hold.
import { TenstileError } from "../errors.js";
import { formatType, type TensorType } from "../graph/shape.js";
import type { Target } from "../graph/target.js";
import { type Kernel, type Plan, readsOf, type Slot } from "../schedule/kernel.js";
import { runsOnDevice } from "../schedule/placement.js";
import { type Part, splitPlan } from "../schedule/split.js";
import type { Backend, DeviceBuffer, Executable, KernelDescription, Stats } from "./backend.js";

export class FallbackBackend implements Backend {
  readonly target: Target;
  private fallbacks = 0;

  constructor(
    private readonly card: Backend,
    private readonly cpu: Backend,
    private readonly strict: boolean,
    readonly sdkVersion: string,
  ) {
    this.target = card.target;
  }

  async upload(bytes: ArrayBuffer, type: TensorType): Promise<DeviceBuffer> {
    if (!this.target.holds(type.dtype)) this.refuseIfStrict([type]);
    return this.homeOf(type).upload(bytes, type);
  }

  download(buffer: DeviceBuffer): Promise<ArrayBuffer> {
    return this.homeOf(buffer.type).download(buffer);
  }

  surrender(buffer: DeviceBuffer): Promise<ArrayBuffer> {
    return this.homeOf(buffer.type).surrender(buffer);
  }

  free(buffer: DeviceBuffer): void {
    this.homeOf(buffer.type).free(buffer);
  }

  async prepare(plan: Plan): Promise<Executable> {
    const isNative = (kernel: Kernel): boolean => runsOnDevice(kernel, this.target);
    const foreign = plan.kernels.find((kernel) => !isNative(kernel));
    if (foreign) this.refuseIfStrict([foreign.output, ...readsOf(foreign)].map(({ buffer }) => buffer));
    else if (plan.slots.every(({ dtype }) => this.target.holds(dtype))) return this.card.prepare(plan);

    const stages: Stage[] = [];
    for (const part of splitPlan(plan, isNative)) {
      const backend = isNative(part.plan.kernels[0]) ? this.card : this.cpu;
      stages.push({ ...part, backend, executable: await backend.prepare(part.plan) });
    }
    return { run: (inputs) => this.runStages(stages, inputs, plan.outputs) };
  }

  describe(kernel: Kernel): KernelDescription {
    if (runsOnDevice(kernel, this.target)) return this.card.describe(kernel);
    const description = this.cpu.describe(kernel);
    return {
      ...description,
      notes: ["a card cannot hold f64, 64-bit integers or complex", ...description.notes],
    };
  }

  stats(): Stats {
    const [card, cpu] = [this.card.stats(), this.cpu.stats()];
    return {
      ...card,
      launches: card.launches + cpu.launches,
      liveBytes: card.liveBytes + cpu.liveBytes,
      cpuFallbacks: this.fallbacks,
    };
  }

  async close(): Promise<void> {
    await Promise.all([this.card.close(), this.cpu.close()]);
  }

  private homeOf({ dtype }: TensorType): Backend {
    return this.target.holds(dtype) ? this.card : this.cpu;
  }

  private refuseIfStrict(types: readonly TensorType[]): void {
    if (!this.strict) return;
    const unheld = types.find(({ dtype }) => !this.target.holds(dtype));
    const what = unheld ? formatType(unheld) : "f64, 64-bit integers or complex";
    throw new TenstileError(
      "UNSUPPORTED",
      `A card cannot hold ${what}, and strict mode forbids using the CPU`,
    );
  }

  /** Between stages each buffer is at its dtype's home. The plan's inputs are never written. */
  private async runStages(
    stages: readonly Stage[],
    inputs: readonly DeviceBuffer[],
    outputs: readonly Slot[],
  ): Promise<DeviceBuffer[]> {
    const made = new Map<Slot, DeviceBuffer>();
    try {
      for (const stage of stages) {
        const results = await this.runStage(
          stage,
          stage.reads.map((slot) => inputs[slot] ?? made.get(slot)),
        );
        for (const slot of [...stage.writes, ...stage.ends]) {
          const old = made.get(slot);
          if (old && !results.includes(old)) this.free(old);
          made.delete(slot);
        }
        for (const [i, slot] of stage.writes.entries()) made.set(slot, results[i]);
      }
      return outputs.map((slot) => made.get(slot) as DeviceBuffer);
    } catch (error) {
      for (const buffer of made.values()) this.free(buffer);
      throw error;
    }
  }

  private async runStage(
    { backend, executable, plan }: Stage,
    inputs: readonly DeviceBuffer[],
  ): Promise<DeviceBuffer[]> {
    if (backend === this.card) return executable.run(inputs);
    this.fallbacks += plan.kernels.length;

    const scratch = new Map<DeviceBuffer, Backend>();
    const copyTo = async (to: Backend, from: Backend, buffer: DeviceBuffer): Promise<DeviceBuffer> => {
      if (!this.target.holds(buffer.type.dtype)) return buffer;
      const copy = await to.upload(await from.download(buffer), buffer.type);
      scratch.set(copy, to);
      return copy;
    };
    try {
      const operands: DeviceBuffer[] = [];
      for (const input of inputs) operands.push(await copyTo(this.cpu, this.card, input));
      const computed = await executable.run(operands);
      for (const buffer of computed) if (!inputs.includes(buffer)) scratch.set(buffer, this.cpu);
      const results: DeviceBuffer[] = [];
      for (const buffer of computed) results.push(await copyTo(this.card, this.cpu, buffer));
      for (const result of results) scratch.delete(result);
      return results;
    } finally {
      for (const [buffer, owner] of scratch) owner.free(buffer);
    }
  }
}

interface Stage extends Part {
  readonly backend: Backend;
  readonly executable: Executable;
}
