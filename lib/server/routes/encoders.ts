// OpenAI's /v1/embeddings, and text-embeddings-inference's /embed and /rerank.
import { Type } from "@sinclair/typebox";
import type { Encoded, EncodeRequest, ServedModel } from "../dispatcher.js";
import { RequestError } from "../errors.js";
import { A_COUNT, A_FLAG, A_TEXT, type Exchange, fields, INPUTS, listOf, post, sendRows } from "./route.js";

const ENCODING_FORMAT = Type.Unsafe<"float" | "base64">({
  enum: ["float", "base64"],
  description: '"float" or "base64"',
});

const TRUNCATION = {
  truncate: A_FLAG,
  truncation_direction: Type.Unsafe<string>({
    enum: ["Left", "Right", "left", "right"],
    description: '"left" or "right"',
  }),
};

function truncationOf(body: {
  truncate?: boolean;
  truncation_direction?: string;
}): Pick<EncodeRequest, "truncate" | "side"> {
  const side = body.truncation_direction?.toLowerCase() as EncodeRequest["side"];
  return { truncate: body.truncate, side };
}

async function encode<Output extends Float32Array | number>(
  { dispatcher, reply, signal }: Exchange<unknown>,
  model: ServedModel,
  request: EncodeRequest,
): Promise<Encoded<Output>> {
  const encoded = await dispatcher.encode<Output>(model, request, signal);
  if (encoded.truncated > 0) reply.header("x-truncated-inputs", encoded.truncated);
  reply.request.lifetime.tokens = { prompt: encoded.tokens };
  return encoded;
}

function embedderFor({ body, dispatcher }: Exchange<{ model?: string; dimensions?: number }>): ServedModel {
  const model = dispatcher.model("embedder", body.model);
  if (body.dimensions === undefined || body.dimensions === model.dimensions) return model;
  const problem = `dimensions is not supported, other than as the model's own ${model.dimensions}`;
  throw new RequestError("unsupported_parameter", problem, "dimensions");
}

function toBase64({ buffer, byteOffset, byteLength }: Float32Array): string {
  return Buffer.from(buffer, byteOffset, byteLength).toString("base64");
}

function toUnitLength(vector: Float32Array): Float32Array {
  const length = Math.hypot(...vector) || 1;
  return vector.map((value) => value / length);
}

export const embeddings = post(
  "/v1/embeddings",
  fields(
    { input: INPUTS },
    { model: A_TEXT, encoding_format: ENCODING_FORMAT, dimensions: A_COUNT, user: A_TEXT },
  ),
  async (exchange) => {
    const { body, reply } = exchange;
    const model = embedderFor(exchange);
    const request = { texts: listOf(body.input), parameter: "input" };
    const { outputs, tokens } = await encode<Float32Array>(exchange, model, request);
    const toJson = (vector: Float32Array, index: number): object => ({
      object: "embedding",
      index,
      embedding: body.encoding_format === "base64" ? toBase64(vector) : Array.from(vector),
    });
    const usage = JSON.stringify({ prompt_tokens: tokens, total_tokens: tokens });
    const before = `{"object":"list","model":${JSON.stringify(model.id)},"usage":${usage},"data":`;
    return sendRows(reply, outputs, toJson, [before, "}"]);
  },
);

export const embed = post(
  "/embed",
  fields({ inputs: INPUTS }, { model: A_TEXT, normalize: A_FLAG, dimensions: A_COUNT, ...TRUNCATION }),
  async (exchange) => {
    const { inputs, normalize = true } = exchange.body;
    const model = embedderFor(exchange);
    if (model.normalizes && !normalize) {
      const problem = "normalize: false is not supported, since this model's own files normalise its output";
      throw new RequestError("unsupported_parameter", problem, "normalize");
    }
    const request = { texts: listOf(inputs), parameter: "inputs", ...truncationOf(exchange.body) };
    const { outputs } = await encode<Float32Array>(exchange, model, request);
    const rescale = normalize && !model.normalizes;
    return sendRows(exchange.reply, outputs, (vector) => Array.from(rescale ? toUnitLength(vector) : vector));
  },
);

export const rerank = post(
  "/rerank",
  fields(
    {
      query: A_TEXT,
      texts: Type.Array(A_TEXT, { minItems: 1, description: "a list of at least one string" }),
    },
    { model: A_TEXT, raw_scores: A_FLAG, return_text: A_FLAG, ...TRUNCATION },
  ),
  async (exchange) => {
    const { body, dispatcher } = exchange;
    const request = { query: body.query, texts: body.texts, parameter: "texts", ...truncationOf(body) };
    const { outputs } = await encode<number>(exchange, dispatcher.model("reranker", body.model), request);
    const ranking = [...outputs.entries()].sort(([, first], [, second]) => second - first);
    return sendRows(exchange.reply, ranking, ([index, logit]) => ({
      index,
      score: body.raw_scores ? logit : 1 / (1 + Math.exp(-logit)),
      text: body.return_text ? body.texts[index] : undefined,
    }));
  },
);
