// The HTTP side: the routes, what comes before them, and the shape of errors.

import Fastify, {
  type FastifyError,
  type FastifyInstance,
  type FastifyReply,
  type FastifyRequest,
} from "fastify";
import { checkHost, checkKey } from "./access.js";
import { acceptJsonOnly, limitUploads } from "./body.js";
import { PATIENCE, type Patience, watchConnections } from "./connections.js";
import type { Dispatcher } from "./dispatcher.js";
import { RequestError } from "./errors.js";
import { chatCompletions, completions } from "./routes/completions.js";
import { documentRanking, embeddings } from "./routes/encoders.js";
import { responses } from "./routes/responses/index.js";
import { info, models, monitoring } from "./routes/status.js";
import { TEI_ROUTES } from "./routes/tei.js";
import { decode, tokenize } from "./routes/tokens.js";

const ROUTES = [
  embeddings,
  documentRanking,
  completions,
  chatCompletions,
  responses,
  models,
  ...TEI_ROUTES,
  tokenize,
  decode,
  info,
  monitoring,
];

/** For a client to send the whole of its request. */
const REQUEST_TIMEOUT_MS = 60_000;

export interface AppOptions {
  readonly host: string;
  readonly apiKey?: string;
  readonly patience?: Patience;
  /** Whether `log` is given a line of JSON for each request. */
  readonly logRequests?: boolean;
  log(line: string): void;
}

export function createApp(
  dispatcher: Dispatcher,
  { host, apiKey, patience = PATIENCE, logRequests, log }: AppOptions,
): FastifyInstance {
  const { maxBodyBytes } = dispatcher.settings;
  const app = Fastify({
    bodyLimit: maxBodyBytes,
    requestTimeout: REQUEST_TIMEOUT_MS,
    // By default Ajv would turn 5 into "5", and drop the parameters that it does not know.
    ajv: { customOptions: { coerceTypes: false, removeAdditional: false, verbose: true } },
    return503OnClosing: false,
    forceCloseConnections: false,
    frameworkErrors: (error, request, reply) => sendError(explain(error, maxBodyBytes), request, reply),
  });

  watchConnections(app, patience, (outcome) => {
    dispatcher.metrics.countRequest(outcome);
    if (logRequests) log(JSON.stringify({ time: new Date(), ...outcome }));
  });
  if (apiKey === undefined) checkHost(app, host);
  checkKey(app, apiKey);
  limitUploads(app, dispatcher.settings);
  acceptJsonOnly(app, dispatcher.settings);
  app.setNotFoundHandler(({ method, url }) => {
    throw new RequestError("route_not_found", `There is no route ${method} ${url}`);
  });
  app.setErrorHandler((thrown: FastifyError, request, reply) => {
    const error = explain(thrown, maxBodyBytes);
    if (error.status === 500 && !request.socket.destroyed)
      log(`${request.routeOptions.url}: ${error.message}`);
    sendError(error, request, reply);
  });
  for (const route of ROUTES) route(app, dispatcher);
  return app;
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
