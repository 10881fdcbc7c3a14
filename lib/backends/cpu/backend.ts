import { instructionSets } from "../../addon/instruction-sets.js";
import { allocateHost, heldBytesOf, releaseHost } from "../../addon/memory.js";
import { type HostBytes, runPlan, runPlanAtOnce } from "../../addon/plan.js";
import { usableProcessors } from "../../addon/processors.js";
import { type Kernel, type Plan, readsOf, type Slot, writesOf } from "../../compiler/kernel.js";
import { copyKernel, wholeBuffer } from "../../compiler/schedule/build-kernel.js";
import { bytesOf, dequantized, formatType, type TensorType } from "../../ir/shape.js";
import { TenstileError } from "../../support/errors.js";
import type { Backend, Executable, KernelDescription, Stats } from "../backend.js";
import { Buffers, type CpuBuffer } from "./buffers.js";
import { type EncodedPlan, encodePlan, encodeRepacking } from "./encode.js";
import { lowerKernel } from "./kernels/index.js";
import { weightsOf } from "./packed-weights.js";
import { isInPanels, storedBytesOf } from "./panels.js";
import { CPU_TARGET } from "./target.js";

export interface CpuOptions {
  /** By default, one for each core that the process may use. */
  readonly threads?: number;
}

interface Prepared {
  readonly plan: Plan;
  readonly encoded: EncodedPlan;
  readonly weights: ReadonlySet<Slot>;
}

/** A third of a millisecond. Handing a plan to another thread and back would add a fifth to that. */
const LARGEST_COST_AT_ONCE = 3_000_000;
/** Some 2 milliseconds. After that much in small plans, one is handed over, so that the event loop turns. */
const LARGEST_COST_IN_ONE_TURN = 20_000_000;
const COST_OF_A_CALL = 50_000;
/** In bytes. A larger copy is worth a plan, which has threads and lets the event loop turn. */
const LARGEST_PLAIN_COPY = 256 * 1024;

export function createCpuBackend({ threads = usableProcessors() }: CpuOptions = {}): Backend<CpuBuffer> {
  // A missing addon, or a wrong TENSTILE_ISA, should fail now and not at the first evaluation.
  instructionSets();
  return new CpuBackend(threads);
}

class CpuBackend implements Backend<CpuBuffer> {
  readonly target = CPU_TARGET;
  readonly canRunInto = true;
  readonly #threads: number;
  readonly #buffers = new Buffers();
  readonly #counts = { launches: 0, uploadedBytes: 0, downloadedBytes: 0 };
  #costThisTurn = 0;

  constructor(threads: number) {
    this.#threads = threads;
  }

  async upload(bytes: ArrayBuffer, type: TensorType): Promise<CpuBuffer> {
    if (bytes.byteLength !== storedBytesOf(type)) {
      throw new TenstileError(
        "INVALID_SHAPE",
        `${formatType(type)} takes ${storedBytesOf(type)} bytes, not ${bytes.byteLength}`,
      );
    }
    const buffer = this.#buffers.adopt(bytes, type);
    this.#counts.uploadedBytes += heldBytesOf(bytes);
    return buffer;
  }

  async download(buffer: CpuBuffer): Promise<ArrayBuffer> {
    await this.#makeRowMajor(buffer);
    const bytes = this.#buffers.bytesOf(buffer.contents);
    const copy = allocateHost(bytesOf(buffer.type));
    if (bytes.byteLength <= LARGEST_PLAIN_COPY && !isInPanels(buffer.type))
      new Uint8Array(copy).set(new Uint8Array(bytes));
    else await this.#execute(encodePlan(planOfCopy(buffer.type)), [bytes, copy]);
    this.#counts.downloadedBytes += copy.byteLength;
    return copy;
  }

  async take(buffer: CpuBuffer): Promise<ArrayBuffer> {
    if (isInPanels(buffer.type)) return this.download(buffer).finally(() => this.free(buffer));
    await this.#makeRowMajor(buffer);
    const bytes = this.#buffers.giveUp(buffer.contents);
    this.#counts.downloadedBytes += bytes.byteLength;
    return bytes;
  }

