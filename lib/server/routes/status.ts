// /v1/models, /health and /metrics.
import type { ServedModel } from "../dispatcher.js";
import { RequestError } from "../errors.js";
import type { Replica } from "../replica.js";
import type { Route } from "./route.js";

export const models: Route = (app, dispatcher) => {
  const created = Math.floor(Date.now() / 1000);
  const describe = ({ id, kind, maxLength, dimensions }: ServedModel): object => ({
    id,
    object: "model",
    created,
    owned_by: "tenstile",
    kind,
    max_model_len: maxLength,
    dimensions,
  });

  app.get("/v1/models", async () => ({ object: "list", data: dispatcher.models.map(describe) }));
  app.get<{ Params: { "*": string } }>("/v1/models/*", async ({ params }) => {
    const model = dispatcher.models.find(({ names }) => names.includes(params["*"]));
    if (!model) throw new RequestError("model_not_found", `No model here is named ${params["*"]}`, "model");
    return describe(model);
  });
};

function statusOf(replicas: readonly Replica[]): "ok" | "degraded" | "unavailable" {
  const ready = replicas.filter(({ state }) => state === "ready").length;
  if (ready === 0) return "unavailable";
  return ready === replicas.length ? "ok" : "degraded";
}

/** Probes and scrapers need no key. */
const OPEN = { config: { needsKey: false } };

export const monitoring: Route = (app, { replicas, metrics: { registry } }) => {
  app.get("/health", OPEN, async ({ isTrusted }, reply) => {
    const status = statusOf(replicas);
    reply.code(status === "unavailable" ? 503 : 200);
    return {
      status,
      // An error quotes the SDK's log, which is not for everyone.
      replicas: replicas.map(({ device, state, reloads, error }) => ({
        device,
        state,
        reloads,
        error: isTrusted ? error : undefined,
      })),
    };
  });

  app.get("/metrics", OPEN, (_, reply) => {
    reply.type(registry.contentType);
    return registry.metrics();
  });
};
