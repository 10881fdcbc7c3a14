import { availableParallelism } from "node:os";
import { markAsUntransferable } from "node:worker_threads";
import { TenstileError } from "../../errors.js";
import { bytesOf, formatType, type TensorType } from "../../graph/shape.js";
import { instructionSets } from "../../native/instruction-sets.js";
import { allocateHost, releaseHost } from "../../native/memory.js";
import { type HostBytes, runPlan, runPlanAtOnce } from "../../native/plan.js";
import { copyKernel, wholeBuffer } from "../../schedule/build-kernel.js";
import type { Plan } from "../../schedule/kernel.js";
import type { Backend, Executable, Stats } from "../backend.js";
import { Buffers, type CpuBuffer } from "./buffers.js";
import { describeKernel } from "./describe.js";
import { type EncodedPlan, encodePlan } from "./encode.js";
import { CPU_TARGET } from "./target.js";

export interface CpuOptions {
  /** By default, one for each core that the process may use. */
  readonly threads?: number;
}

/** Some 30 microseconds, which is what handing a plan to another thread and back would take. */
const LARGEST_COST_AT_ONCE = 300_000;
/** Some 2 milliseconds. After that much in small plans, one is handed over, so that the event loop turns. */
const LARGEST_COST_IN_ONE_TURN = 20_000_000;
const COST_OF_A_CALL = 50_000;

export function createCpuBackend({ threads = availableParallelism() }: CpuOptions = {}): Backend<CpuBuffer> {
  // A missing addon, or a wrong TENSTILE_ISA, should fail now and not at the first evaluation.
  instructionSets();
  return new CpuBackend(threads);
}

class CpuBackend implements Backend<CpuBuffer> {
  readonly target = CPU_TARGET;
  readonly describe = describeKernel;
  readonly #threads: number;
  readonly #buffers = new Buffers();
  readonly #counts = { launches: 0, uploadedBytes: 0, downloadedBytes: 0 };
  #costThisTurn = 0;

  constructor(threads: number) {
    this.#threads = threads;
  }

  async upload(bytes: ArrayBuffer, type: TensorType): Promise<CpuBuffer> {
    if (bytes.byteLength !== bytesOf(type)) {
      throw new TenstileError(
        "INVALID_SHAPE",
        `${formatType(type)} takes ${bytesOf(type)} bytes, not ${bytes.byteLength}`,
      );
    }
    const buffer = this.#buffers.adopt(bytes, type);
    this.#counts.uploadedBytes += bytes.byteLength;
    return buffer;
  }

  async download(buffer: CpuBuffer): Promise<ArrayBuffer> {
    const bytes = this.#buffers.bytesOf(buffer.contents);
    const copy = allocateHost(bytes.byteLength);
    if (bytes.byteLength <= LARGEST_COST_AT_ONCE) new Uint8Array(copy).set(new Uint8Array(bytes));
    else await this.#execute(encodePlan(planOfCopy(buffer.type)), [bytes, copy]);
    this.#counts.downloadedBytes += copy.byteLength;
    return copy;
  }

  async surrender(buffer: CpuBuffer): Promise<ArrayBuffer> {
    const bytes = this.#buffers.giveUp(buffer.contents);
    this.#counts.downloadedBytes += bytes.byteLength;
    return bytes;
  }

  free(buffer: CpuBuffer): void {
    this.#buffers.free(buffer.contents);
  }

  async prepare(plan: Plan): Promise<Executable<CpuBuffer>> {
    const encoded = encodePlan(plan);
    return {
      run: (inputs) => this.#run(plan, encoded, inputs),
      runInto: (inputs, output) => this.#runInto(plan, encoded, inputs, output),
    };
  }

  stats(): Stats {
    return { ...this.#counts, compiles: 0, liveBytes: this.#buffers.liveBytes, cpuFallbacks: 0 };
  }

  async close(): Promise<void> {
    this.#buffers.close();
  }

  async #run(plan: Plan, encoded: EncodedPlan, inputs: readonly CpuBuffer[]): Promise<CpuBuffer[]> {
    const bytes = inputs.map((input) => this.#buffers.bytesOf(input.contents));
    try {
      for (const slot of encoded.fresh) bytes.push(allocateHost(bytesOf(plan.slots[slot])));
      await this.#execute(encoded, bytes);
    } catch (error) {
      bytes.slice(inputs.length).forEach(releaseHost);
      throw error;
    }
    this.#counts.launches += plan.kernels.length;
    let next = inputs.length;
    return plan.outputs.map((slot) =>
      slot < plan.inputs ? inputs[slot] : this.#buffers.adopt(bytes[next++], plan.slots[slot]),
    );
  }

  async #runInto(
    plan: Plan,
    encoded: EncodedPlan,
    inputs: readonly CpuBuffer[],
    output: Uint8Array,
  ): Promise<void> {
    const bytes = inputs.map((input) => this.#buffers.bytesOf(input.contents));
    if (canShrink(output.buffer)) {
      const [result] = await this.#run(plan, encoded, inputs);
      output.set(new Uint8Array(this.#buffers.giveUp(result.contents)));
    } else {
      await this.#execute(encoded, [...bytes, output]);
      this.#counts.launches += plan.kernels.length;
    }
    this.#counts.downloadedBytes += output.byteLength;
  }

  #execute({ words, cost }: EncodedPlan, bytes: readonly HostBytes[]): Promise<void> | undefined {
    this.#costThisTurn += cost + COST_OF_A_CALL;
    if (cost <= LARGEST_COST_AT_ONCE && this.#costThisTurn <= LARGEST_COST_IN_ONE_TURN) {
      runPlanAtOnce(words, bytes);
      return undefined;
    }
    this.#costThisTurn = 0;
    // The caller's own array would be freed under the job if it were sent to another thread meanwhile.
    for (const array of bytes) if (array instanceof Uint8Array) markAsUntransferable(array.buffer);
    return runPlan(words, bytes, this.#threads);
  }
}

/** Such a buffer could lose its pages under a job. */
function canShrink(buffer: ArrayBufferLike): boolean {
  return "resizable" in buffer && buffer.resizable === true;
}

function planOfCopy(type: TensorType): Plan {
  const kernel = copyKernel(wholeBuffer(0, type), wholeBuffer(1, type));
  return { slots: [type, type], inputs: 1, kernels: [kernel], outputs: [1] };
}
