// What the routes of encoders share.

import { sigmoid } from "../../models/tasks/labels.js";
import { finishVector, type VectorOptions } from "../../models/tasks/vectors.js";
import type { Encoded, EncodeRequest, ServedModel } from "../dispatcher.js";
import { RequestError } from "../errors.js";
import type { Exchange } from "./route.js";

type Chosen = Exchange<{ readonly model?: string }>;

export async function encode(
  { dispatcher, reply, signal }: Exchange<unknown>,
  model: ServedModel,
  request: EncodeRequest,
): Promise<Encoded> {
  const encoded = await dispatcher.encode(model, request, signal);
  if (encoded.truncated > 0) reply.header("x-truncated-inputs", encoded.truncated);
  reply.request.lifetime.tokens = { prompt: encoded.tokens };
  return encoded;
}

/** `finish` makes the client's vector of each output, which is left for when that is written. */
export async function embedded(
  exchange: Chosen,
  request: EncodeRequest,
  options: VectorOptions,
): Promise<Encoded & { model: ServedModel; finish(output: Float32Array): Float32Array }> {
  const model = exchange.dispatcher.model("embed", exchange.body.model);
  const facts = model.embedding as NonNullable<ServedModel["embedding"]>;
  if ((options.dimensions ?? 0) > facts.fullDimensions)
    throw new RequestError(
      "invalid_request",
      `dimensions: this model has only ${facts.fullDimensions}`,
      "dimensions",
    );
  return {
    ...(await encode(exchange, model, request)),
    model,
    finish: (output) => finishVector(output, facts, options),
  };
}

/** Best first. */
export async function ranked(
  exchange: Chosen,
  request: EncodeRequest,
  isRaw = false,
): Promise<{ model: ServedModel; tokens: number; ranking: { index: number; score: number }[] }> {
  const model = exchange.dispatcher.model("rerank", exchange.body.model);
  const { outputs, tokens } = await encode(exchange, model, request);
  const order = [...outputs.keys()].sort((a, b) => outputs[b][0] - outputs[a][0]);
  return {
    model,
    tokens,
    ranking: order.map((index) => ({ index, score: (isRaw ? Number : sigmoid)(outputs[index][0]) })),
  };
}
