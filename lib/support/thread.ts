// Calls into a worker thread, which can report as they go and be cancelled.
import { type MessagePort, parentPort, Worker, type WorkerOptions } from "node:worker_threads";
import { type ErrorCode, messageOf, TenstileError } from "./errors.js";

export interface Call<Report = never> {
  readonly signal?: AbortSignal;
  readonly report?: (report: Report) => void;
}

type Methods = Record<string, (input: never, call: never) => unknown>;
type ReportOf<Method> = Method extends (input: never, call: Call<infer Report>) => unknown ? Report : never;

type Question = { id: number; method: string; input: unknown } | { id: number; cancel: true };
type Answer = { id: number } & (
  | { report: unknown }
  | { result: unknown }
  | { error: { code: ErrorCode; message: string } }
);

interface Pending {
  readonly call: Call<never>;
  resolve(result: never): void;
  reject(error: unknown): void;
}

/** The thread starts with the first call, and again with the next one if it has died. When idle it lets the process end. */
export class Thread<Served extends Methods> {
  /** How often it has ended, and so lost its state. */
  exits = 0;
  readonly #pending = new Map<number, Pending>();
  #worker?: Worker;
  #calls = 0;
  #isClosing = false;

  constructor(
    private readonly entry: URL,
    private readonly options?: WorkerOptions,
  ) {}

  /** A cancelled call settles once the thread has really stopped working on it. */
  call<Method extends keyof Served & string>(
    method: Method,
    input: Parameters<Served[Method]>[0],
    call: Call<ReportOf<Served[Method]>> = {},
  ): Promise<Awaited<ReturnType<Served[Method]>>> {
    const id = this.#calls++;
    const cancel = (): void => this.#worker?.postMessage({ id, cancel: true } satisfies Question);
    return new Promise<never>((resolve, reject) => {
      call.signal?.throwIfAborted();
      const worker = this.start();
      worker.postMessage({ id, method, input } satisfies Question);
      worker.ref();
      this.#pending.set(id, { call, resolve, reject });
      call.signal?.addEventListener("abort", cancel);
    }).finally(() => {
      this.#pending.delete(id);
      if (this.#pending.size === 0 && !this.#isClosing) this.#worker?.unref();
      call.signal?.removeEventListener("abort", cancel);
    });
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    await this.#worker?.terminate();
  }

  /** Ahead of a call that is to come. */
  start(): Worker {
    this.#worker ??= this.#spawn();
    return this.#worker;
  }

  #spawn(): Worker {
    let reason = "it was stopped";
    const worker = new Worker(this.entry, this.options)
      .on("message", (answer: Answer) => this.#receive(answer))
      .on("error", (error) => {
        reason = messageOf(error);
      })
      .on("exit", () => {
        this.#worker = undefined;
        this.exits++;
        const error = new TenstileError("DEVICE_LOST", `A worker thread ended: ${reason}`);
        for (const { reject } of this.#pending.values()) reject(error);
      });
    worker.unref();
    return worker;
  }

  #receive(answer: Answer): void {
    const { call, resolve, reject } = this.#pending.get(answer.id) as Pending;
    if ("report" in answer) call.report?.(answer.report as never);
    else if ("result" in answer) resolve(answer.result as never);
    else if (call.signal?.aborted && !answer.error.code.startsWith("DEVICE_")) reject(call.signal.reason);
    else reject(new TenstileError(answer.error.code, answer.error.message));
  }
}

/** The other end, for a thread's entry file. */
export function answerCalls(methods: Methods): void {
  const port = parentPort as MessagePort;
  const running = new Map<number, AbortController>();
  const send = (answer: Answer): void => port.postMessage(answer);

  port.on("message", async (question: Question) => {
    const { id } = question;
    if ("cancel" in question) return running.get(id)?.abort();
    const controller = new AbortController();
    const call: Call<unknown> = { signal: controller.signal, report: (report) => send({ id, report }) };
    running.set(id, controller);
    try {
      send({ id, result: await methods[question.method](question.input as never, call as never) });
    } catch (error) {
      const code = error instanceof TenstileError ? error.code : "INTERNAL";
      send({ id, error: { code, message: messageOf(error) } });
    } finally {
      running.delete(id);
    }
  });
}
