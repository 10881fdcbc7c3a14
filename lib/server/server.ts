// Puts the server together: a thread for HTTP, one for tokenizing, and one for each board.
import type { AddressInfo } from "node:net";
import type { FastifyInstance } from "fastify";
import { messageOf, TenstileError } from "../errors.js";
import type { LoadOptions } from "../models/index.js";
import { Thread } from "../thread.js";
import { createApp } from "./app.js";
import { devicesByBoard } from "./devices.js";
import { Engine, type ServedModel } from "./engine.js";
import { isDeviceFault } from "./errors.js";
import type { Limits } from "./limits.js";
import { Replica } from "./replica.js";
import type { BoardMethods, ReplicaSettings } from "./threads/board.js";
import type { TokenizerMethods } from "./threads/tokenizer.js";

export interface ServerOptions extends Limits, Omit<ReplicaSettings, "device" | "folders"> {
  readonly models: readonly string[];
  readonly devices: readonly string[];
  readonly host: string;
  readonly port: number;
  readonly apiKey?: string;
  readonly truncate: boolean;
  readonly onProgress?: LoadOptions["onProgress"];
  log(line: string): void;
}

export interface Server {
  readonly url: string;
  readonly engine: Engine;
  /** Lets the requests in flight finish, then frees the devices. */
  close(): Promise<void>;
}

/** Resolves once the models are loaded and the port is open. */
export async function startServer(options: ServerOptions): Promise<Server> {
  const { dtype, timeoutMs, log } = options;
  const boards = devicesByBoard(options.devices).map((devices) => ({
    devices,
    thread: new Thread<BoardMethods>(new URL("./threads/board.js", import.meta.url)),
  }));
  const tokenizer = new Thread<TokenizerMethods>(new URL("./threads/tokenizer.js", import.meta.url));
  const replicas: Replica[] = [];
  let app: FastifyInstance | undefined;
  const close = async (): Promise<void> => {
    await app?.close();
    await Promise.allSettled(replicas.map((replica) => replica.close()));
    await Promise.all([tokenizer, ...boards.map(({ thread }) => thread)].map((thread) => thread.close()));
  };

  try {
    const models = await openModels(tokenizer, options);
    const settings = { folders: models.map(({ folder }) => folder), dtype, timeoutMs };
    for (const { devices, thread } of boards)
      for (const device of devices)
        replicas.push(new Replica(replicas.length, { ...settings, device }, thread));
    await startReplicas(replicas, log);
    const engine = new Engine(models, replicas, options, tokenizer);
    app = createApp(engine, options.apiKey, log);
    return { url: await listen(app, options), engine, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function openModels(
  tokenizer: Thread<TokenizerMethods>,
  { models: ids, onProgress }: ServerOptions,
): Promise<ServedModel[]> {
  const models: ServedModel[] = [];
  for (const id of new Set(ids))
    models.push({
      id,
      index: models.length,
      ...(await tokenizer.call("open", { id }, { report: onProgress })),
    });
  return models;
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
