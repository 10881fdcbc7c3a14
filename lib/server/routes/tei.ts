// The routes of text-embeddings-inference that run a model. Hugging Face's own clients send the same requests to `/`.

import { type Static, Type } from "@sinclair/typebox";
import { rowsIn } from "../../models/tasks/encoder-model.js";
import { classified, type Labelling } from "../../models/tasks/labels.js";
import type { EncodeRequest } from "../dispatcher.js";
import { embedded, encode, ranked } from "./encoding.js";
import {
  A_COUNT,
  A_FLAG,
  A_TEXT,
  conditional,
  type Exchange,
  fields,
  INPUTS,
  listOf,
  post,
  type Route,
  sendLists,
  sendRows,
} from "./route.js";

const TEXTS = Type.Array(A_TEXT, { minItems: 1, description: "a list of at least one string" });
const PAIR = Type.Array(Type.String(), { minItems: 1, maxItems: 2 });
const COMMON = {
  model: A_TEXT,
  truncate: A_FLAG,
  truncation_direction: Type.Unsafe<string>({
    enum: ["Left", "Right", "left", "right"],
    description: '"left" or "right"',
  }),
};
const PROMPTED = { ...COMMON, prompt_name: A_TEXT };

const EMBED = fields({ inputs: INPUTS }, { ...PROMPTED, normalize: A_FLAG, dimensions: A_COUNT });
const SIMILARITY = fields({ inputs: fields({ source_sentence: A_TEXT, sentences: TEXTS }, {}) }, PROMPTED);
const RERANK = fields(
  { query: A_TEXT, texts: TEXTS },
  { ...COMMON, raw_scores: A_FLAG, return_text: A_FLAG },
);
const PREDICT = fields(
  {
    inputs: Type.Union([Type.String(), PAIR, Type.Array(PAIR, { minItems: 1 })], {
      description: "a string, a list of one or two, or a list of such lists",
    }),
  },
  { ...COMMON, raw_scores: A_FLAG, top_k: A_COUNT },
);

function requestOf(
  texts: EncodeRequest["texts"],
  body: { truncate?: boolean; truncation_direction?: string; prompt_name?: string },
  parameter = "inputs",
): EncodeRequest {
  const side = body.truncation_direction?.toLowerCase() as EncodeRequest["side"];
  return { texts, parameter, side, truncate: body.truncate, promptName: body.prompt_name };
}

async function embed(exchange: Exchange<Static<typeof EMBED>>): Promise<unknown> {
  const { inputs, normalize = true, dimensions } = exchange.body;
  const { outputs, finish } = await embedded(exchange, requestOf(listOf(inputs), exchange.body), {
    normalize,
    dimensions,
  });
  return sendRows(exchange.reply, outputs, (output) => Array.from(finish(output)));
}

async function similarity(exchange: Exchange<Static<typeof SIMILARITY>>): Promise<unknown> {
  const { source_sentence, sentences } = exchange.body.inputs;
  const request = requestOf([source_sentence, ...sentences], exchange.body);
  const {
    outputs: [first, ...others],
    finish,
  } = await embedded(exchange, request, { normalize: true });
  const source = finish(first);
  return sendRows(exchange.reply, others, (output) =>
    finish(output).reduce((sum, x, i) => sum + x * source[i], 0),
  );
}

async function rerank(exchange: Exchange<Static<typeof RERANK>>): Promise<unknown> {
  const { query, texts, raw_scores, return_text } = exchange.body;
  const { ranking } = await ranked(
    exchange,
    { ...requestOf(texts, exchange.body, "texts"), query },
    raw_scores,
  );
  return sendRows(exchange.reply, ranking, (rank) => ({
    ...rank,
    text: return_text ? texts[rank.index] : undefined,
  }));
}

/** Hugging Face's clients want a list of lists even for one input. */
async function predict(exchange: Exchange<Static<typeof PREDICT>>, isAlwaysBatch = false): Promise<unknown> {
  const { body, dispatcher, reply } = exchange;
  const isBatch = Array.isArray(body.inputs[0]);
  const texts = (isBatch ? body.inputs : [[body.inputs].flat()]) as string[][];
  const model = dispatcher.model("classify", body.model);
  const { outputs } = await encode(exchange, model, requestOf(texts, body));
  const labelling = { ...model.labelling, ...(body.raw_scores && { activation: "none" }) } as Labelling;
  const toJson = (logits: Float32Array): object[] => classified(logits, labelling).slice(0, body.top_k);
  return isBatch || isAlwaysBatch ? sendRows(reply, outputs, toJson) : toJson(outputs[0]);
}

const embedAll = post("/embed_all", fields({ inputs: INPUTS }, PROMPTED), async (exchange) => {
  const { body, dispatcher, reply } = exchange;
  const model = dispatcher.model("embed", body.model);
  const { outputs } = await encode(exchange, model, {
    ...requestOf(listOf(body.inputs), body),
    head: "states",
  });
  const rows = outputs.map((states) => rowsIn(states, model.embedding?.hiddenSize as number));
  return sendLists(reply, rows, (row) => Array.from(row));
});

/** It does what the first model that is no generator is for. */
const root: Route = (app, dispatcher) => {
  const isComparing = { type: "object", properties: { inputs: { type: "object" } }, required: ["inputs"] };
  const either = Type.Unsafe<Static<typeof EMBED> | Static<typeof SIMILARITY>>(
    conditional(isComparing, SIMILARITY, EMBED),
  );
  const routes = {
    embedder: post(
      "/",
      either,
      (exchange) => ("sentences" in Object(exchange.body.inputs) ? similarity : embed)(exchange as never),
      true,
    ),
    reranker: post("/", RERANK, rerank, true),
    classifier: post("/", PREDICT, (exchange) => predict(exchange, true), true),
  };
  const { kind } = dispatcher.models.find((model) => model.kind !== "generator") ?? {};
  if (kind && kind !== "generator") routes[kind](app, dispatcher);
};

export const TEI_ROUTES: readonly Route[] = [
  post("/embed", EMBED, embed, true),
  embedAll,
  post("/similarity", SIMILARITY, similarity, true),
  post("/rerank", RERANK, rerank),
  post("/predict", PREDICT, (exchange) => predict(exchange), true),
  root,
];