  free(buffer: CpuBuffer): void {
    this.#buffers.free(buffer.contents);
  }

  async prepare(plan: Plan): Promise<Executable<CpuBuffer>> {
    const prepared = { plan, encoded: encodePlan(plan), weights: weightsOf(plan) };
    return {
      run: (inputs) => this.#run(prepared, inputs),
      runInto: plan.outputs.some((slot) => isInPanels(plan.slots[slot]))
        ? undefined
        : (inputs, output) => this.#runInto(prepared, inputs, output),
    };
  }

  describe(kernel: Kernel): KernelDescription {
    let unusedSlot = Math.max(...[...writesOf(kernel), ...readsOf(kernel)].map(({ slot }) => slot)) + 1;
    const listing = lowerKernel(kernel, () => unusedSlot++).flatMap((stage) => stage.list());
    return { sources: [listing.join("\n")], tileFunctions: [], notes: [] };
  }

  stats(): Stats {
    return { ...this.#counts, compiles: 0, liveBytes: this.#buffers.liveBytes, cpuFallbacks: 0 };
  }

  async close(): Promise<void> {
    this.#buffers.close();
  }

  async #run(prepared: Prepared, inputs: readonly CpuBuffer[]): Promise<CpuBuffer[]> {
    const { plan, encoded } = prepared;
    const results: ArrayBuffer[] = [];
    try {
      for (const slot of encoded.fresh) results.push(allocateHost(storedBytesOf(plan.slots[slot])));
      await this.#launch(prepared, inputs, results);
    } catch (error) {
      results.forEach(releaseHost);
      throw error;
    }
    let next = 0;
    return plan.outputs.map((slot) =>
      slot < plan.inputs ? inputs[slot] : this.#buffers.adopt(results[next++], plan.slots[slot]),
    );
  }

  async #runInto(prepared: Prepared, inputs: readonly CpuBuffer[], output: Uint8Array): Promise<void> {
    await this.#launch(prepared, inputs, [output]);
    this.#counts.downloadedBytes += output.byteLength;
  }

  async #launch(
    { plan, encoded, weights }: Prepared,
    inputs: readonly CpuBuffer[],
    results: readonly HostBytes[],
  ): Promise<void> {
    // Other uses are noted last, since one buffer may be two of the inputs.
    for (const slot of weights) inputs[slot].packing.noteUse(true);
    for (let slot = 0; slot < inputs.length; slot++)
      if (!weights.has(slot)) inputs[slot].packing.noteUse(false);
    for (const input of inputs) if (input.packing.shouldChange) await this.#repack(input);
    for (const { slot, word } of encoded.packedFlags)
      encoded.words[word] = Number(weights.has(slot) && inputs[slot].packing.isPacked);

    await this.#execute(encoded, [
      ...inputs.map(({ contents }) => this.#buffers.bytesOf(contents)),
      ...results,
    ]);
    this.#counts.launches += plan.kernels.length;
  }

  async #makeRowMajor(buffer: CpuBuffer): Promise<void> {
    buffer.packing.noteUse(false);
    if (buffer.packing.shouldChange) await this.#repack(buffer);
  }

  async #repack({ type, contents, packing }: CpuBuffer): Promise<void> {
    await this.#execute(encodeRepacking(type, packing.isPacked), [this.#buffers.bytesOf(contents)]);
    packing.noteChange();
  }

  #execute({ words, cost }: EncodedPlan, bytes: readonly HostBytes[]): Promise<void> | undefined {
    this.#costThisTurn += cost + COST_OF_A_CALL;
    if (cost <= LARGEST_COST_AT_ONCE && this.#costThisTurn <= LARGEST_COST_IN_ONE_TURN) {
      runPlanAtOnce(words, bytes, this.#threads);
      return undefined;
    }
    this.#costThisTurn = 0;
    return runPlan(words, bytes, this.#threads);
  }
}

function planOfCopy(type: TensorType): Plan {
  const kernel = copyKernel(wholeBuffer(0, type), wholeBuffer(1, dequantized(type)));
  return { slots: [type, dequantized(type)], inputs: 1, kernels: [kernel], outputs: [1] };
}
