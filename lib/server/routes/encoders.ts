// OpenAI's /v1/embeddings, and /v1/rerank as Cohere, Jina and vLLM have it.

import { randomUUID } from "node:crypto";
import { Type } from "@sinclair/typebox";
import { embedded, ranked } from "./encoding.js";
import { A_COUNT, A_FLAG, A_TEXT, fields, INPUTS, listOf, post, sendRows, textOr } from "./route.js";

const ENCODING_FORMAT = Type.Unsafe<"float" | "base64">({
  enum: ["float", "base64"],
  description: '"float" or "base64"',
});

function toBase64({ buffer, byteOffset, byteLength }: Float32Array): string {
  return Buffer.from(buffer, byteOffset, byteLength).toString("base64");
}

/** The start of an object, up to its last field's value. */
const opening = (others: object, last: string): string => `${JSON.stringify(others).slice(0, -1)},"${last}":`;

export const embeddings = post(
  "/v1/embeddings",
  fields(
    { input: INPUTS },
    { model: A_TEXT, encoding_format: ENCODING_FORMAT, dimensions: A_COUNT, user: A_TEXT },
  ),
  async (exchange) => {
    const { input, dimensions, encoding_format } = exchange.body;
    const request = { texts: listOf(input), parameter: "input" };
    const { model, outputs, tokens, finish } = await embedded(exchange, request, { dimensions });
    const toJson = (output: Float32Array, index: number): object => ({
      object: "embedding",
      index,
      embedding: encoding_format === "base64" ? toBase64(finish(output)) : Array.from(finish(output)),
    });
    const usage = { prompt_tokens: tokens, total_tokens: tokens };
    return sendRows(exchange.reply, outputs, toJson, [
      opening({ object: "list", model: model.id, usage }, "data"),
      "}",
    ]);
  },
);

const DOCUMENTS = Type.Array(textOr(A_TEXT, fields({ text: A_TEXT }, {})), {
  minItems: 1,
  description: "a list of at least one string or { text }",
});

export const documentRanking = post(
  "/v1/rerank",
  fields(
    { query: A_TEXT, documents: DOCUMENTS },
    { model: A_TEXT, top_n: A_COUNT, return_documents: A_FLAG },
  ),
  async (exchange) => {
    const { query, documents, top_n, return_documents } = exchange.body;
    const texts = documents.map((document) => (typeof document === "string" ? document : document.text));
    const { model, tokens, ranking } = await ranked(exchange, { query, texts, parameter: "documents" });
    const facts = { id: `rerank-${randomUUID()}`, model: model.id, usage: { total_tokens: tokens } };
    return sendRows(
      exchange.reply,
      ranking.slice(0, top_n),
      ({ index, score }) => ({
        index,
        relevance_score: score,
        document: return_documents ? { text: texts[index] } : undefined,
      }),
      [opening(facts, "results"), "}"],
    );
  },
);
