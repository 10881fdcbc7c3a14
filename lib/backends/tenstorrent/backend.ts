// The Tenstorrent backend: fused kernels become reader, compute and writer programs for a driver to run.
import type { Driver, ProgramId } from "../../drivers/driver.js";
import { bytesOf, type TensorType, unpacked } from "../../graph/shape.js";
import type { Target } from "../../graph/target.js";
import { releaseHost } from "../../native/memory.js";
import { copyKernel, wholeBuffer } from "../../schedule/build-kernel.js";
import type { Kernel, Plan } from "../../schedule/kernel.js";
import type { Backend, Executable, KernelDescription, MathMode, Stats } from "../backend.js";
import { type Built, CardExecutable } from "./executable.js";
import { FaultReport } from "./faults.js";
import { lower } from "./lower/index.js";
import { type CardBuffer, CardMemory } from "./memory.js";
import { modelTime } from "./model/time.js";
import { placeSlots } from "./placement.js";
import { type Context, type Lowered, withWholeSources } from "./program.js";
import { CARD_TARGET, NATIVE_CARD_TARGET } from "./target.js";

/** The backend takes the driver over, and closes it. */
export function createTenstorrentBackend(driver: Driver, { math }: { readonly math: MathMode }): Backend {
  return new TenstorrentBackend(driver, math);
}

class TenstorrentBackend implements Backend<CardBuffer> {
  readonly target: Target;
  readonly #driver: Driver;
  readonly #context: Context;
  readonly #memory: CardMemory;
  readonly #programs = new Map<string, ProgramId>();
  readonly #counts = { launches: 0, uploadedBytes: 0, downloadedBytes: 0 };
  #faults: FaultReport | undefined;

  constructor(driver: Driver, math: MathMode) {
    this.target = math === "native" ? NATIVE_CARD_TARGET : CARD_TARGET;
    this.#driver = driver;
    this.#context = { info: driver.info, math };
    this.#memory = new CardMemory(driver);
  }

  async upload(bytes: ArrayBuffer, type: TensorType): Promise<CardBuffer> {
    const buffer = await this.#memory.upload(bytes, type);
    releaseHost(bytes);
    this.#counts.uploadedBytes += bytesOf(type);
    return buffer;
  }

  async download(buffer: CardBuffer): Promise<ArrayBuffer> {
    if (buffer.type.isBfp8) return this.#downloadPacked(buffer);
    const bytes = await this.#memory.download(buffer);
    this.#counts.downloadedBytes += bytes.byteLength;
    return bytes;
  }

  async surrender(buffer: CardBuffer): Promise<ArrayBuffer> {
    const bytes = await this.download(buffer);
    this.free(buffer);
    return bytes;
  }

  free(buffer: CardBuffer): void {
    this.#memory.free(buffer);
  }

  async prepare(plan: Plan): Promise<Executable<CardBuffer>> {
    const placement = placeSlots(plan);
    this.#faults ??= await FaultReport.create(this.#driver);
    const kernels: Built[] = [];
    for (const kernel of plan.kernels) kernels.push(await this.#build(lower(kernel, this.#context)));
    const card = { driver: this.#driver, memory: this.#memory, faults: this.#faults, counts: this.#counts };
    return new CardExecutable(card, plan, placement, kernels);
  }

  describe(kernel: Kernel): KernelDescription {
    const { program, tileFunctions, notes, work } = lower(kernel, this.#context);
    const { reader, compute, writer } = withWholeSources(program);
    const sources = compute ? [reader, compute.source, writer] : [reader, writer];
    return { sources, tileFunctions, notes, model: modelTime(work(), this.#driver.info.chip) };
  }

  stats(): Stats {
    const { dramReadBytes, dramWrittenBytes } = this.#driver.counters();
    const traffic = dramReadBytes === undefined ? {} : { dramReadBytes, dramWrittenBytes };
    const { liveBytes } = this.#memory;
    return { ...this.#counts, compiles: this.#programs.size, liveBytes, cpuFallbacks: 0, ...traffic };
  }

  close(): Promise<void> {
    this.#memory.forgetAll();
    return this.#driver.close();
  }

  async #downloadPacked(buffer: CardBuffer): Promise<ArrayBuffer> {
    const slots = [buffer.type, unpacked(buffer.type)];
    const kernels = [copyKernel(wholeBuffer(0, slots[0]), wholeBuffer(1, slots[1]))];
    const [copy] = await (await this.prepare({ slots, inputs: 1, kernels, outputs: [1] })).run([buffer]);
    try {
      return await this.download(copy);
    } finally {
      this.free(copy);
    }
  }

  /** A program is built for one number of arguments, which its number of views decides. */
  async #build({ program, reader, writer, compute }: Lowered): Promise<Built> {
    const key = JSON.stringify([program, reader.slots.length, writer.slots.length, compute?.common.length]);
    const id = this.#programs.get(key) ?? (await this.#driver.build(withWholeSources(program)));
    this.#programs.set(key, id);
    return { program: id, reader, writer, compute };
  }
}
