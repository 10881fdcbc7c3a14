// A card, with the CPU beside it for the dtypes that it cannot hold and the ops that it lacks.

import { type Kernel, type Plan, readsOf, type Slot, writesOf } from "../compiler/kernel.js";
import { type Part, splitPlan } from "../compiler/schedule/split.js";
import { runs, type Target } from "../compiler/target.js";
import { nameOf } from "../ir/print.js";
import { formatType, type TensorType } from "../ir/shape.js";
import { TenstileError } from "../support/errors.js";
import type { Backend, DeviceBuffer, Executable, KernelDescription, PlanUse, Stats } from "./backend.js";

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
    if (!this.target.holds(type.dtype)) this.refuseIfStrict(`cannot hold ${formatType(type)}`);
    return this.homeOf(type).upload(bytes, type);
  }

  stage(bytes: ArrayBuffer, type: TensorType): DeviceBuffer | undefined {
    return this.homeOf(type).stage?.(bytes, type);
  }

  download(buffer: DeviceBuffer): Promise<ArrayBuffer> {
    return this.homeOf(buffer.type).download(buffer);
  }

  take(buffer: DeviceBuffer): Promise<ArrayBuffer> {
    return this.homeOf(buffer.type).take(buffer);
  }

  free(buffer: DeviceBuffer): void {
    this.homeOf(buffer.type).free(buffer);
  }

  async prepare(plan: Plan, use?: PlanUse): Promise<Executable> {
    const isOnCard = (kernel: Kernel): boolean => runs(this.target, kernel);
    const foreign = plan.kernels.find((kernel) => !isOnCard(kernel));
    if (foreign) this.refuseIfStrict(this.lackFor(foreign));
    else if (plan.slots.every(({ dtype }) => this.target.holds(dtype))) return this.card.prepare(plan, use);

    const stages: Stage[] = [];
    for (const part of splitPlan(plan, isOnCard)) {
      const backend = isOnCard(part.plan.kernels[0]) ? this.card : this.cpu;
      stages.push({ ...part, backend, executable: await backend.prepare(part.plan, use) });
    }
    return { run: (inputs) => this.runStages(stages, inputs, plan.outputs) };
  }

  describe(kernel: Kernel, plan?: Plan): KernelDescription {
    const isOnCard = (each: Kernel): boolean => runs(this.target, each);
    if (isOnCard(kernel)) return this.card.describe(kernel, plan?.kernels.every(isOnCard) ? plan : undefined);
    const description = this.cpu.describe(kernel);
    return {
      ...description,
      notes: [`a card ${this.lackFor(kernel)}`, ...description.notes],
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

  /** Why the card does not run a kernel. */
  private lackFor(kernel: Kernel): string {
    const { anchor } = kernel;
    if (anchor && !this.target.hasKernel(anchor)) return `has no kernel for ${nameOf(anchor)}`;
    const unheld = [...writesOf(kernel), ...readsOf(kernel)].find(
      ({ buffer }) => !this.target.holds(buffer.dtype),
    );
    return `cannot hold ${unheld ? formatType(unheld.buffer) : "f64, 64-bit integers or complex"}`;
  }

  private refuseIfStrict(lack: string): void {
    if (this.strict)
      throw new TenstileError("UNSUPPORTED", `A card ${lack}, and strict mode forbids using the CPU`);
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
