// Puts the server together: a thread for HTTP, one for tokenizing, and one for each board.
import type { AddressInfo } from "node:net";
import type { FastifyInstance } from "fastify";
import type { LoadOptions } from "../models/index.js";
import { expected, isDeviceFault, messageOf, TenstileError } from "../support/errors.js";
import { Thread } from "../support/thread.js";
import { type AppOptions, createApp } from "./app.js";
import { groupedByBoard, replicasOf } from "./devices.js";
import { Dispatcher, type ServedModel } from "./dispatcher.js";
import type { Limits } from "./limits.js";
import { Replica, type ReplicaOptions } from "./replica.js";
import type { BoardMethods, ReplicaSettings } from "./threads/board.js";
import type { TokenizerMethods } from "./threads/tokenizer.js";

export interface ServerOptions extends Limits, AppOptions, Omit<ReplicaSettings, "folders"> {
  readonly models: readonly string[];
  /** Each has one for every model, or none. */
  readonly servedNames?: readonly string[];
  readonly revisions?: readonly string[];
  /** How many of the devices make one replica. */
  readonly split?: number;
  readonly port: number;
  readonly truncate: boolean;
  readonly onProgress?: LoadOptions["onProgress"];
}

export interface Server {
  readonly url: string;
  readonly dispatcher: Dispatcher;
  /** Gives the requests in flight some time to finish, then frees the devices. */
  close(): Promise<void>;
}

const LOADING_LINE_MS = 3000;

/** Resolves once the models are loaded and the port is open. */
export async function startServer(options: ServerOptions): Promise<Server> {
  const { dtype, precision, cacheBytes, timeoutMs, log } = options;
  const placements = replicasOf(options.devices, options.split);
  const threads: Thread<BoardMethods>[] = [];
  const newThread = (): Thread<BoardMethods> => {
    const thread = new Thread<BoardMethods>(new URL("./threads/board.js", import.meta.url));
    threads.push(thread);
    return thread;
  };
  const tokenizer = new Thread<TokenizerMethods>(new URL("./threads/tokenizer.js", import.meta.url));
  const replicas: Replica[] = [];
  let app: FastifyInstance | undefined;
  const close = async (): Promise<void> => {
    await app?.close();
    await Promise.allSettled(replicas.map((replica) => replica.close()));
    await Promise.all([tokenizer, ...threads].map((thread) => thread.close()));
  };

  try {
    const models = await openModels(tokenizer, placements, options);
    const placed: ReplicaOptions["models"] = models.map(({ folder, kind }) => ({
      folder,
      workload: kind === "generator" ? "generation" : "batch",
    }));
    const hasBothWorkloads = new Set(placed.map(({ workload }) => workload)).size > 1;
    for (const group of groupedByBoard(placements)) {
      const batch = newThread();
      // A thread's device does one thing at a time, and on a CPU one step of a long prompt takes a second.
      const generation = hasBothWorkloads && group[0][0] === "cpu" ? newThread() : batch;
      for (const devices of group)
        replicas.push(
          new Replica(
            replicas.length,
            { models: placed, dtype, precision, cacheBytes, timeoutMs, threads: options.threads, devices },
            { batch, generation },
          ),
        );
    }
    for (const replica of replicas) logLoading(replica, models, log);
    await startReplicas(replicas, log);
    const dispatcher = new Dispatcher(models, replicas, options, tokenizer);
    app = createApp(dispatcher, options);
    return { url: await listen(app, options), dispatcher, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function openModels(
  tokenizer: Thread<TokenizerMethods>,
  replicas: readonly string[][],
  { models: ids, servedNames, revisions, dtype, onProgress }: ServerOptions,
): Promise<ServedModel[]> {
  for (const [flag, values = ids] of [
    ["--served-name", servedNames],
    ["--revision", revisions],
  ] as const)
    if (values.length !== ids.length)
      throw expected(flag, `one for each --model, which is ${ids.length}`, values.length);
  const models: ServedModel[] = [];
  const sources = new Map<string, string>();
  for (const [place, source] of ids.entries()) {
    const [id, revision] = [servedNames?.[place] ?? source, revisions?.[place]];
    const whole = JSON.stringify([source, revision]);
    if (sources.get(id) === whole) continue;
    if (sources.has(id) || id === "") throw expected("--served-name", "a name of its own for each model", id);
    sources.set(id, whole);
    const facts = await tokenizer.call(
      "open",
      { id: source, revision, replicas, dtype },
      { report: onProgress },
    );
    models.push({
      id,
      names: servedNames?.includes(source) ? [id] : [id, source],
      index: models.length,
      ...facts,
    });
  }
  return models;
}

/** A large model takes minutes, and a log has no place for a bar. */
function logLoading(replica: Replica, models: readonly ServedModel[], log: ServerOptions["log"]): void {
  let last = performance.now();
  replica.on("progress", ({ model, share }) => {
    if (performance.now() - last < LOADING_LINE_MS) return;
    last = performance.now();
    log(
      `Replica ${replica.index} on ${replica.device}: loading ${models[model].id}, ${Math.floor(100 * share)}%`,
    );
  });
}

/** A broken board does not keep the others from serving. Any other failure is a mistake to put right first. */
async function startReplicas(replicas: readonly Replica[], log: ServerOptions["log"]): Promise<void> {
  const outcomes = await Promise.allSettled(replicas.map((replica) => replica.start()));
  const errors = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason] : []));
  const fatal = errors.length === replicas.length ? errors[0] : errors.find((error) => !isDeviceFault(error));
  if (fatal) throw fatal;

  for (const replica of replicas) {
    const report = (): void => {
      const { index, device, state, error } = replica;
      log(`Replica ${index} on ${device}: ${state}${error ? `. ${error}` : ""}`);
    };
    if (replica.state !== "ready") report();
    replica.on("change", report);
  }
}

async function listen(app: FastifyInstance, { host, port }: ServerOptions): Promise<string> {
  try {
    await app.listen({ host, port });
  } catch (cause) {
    const problem = `Cannot listen there (${messageOf(cause)}). Choose another --port or --host`;
    throw new TenstileError("IO_ERROR", problem, { cause });
  }
  return `http://${host.includes(":") ? `[${host}]` : host}:${(app.server.address() as AddressInfo).port}`;
}
