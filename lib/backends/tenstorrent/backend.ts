// The Tenstorrent backend: fused kernels become reader, compute and writer programs for a driver to run.

import { releaseHost } from "../../addon/memory.js";
import type { Kernel, Plan } from "../../compiler/kernel.js";
import { copyKernel, wholeBuffer } from "../../compiler/schedule/build-kernel.js";
import type { Target } from "../../compiler/target.js";
import { bytesOf, dequantized, type TensorType } from "../../ir/shape.js";
import type { Backend, Executable, KernelDescription, MathMode, PlanUse, Stats } from "../backend.js";
import type { BufferId, Driver, ProgramId } from "./driver/driver.js";
import { buildFailure } from "./lower/custom/errors.js";
import { lower } from "./lower/index.js";
import { type Context, type Lowered, withWholeSources } from "./lower/program.js";
import { modelTime } from "./roofline/time.js";
import { type Card, CardExecutable } from "./runtime/executable.js";
import { FaultReport } from "./runtime/faults.js";
import { KeptPlans } from "./runtime/kept-plans.js";
import { lowerPlan, type PlacedLaunch } from "./runtime/lowered-plan.js";
import { type CardBuffer, CardMemory } from "./runtime/memory.js";
import { elementsIn, isSmallInput } from "./runtime/small-tensors.js";
import type { Built } from "./runtime/worker-plan.js";
import { storageOf } from "./storage.js";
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
  readonly #readAhead = new Map<BufferId, Uint8Array>();
  readonly #described = new WeakMap<Plan, readonly PlacedLaunch[]>();
  #card: Card | undefined;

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

  stage(bytes: ArrayBuffer, type: TensorType): CardBuffer | undefined {
    if (!isSmallInput(type)) return undefined;
    this.#counts.uploadedBytes += bytes.byteLength;
    return { id: undefined, type, unsent: bytes };
  }

  async download(buffer: CardBuffer): Promise<ArrayBuffer> {
    if (buffer.type.format) return this.#downloadQuantized(buffer);
    const start = buffer.id !== undefined && this.#readAhead.get(buffer.id);
    const atHand = start ? elementsIn(start, buffer.type) : buffer.unsent?.slice(0);
    const bytes = atHand ?? (await this.#memory.download(buffer));
    this.#counts.downloadedBytes += bytes.byteLength;
    return bytes;
  }

  async take(buffer: CardBuffer): Promise<ArrayBuffer> {
    const bytes = await this.download(buffer);
    this.free(buffer);
    return bytes;
  }

  free(buffer: CardBuffer): void {
    this.#memory.free(buffer);
  }

  async prepare(plan: Plan, use: PlanUse = "once"): Promise<Executable<CardBuffer>> {
    // A tensor that is too large is refused as that, before a kernel is for walking it.
    for (const type of plan.slots) storageOf(type);
    const { launches, placement } = lowerPlan(plan, this.#context);
    this.#card ??= {
      driver: this.#driver,
      memory: this.#memory,
      plans: new KeptPlans(this.#driver),
      faults: await FaultReport.create(this.#driver),
      readAhead: this.#readAhead,
      counts: this.#counts,
    };
    const kernels: Built[] = [];
    for (const { lowered, workspace } of launches)
      kernels.push({ ...(await this.#build(lowered)), workspace });
    return new CardExecutable(this.#card, plan, use, placement, kernels);
  }

  describe(kernel: Kernel, plan?: Plan): KernelDescription {
    const launches = plan ? this.#launchesIn(plan, kernel) : lower(kernel, this.#context);
    const distinct = (each: (launch: Lowered) => string[]): string[] => [...new Set(launches.flatMap(each))];
    const works = launches.flatMap(({ work }) => work?.() ?? []);
    return {
      sources: distinct(({ program, custom }) => {
        const { reader, compute, writer } = custom ? program : withWholeSources(program);
        return compute ? [reader, compute.source, writer] : [reader, writer];
      }),
      tileFunctions: distinct(({ tileFunctions }) => tileFunctions),
      notes: [
        ...distinct(({ notes }) => notes),
        ...(launches.length > 1 ? [`it takes ${launches.length} launches`] : []),
      ],
      model: works.length > 0 ? modelTime(works, this.#driver.info.chip) : undefined,
    };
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

  #launchesIn(plan: Plan, kernel: Kernel): Lowered[] {
    const launches = this.#described.get(plan) ?? lowerPlan(plan, this.#context).launches;
    this.#described.set(plan, launches);
    return launches.filter((launch) => launch.kernel === kernel).map(({ lowered }) => lowered);
  }

  async #downloadQuantized(buffer: CardBuffer): Promise<ArrayBuffer> {
    const slots = [buffer.type, dequantized(buffer.type)];
    const kernels = [copyKernel(wholeBuffer(0, slots[0]), wholeBuffer(1, slots[1]))];
    const [copy] = await (await this.prepare({ slots, inputs: 1, kernels, outputs: [1] })).run([buffer]);
    try {
      return await this.download(copy);
    } finally {
      this.free(copy);
    }
  }

  /** A program is built for one number of arguments, which its number of views decides. */
  async #build(lowered: Lowered): Promise<Built> {
    const { program, reader, writer, compute, custom } = lowered;
    const perCore = [reader, writer, compute].map((args) => args?.perCore.length);
    const key = JSON.stringify([
      program,
      reader.slots.length,
      writer.slots.length,
      compute?.common.length,
      perCore,
    ]);
    const id = this.#programs.get(key) ?? (await this.#compile(lowered));
    this.#programs.set(key, id);
    return { program: id, reader, writer, compute, custom };
  }

  #compile({ program, custom }: Lowered): Promise<ProgramId> {
    if (!custom) return this.#driver.build(withWholeSources(program));
    return this.#driver
      .build(program)
      .catch((error) => Promise.reject(buildFailure(custom.name, program, error)));
  }
}
