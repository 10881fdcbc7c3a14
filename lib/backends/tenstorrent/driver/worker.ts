// The driver contract, carried out by a worker process.

import { TenstileError } from "../../../support/errors.js";
import { serially } from "../../../support/serial.js";
import { Connection, type Request, type WorkerCommand } from "./connection.js";
import type {
  BufferId,
  ChipInfo,
  Driver,
  DriverOptions,
  Launch,
  Memory,
  Peek,
  PlanId,
  Program,
  ProgramId,
  WorkerPlan,
} from "./driver.js";
import { Ids } from "./ids.js";
import {
  type Description,
  encodeAllocate,
  encodeBuild,
  encodeCommand,
  encodeFill,
  encodeKeepPlan,
  encodeLaunch,
  encodeRequest,
  parseAnswer,
} from "./protocol.js";

const DEFAULT_TIMEOUT_MS = 600_000;
/** Opening and compiling take seconds on a healthy device, so a short `timeoutMs` does not apply to them. */
const LEAST_SETUP_TIMEOUT_MS = 180_000;

function setupTimeout(timeoutMs: number): number {
  return Math.max(timeoutMs, LEAST_SETUP_TIMEOUT_MS);
}

export class WorkerDriver implements Driver {
  readonly info: ChipInfo;
  readonly processId: number;
  readonly connection: Connection;
  readonly #chip: number;
  readonly #timeoutMs: number;
  readonly #calls = serially();
  /** What each plan was last run with. */
  readonly #operands = new Map<PlanId, readonly BufferId[]>();
  readonly #ids = new Ids();
  /** Its own, and its temporaries'. */
  readonly #idsOfPlans = new Map<PlanId, readonly number[]>();
  #queue: Uint8Array[] = [];
  #queueLaunches = false;
  #counters: Readonly<Record<string, number>> = {};
  #closed?: Promise<void>;

  constructor(connection: Connection, chip: number, { info, processId }: Description, timeoutMs: number) {
    this.info = info;
    this.processId = processId;
    this.connection = connection;
    this.#chip = chip;
    this.#timeoutMs = timeoutMs;
  }

  allocate(pageBytes: number, pages: number, memory?: Memory): BufferId {
    const buffer = this.#ids.take();
    this.#queue.push(encodeAllocate(buffer, { pageBytes, pages, memory }));
    return buffer;
  }

  free(buffer: BufferId): void {
    this.#ids.giveBack(buffer);
    this.#queue.push(encodeCommand("free", buffer));
  }

  launch(program: ProgramId, launch: Launch): void {
    this.#queue.push(encodeLaunch(program, launch));
    this.#queueLaunches = true;
  }

  keepPlan(plan: WorkerPlan): PlanId {
    const id = this.#ids.take();
    const own = [id];
    this.#queue.push(encodeKeepPlan(id, plan, () => own[own.push(this.#ids.take()) - 1]));
    this.#idsOfPlans.set(id, own);
    return id;
  }

  runPlan(plan: PlanId, operands: readonly BufferId[]): void {
    const last = this.#operands.get(plan) ?? [];
    const changes: number[] = [];
    for (let place = 0; place < operands.length; place++)
      if (operands[place] !== last[place]) changes.push(place, operands[place]);
    this.#queue.push(encodeCommand("runPlan", plan, changes));
    this.#queueLaunches = true;
    this.#operands.set(plan, operands.slice());
  }

  dropPlan(plan: PlanId): void {
    this.#operands.delete(plan);
    for (const id of this.#idsOfPlans.get(plan) ?? []) this.#ids.giveBack(id);
    this.#idsOfPlans.delete(plan);
    this.#queue.push(encodeCommand("dropPlan", plan));
  }

  fill(buffer: BufferId, words: Uint32Array): void {
    this.#queue.push(encodeFill(buffer, words));
  }

  async peek(parts: readonly Peek[]): Promise<Uint8Array> {
    const download = new Uint8Array(parts.reduce((sum, { bytes }) => sum + bytes, 0));
    const commands = parts.map(({ buffer, bytes }) => encodeCommand("peek", buffer, bytes));
    await this.#sendAfterQueue(Buffer.concat(commands), { download });
    return download;
  }

  async write(buffer: BufferId, bytes: Uint8Array): Promise<void> {
    await this.#sendAfterQueue(encodeCommand("write", buffer), { upload: bytes });
  }

  async read(buffer: BufferId, into: Uint8Array): Promise<void> {
    await this.#sendAfterQueue(encodeCommand("read", buffer), { download: into });
  }

  wait(): Promise<void> {
    return this.#sendAfterQueue(encodeCommand("wait"));
  }

  async build(program: Program): Promise<ProgramId> {
    const id = this.#ids.take();
    await this.#sendAfterQueue(encodeBuild(id, program), { timeoutMs: setupTimeout(this.#timeoutMs) });
    return id;
  }

  counters(): Readonly<Record<string, number>> {
    return this.#counters;
  }

  /** Lets the calls that were already made finish first. */
  close(): Promise<void> {
    this.#closed ??= this.#calls(() => this.connection.release(this.#chip));
    return this.#closed;
  }

  /**
   * The queue is a request of its own before a build, so that a hung chip does not get the compiler's longer timeout.
   * So is one with launches, so that the board's other chip can start its own before this one blocks the worker.
   */
  async #sendAfterQueue(command: Uint8Array, options: Partial<Request> = {}): Promise<void> {
    if (this.#closed) throw new TenstileError("DEVICE_CLOSED", "The device is closed");
    const queue = this.#queue;
    const goesAhead = this.#queueLaunches || options.timeoutMs !== undefined;
    this.#queue = [];
    this.#queueLaunches = false;
    await this.#calls(async () => {
      if (goesAhead) await this.#send(queue.splice(0));
      await this.#send([...queue, command], options);
    });
  }

  async #send(commands: readonly Uint8Array[], options?: Partial<Request>): Promise<void> {
    const request = { message: encodeRequest(this.#chip, commands), timeoutMs: this.#timeoutMs, ...options };
    const { error, counters } = parseAnswer(await this.connection.send(request));
    this.#counters = counters;
    if (error) throw error;
  }
}

/** A driver for one of a worker's chips. Resolves when the worker has opened its device. */
export async function attachDriver(
  connection: Connection,
  chip: number,
  options: DriverOptions,
): Promise<WorkerDriver> {
  const { timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  connection.claim(chip);
  try {
    const message = encodeRequest(chip, [encodeCommand("attach")]);
    const { error, description } = parseAnswer(
      await connection.send({ message, timeoutMs: setupTimeout(timeoutMs) }),
    );
    if (!description) throw error ?? new TenstileError("INTERNAL", "The worker did not describe its device");
    return new WorkerDriver(connection, chip, description, timeoutMs);
  } catch (error) {
    await connection.release(chip);
    throw error;
  }
}

/** Starts a worker that has one chip. */
export async function openWorkerDriver(options: WorkerCommand & DriverOptions): Promise<WorkerDriver> {
  return attachDriver(new Connection(options), 0, options);
}
