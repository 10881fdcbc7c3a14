// /v1/models, /info, /health and /metrics.
import { createRequire } from "node:module";
import type { ServedModel } from "../dispatcher.js";
import { RequestError } from "../errors.js";
import type { Replica } from "../replica.js";
import type { Route } from "./route.js";

const { version } = createRequire(import.meta.url)("../../../package.json");

export const models: Route = (app, dispatcher) => {
  const created = Math.floor(Date.now() / 1000);
  const describe = ({ id, kind, maxLength, embedding }: ServedModel): object => ({
    id,
    object: "model",
    created,
    owned_by: "tenstile",
    kind,
    max_model_len: maxLength,
    dimensions: embedding?.dimensions,
  });

  app.get("/v1/models", async () => ({ object: "list", data: dispatcher.models.map(describe) }));
  app.get<{ Params: { "*": string } }>("/v1/models/*", async ({ params }) => {
    const model = dispatcher.models.find(({ names }) => names.includes(params["*"]));
    if (!model) throw new RequestError("model_not_found", `No model here is named ${params["*"]}`, "model");
    return describe(model);
  });
};

function typeOf({ kind, embedding, labelling }: ServedModel): object {
  if (embedding)
    return { embedding: { pooling: embedding.poolings.join("+").replace("lasttoken", "last_token") } };
  const labels = [...(labelling?.labels ?? []).entries()];
  const [id2label, label2id] = [labels, labels.map((entry) => entry.toReversed())].map(Object.fromEntries);
  return { [kind]: labelling ? { id2label, label2id } : {} };
}

const DTYPE_NAMES: Readonly<Record<string, string>> = { f32: "float32", bf16: "bfloat16" };

/** text-embeddings-inference's, for the first model. */
export const info: Route = (app, { models: [model], replicas, settings }) => {
  const { dtype = replicas[0].device === "cpu" ? "f32" : "bf16" } = settings;
  app.get("/info", async () => ({
    model_id: model.names.at(-1),
    model_sha: /\/snapshots\/([0-9a-f]{40})$/.exec(model.folder)?.[1] ?? null,
    model_dtype: DTYPE_NAMES[dtype] ?? dtype,
    served_model_name: model.id,
    model_type: typeOf(model),
    max_concurrent_requests: settings.maxQueue,
    max_input_length: model.maxLength,
    max_batch_tokens: settings.maxBatchTokens,
    max_batch_requests: null,
    max_client_batch_size: settings.maxInputs,
    auto_truncate: settings.truncate,
    tokenization_workers: 1,
    version,
    sha: null,
    docker_label: null,
  }));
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
