// The driver contract, carried out by a worker process.

import { TenstileError } from "../errors.js";
import { Connection, type Request, type WorkerCommand } from "./connection.js";
import type { BufferId, ChipInfo, Driver, DriverOptions, Launch, Program, ProgramId } from "./driver.js";
import { type Description, encodeBuild, encodeCommand, encodeLaunch, parseAnswer } from "./protocol.js";

const DEFAULT_TIMEOUT_MS = 600_000;
/** Opening and compiling take seconds on a healthy device, so a short `timeoutMs` does not apply to them. */
const LEAST_SETUP_TIMEOUT_MS = 180_000;

export class WorkerDriver implements Driver {
  readonly info: ChipInfo;
  readonly processId: number;
  readonly #connection: Connection;
  readonly #timeoutMs: number;
  #queue: Uint8Array[] = [];
  #lastTurn: Promise<unknown> = Promise.resolve();
  #lastId = 0;
  #counters: Readonly<Record<string, number>> = {};

  constructor(connection: Connection, { info, processId }: Description, timeoutMs: number) {
    this.info = info;
    this.processId = processId;
    this.#connection = connection;
    this.#timeoutMs = timeoutMs;
  }

  allocate(pageBytes: number, pages: number): BufferId {
    const buffer = this.#newId();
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
    await this.#send({ ...this.#takeQueue(encodeCommand("write", buffer)), upload: bytes });
  }

  async read(buffer: BufferId, into: Uint8Array): Promise<void> {
    await this.#send({ ...this.#takeQueue(encodeCommand("read", buffer)), download: into });
  }

  async wait(): Promise<void> {
    await this.#send(this.#takeQueue(encodeCommand("wait")));
  }

  async build(program: Program): Promise<ProgramId> {
    const id = this.#newId();
    const message = encodeBuild(id, program);
    // The queue goes first, by itself, so that a hung launch does not get the compiler's longer timeout.
    await this.#send(this.#takeQueue(), { message, timeoutMs: setupTimeout(this.#timeoutMs) });
    return id;
  }

  counters(): Readonly<Record<string, number>> {
    return this.#counters;
  }

  /** Lets the calls that were already made finish first. */
  close(): Promise<void> {
    return this.#inTurn(() => this.#connection.close());
  }

  #newId(): number {
    this.#lastId = (this.#lastId + 1) >>> 0;
    return this.#lastId;
  }

  #takeQueue(...last: Uint8Array[]): Request {
    const message = Buffer.concat([...this.#queue, ...last]);
    this.#queue = [];
    return { message, timeoutMs: this.#timeoutMs };
  }

  #send(...requests: Request[]): Promise<void> {
    return this.#inTurn(async () => {
      for (const request of requests) {
        const { error, counters } = parseAnswer(await this.#connection.send(request));
        this.#counters = counters;
        if (error) throw error;
      }
    });
  }

  #inTurn(task: () => Promise<void>): Promise<void> {
    const turn = this.#lastTurn.then(task);
    this.#lastTurn = turn.catch(() => {});
    return turn;
  }
}

function setupTimeout(timeoutMs: number): number {
  return Math.max(timeoutMs, LEAST_SETUP_TIMEOUT_MS);
}

/** Starts a worker, and resolves when it has opened its device. */
export async function openWorkerDriver(options: WorkerCommand & DriverOptions): Promise<WorkerDriver> {
  const { timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const connection = new Connection(options);
  try {
    const request = { message: encodeCommand("describe"), timeoutMs: setupTimeout(timeoutMs) };
    const { error, description } = parseAnswer(await connection.send(request));
    if (!description) throw error ?? new TenstileError("INTERNAL", "The worker did not describe its device");
    return new WorkerDriver(connection, description, timeoutMs);
  } catch (error) {
    await connection.close();
    throw error;
  }
}
