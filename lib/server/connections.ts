// The requests that are open, and the ways in which they end when a client stalls or the server stops.
import type { Socket } from "node:net";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { RequestError } from "./errors.js";

/** A request, from its headers until its answer has left the process or its connection has closed. */
export interface Lifetime {
  /** Aborted when the client goes away, or the server can wait no longer. */
  readonly signal: AbortSignal;
  readonly ended: Promise<void>;
  /** Set by a route that has run a model. */
  tokens?: Outcome["tokens"];
}

/** How a request ended. It holds none of the client's text. */
export interface Outcome {
  readonly method: string;
  readonly route: string;
  readonly status: number;
  readonly seconds: number;
  readonly tokens?: { readonly prompt: number; readonly cached?: number; readonly completion?: number };
}

declare module "fastify" {
  interface FastifyRequest {
    lifetime: Lifetime;
  }
}

export interface Patience {
  /** For a client that has an answer waiting to read some of it. It is cut off after one to two times this. */
  readonly unreadMs: number;
  /** For the requests in flight, once the server stops. */
  readonly drainMs: number;
  /** For those that were then stopped to be told so. */
  readonly farewellMs: number;
}

export const PATIENCE: Patience = { unreadMs: 30_000, drainMs: 20_000, farewellMs: 2000 };

/** Node takes every request in a chunk of input at once, and one chunk may hold thousands. */
const MOST_PIPELINED = 32;
/** nginx's status for a client that went away. */
const CLIENT_CLOSED = 499;

interface OpenRequest {
  readonly controller: AbortController;
  end(): void;
}

interface Connection {
  readonly requests: Set<OpenRequest>;
  /** The bytes that had been sent at the last look, if more were waiting. */
  stuckAt?: number;
}

const SHUTTING_DOWN = new RequestError("unavailable", "The server is shutting down");
const GONE = new RequestError("unavailable", "The connection has closed");

/** Gives each request its `lifetime`, reports it when that ends, and bounds how long closing the app takes. */
export function watchConnections(
  app: FastifyInstance,
  patience: Patience,
  report: (outcome: Outcome) => void,
): void {
  new Connections(app, report).watch(patience);
}

class Connections {
  readonly #connections = new Map<Socket, Connection>();
  #openRequests = 0;
  #isClosing = false;

  constructor(
    private readonly app: FastifyInstance,
    private readonly report: (outcome: Outcome) => void,
  ) {}

  watch(patience: Patience): void {
    const { app } = this;
    const timers = [setInterval(() => this.#cutUnread(), patience.unreadMs).unref()];
    app.decorateRequest("lifetime");
    app.addHook("onRequest", (request, reply, next) => {
      request.lifetime = this.#begin(request, reply);
      if (this.#isClosing) reply.header("connection", "close");
      if (!request.socket.destroyed) next(this.#isClosing ? SHUTTING_DOWN : undefined);
    });
    app.addHook("preClose", async () => {
      this.#isClosing = true;
      // As the port closes, Node would also cut the answers that are written but not yet read.
      app.server.closeIdleConnections = () => {};
      setImmediate(() => this.#cutIfDrained());
      timers.push(setTimeout(() => this.#stopWork(), patience.drainMs).unref());
      timers.push(setTimeout(() => this.#cutAll(), patience.drainMs + patience.farewellMs).unref());
    });
    app.addHook("onClose", async () => {
      // With several addresses, Fastify waits only for the connections to the first.
      await Promise.all(
        [...this.#connections.keys()].map((socket) => new Promise((closed) => socket.once("close", closed))),
      );
      timers.forEach(clearTimeout);
    });
  }

  #begin(given: FastifyRequest, { raw }: FastifyReply): Lifetime {
    const { socket, method, routeOptions } = given;
    const start = performance.now();
    const controller = new AbortController();
    const { requests } = this.#connectionOf(socket);
    if (requests.size >= MOST_PIPELINED) socket.destroy();
    const ended = new Promise<void>((resolve) => {
      const request = {
        controller,
        end: (): void => {
          if (!requests.delete(request)) return;
          this.#openRequests--;
          const status = raw.writableFinished ? raw.statusCode : CLIENT_CLOSED;
          const seconds = Math.round(1000 * (performance.now() - start)) / 1e6;
          this.report({
            method,
            route: routeOptions.url ?? "unknown",
            status,
            seconds,
            tokens: given.lifetime?.tokens,
          });
          controller.abort(GONE);
          resolve();
          this.#cutIfDrained();
        },
      };
      requests.add(request);
      this.#openRequests++;
      if (socket.destroyed) request.end();
      else raw.once("close", request.end);
    });
    return { signal: controller.signal, ended };
  }

  #connectionOf(socket: Socket): Connection {
    const known = this.#connections.get(socket);
    if (known || socket.destroyed) return known ?? { requests: new Set() };
    const connection: Connection = { requests: new Set() };
    this.#connections.set(socket, connection);
    // An answer that waits its turn behind another is never told that the connection has closed.
    socket.once("close", () => {
      this.#connections.delete(socket);
      for (const request of connection.requests) request.end();
    });
    return connection;
  }

  #cutUnread(): void {
    for (const [socket, connection] of this.#connections) {
      const sent = socket.writableLength > 0 ? socket.bytesWritten - socket.writableLength : undefined;
      if (sent !== undefined && sent === connection.stuckAt) socket.destroy();
      connection.stuckAt = sent;
    }
  }

  #stopWork(): void {
    for (const { requests } of this.#connections.values())
      for (const { controller } of requests) controller.abort(SHUTTING_DOWN);
  }

  #cutIfDrained(): void {
    if (this.#isClosing && this.#openRequests === 0) this.#cutAll();
  }

  #cutAll(): void {
    this.app.server.closeAllConnections();
    for (const socket of this.#connections.keys()) socket.destroy();
  }
}
