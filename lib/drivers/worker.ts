// The driver contract, carried out by a worker process.

import { TenstileError } from "../errors.js";
import { Turns } from "../turns.js";
import { Connection, type Request, type WorkerCommand } from "./connection.js";
import type { BufferId, ChipInfo, Driver, DriverOptions, Launch, Program, ProgramId } from "./driver.js";
import {
  type Description,
  encodeBuild,
  encodeCommand,
  encodeLaunch,
  encodeRequest,
  parseAnswer,
} from "./protocol.js";

const DEFAULT_TIMEOUT_MS = 600_000;
/** Opening and compiling take seconds on a healthy device, so a short `timeoutMs` does not apply to them. */
const LEAST_SETUP_TIMEOUT_MS = 180_000;

/** A chip can be opened again on a worker that lives on, so ids are never reused by a later driver. */
let lastId = 0;

function newId(): number {
  lastId = (lastId + 1) >>> 0;
  return lastId;
}

function setupTimeout(timeoutMs: number): number {
  return Math.max(timeoutMs, LEAST_SETUP_TIMEOUT_MS);
}

export class WorkerDriver implements Driver {
  readonly info: ChipInfo;
  readonly processId: number;
  readonly connection: Connection;
  readonly #chip: number;
  readonly #timeoutMs: number;
  readonly #calls = new Turns();
  #queue: Uint8Array[] = [];
  #counters: Readonly<Record<string, number>> = {};
  #closed?: Promise<void>;

  constructor(connection: Connection, chip: number, { info, processId }: Description, timeoutMs: number) {
    this.info = info;
    this.processId = processId;
    this.connection = connection;
    this.#chip = chip;
    this.#timeoutMs = timeoutMs;
  }

  allocate(pageBytes: number, pages: number): BufferId {
    const buffer = newId();
    this.#queue.push(encodeCommand("allocate", buffer, pageBytes, pages));
    return buffer;
  }

  free(buffer: BufferId): void {
    this.#queue.push(encodeCommand("free", buffer));
  }

  launch(program: ProgramId, launch: Launch): void {
    this.#queue.push(encodeLaunch(program, launch));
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
    const id = newId();
    await this.#sendAfterQueue(encodeBuild(id, program), { timeoutMs: setupTimeout(this.#timeoutMs) });
    return id;
  }

  counters(): Readonly<Record<string, number>> {
    return this.#counters;
  }

  /** Lets the calls that were already made finish first. */
  close(): Promise<void> {
    this.#closed ??= this.#calls.take(() => this.connection.release(this.#chip));
    return this.#closed;
  }

  /**
   * The queue is a request of its own. So a hung launch does not get the compiler's longer timeout, and the
   * board's other chip can start its launches before this one blocks the worker by waiting.
   */
  async #sendAfterQueue(command: Uint8Array, options: Partial<Request> = {}): Promise<void> {
    if (this.#closed) throw new TenstileError("DEVICE_CLOSED", "The device is closed");
    const queue = this.#queue;
    this.#queue = [];
    await this.#calls.take(async () => {
      if (queue.length > 0 || options.timeoutMs) await this.#send(queue);
      await this.#send([command], options);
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
