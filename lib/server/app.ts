// The HTTP side: routes, the API key, the shape of errors, and an end that lets requests finish.
import { isUtf8 } from "node:buffer";
import { createHash, timingSafeEqual } from "node:crypto";
import Fastify, {
  type FastifyError,
  type FastifyInstance,
  type FastifyReply,
  type FastifyRequest,
} from "fastify";
import type { Engine } from "./engine.js";
import { RequestError } from "./errors.js";
import { embed, embeddings, rerank } from "./routes/encoders.js";
import { chatCompletions, completions } from "./routes/generators.js";
import { models, monitoring } from "./routes/status.js";

declare module "fastify" {
  interface FastifyRequest {
    /** It has the API key, or none is asked for. */
    isTrusted: boolean;
  }
  interface FastifyContextConfig {
    needsKey?: boolean;
  }
}

const ROUTES = [embeddings, completions, chatCompletions, models, embed, rerank, monitoring];

/** For a client to send the whole of its request. */
const REQUEST_TIMEOUT_MS = 60_000;
/** nginx's status for a client that went away. */
const CLIENT_CLOSED = 499;

export function createApp(
  engine: Engine,
  apiKey: string | undefined,
  log: (line: string) => void,
): FastifyInstance {
  const { maxBodyBytes } = engine.settings;
  const app = Fastify({
    bodyLimit: maxBodyBytes,
    requestTimeout: REQUEST_TIMEOUT_MS,
    // By default Ajv would turn 5 into "5", and drop the parameters that it does not know.
    ajv: { customOptions: { coerceTypes: false, removeAdditional: false, verbose: true } },
    return503OnClosing: false,
    forceCloseConnections: false,
    frameworkErrors: (error, request, reply) => sendError(explain(error, maxBodyBytes), request, reply),
  });

  acceptJsonOnly(app);
  measureRequests(app, engine);
  drainOnClose(app);
  checkKey(app, apiKey);
  app.setNotFoundHandler(({ method, url }) => {
    throw new RequestError("route_not_found", `There is no route ${method} ${url}`);
  });
  app.setErrorHandler((thrown: FastifyError, request, reply) => {
    const error = explain(thrown, maxBodyBytes);
    if (error.status === 500 && !reply.raw.destroyed) log(`${request.routeOptions.url}: ${error.message}`);
    sendError(error, request, reply);
  });
  for (const route of ROUTES) route(app, engine);
  return app;
}

/** A page in a browser may post plain text to any address without asking, but not JSON. */
function acceptJsonOnly(app: FastifyInstance): void {
  const parseJson = app.getDefaultJsonParser("error", "error");
  app.removeAllContentTypeParsers();
  app.addContentTypeParser<Buffer>("application/json", { parseAs: "buffer" }, (request, bytes, done) => {
    if (isUtf8(bytes)) parseJson(request, bytes.toString(), done);
    else done(new RequestError("invalid_request", "The body is not UTF-8"));
  });
}

function explain(error: FastifyError, maxBodyBytes: number): RequestError {
  if (error instanceof RequestError) return error;
  switch (error.statusCode) {
    case 400:
      return new RequestError("invalid_request", error.message);
    case 413:
      return new RequestError(
        "body_too_large",
        `The body is over the limit of ${maxBodyBytes} bytes (--max-body-bytes)`,
      );
    case 415:
      return new RequestError("unsupported_media_type", "Send JSON, with Content-Type: application/json");
    default:
      return RequestError.from(error);
  }
}

function sendError(error: RequestError, { url }: FastifyRequest, reply: FastifyReply): void {
  // If the connection closed while the client was still sending, it would see a broken pipe and not the answer.
  if (error.status === 413) reply.removeHeader("connection");
  if (error.status === 401) reply.header("www-authenticate", "Bearer");
  if (error.status === 429 || error.status === 503) reply.header("retry-after", 1);
  reply.code(error.status).send(url.startsWith("/v1/") ? error.forOpenAi() : error.forTei());
}

function checkKey(app: FastifyInstance, apiKey: string | undefined): void {
  // Digests have one length, so the comparison's time tells nothing.
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  app.decorateRequest("isTrusted", false);
  app.addHook("onRequest", async (request) => {
    const given = /^Bearer +(.+)$/i.exec(request.headers.authorization ?? "")?.[1] ?? "";
    request.isTrusted = apiKey === undefined || timingSafeEqual(digest(given), digest(apiKey));
    if (!request.isTrusted && request.routeOptions.config.needsKey !== false)
      throw new RequestError("invalid_api_key", "Send the server's API key, as Authorization: Bearer KEY");
  });
}

function measureRequests(app: FastifyInstance, { metrics }: Engine): void {
  app.addHook("onRequest", async ({ routeOptions }, { raw }) => {
    const start = performance.now();
    raw.once("close", () => {
      const status = raw.writableFinished ? raw.statusCode : CLIENT_CLOSED;
      metrics.countRequest(routeOptions.url ?? "unknown", status, (performance.now() - start) / 1000);
    });
  });
}

/** Node would wait for each kept-alive connection to time out. They are cut once the last answer is out. */
function drainOnClose(app: FastifyInstance): void {
  let inFlight = 0;
  let closing = false;
  const cutIfDrained = (): void => {
    if (closing && inFlight === 0) app.server.closeAllConnections();
  };
  app.addHook("onRequest", async (_, { raw }) => {
    inFlight++;
    raw.once("close", () => {
      inFlight--;
      cutIfDrained();
    });
    if (closing) throw new RequestError("unavailable", "The server is shutting down");
  });
  app.addHook("preClose", async () => {
    closing = true;
    setImmediate(cutIfDrained);
  });
}
