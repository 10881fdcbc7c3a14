// The thread that opens the models and turns text into tokens, which for a large request takes seconds.
import type { Message, Progress, Tool, ToolCall } from "../../models/index.js";
import { openModel } from "../../models/load.js";
import type { OpenedModel } from "../../models/tasks/index.js";
import type { Side, Tokens } from "../../models/tokenizer.js";
import { expected } from "../../support/errors.js";
import { answerCalls, type Call } from "../../support/thread.js";
import { type CompactTokens, compact } from "../tokens.js";

export interface ModelFacts {
  readonly kind: OpenedModel["kind"];
  /** Where its files are, so that a reload needs no network and gets the same revision. */
  readonly folder: string;
  readonly maxLength: number;
  readonly dimensions?: number;
  readonly normalizes?: boolean;
}

interface Request {
  readonly folder: string;
  /** The most tokens that the inputs may have in all, before any are cut. */
  readonly budget: number;
}

export interface Texts extends Request {
  /** Only an embedder takes token ids. */
  readonly texts: readonly string[] | readonly Uint32Array[];
  /** For a reranker. */
  readonly query?: string;
  readonly side?: Side;
}

/** Its arguments are still JSON, since parsing them could hold up the HTTP thread. */
export type SentCall = { id: string; name: string; arguments: string };
export type SentMessage = Omit<Message, "toolCalls"> & { readonly toolCalls?: SentCall[] };

export interface Prompts extends Request {
  readonly prompts: readonly (string | Uint32Array | SentMessage[])[];
  readonly tools: readonly Tool[];
}

const models = new Map<string, OpenedModel>();

/** Downloads the model, unless it is here. */
async function open(
  { id, revision }: { id: string; revision?: string },
  { report }: Call<Progress>,
): Promise<ModelFacts> {
  const model = await openModel(id, { revision, onProgress: report });
  const { kind, folder, maxLength } = model;
  models.set(folder, model);
  if (kind !== "embedder") return { kind, folder, maxLength };
  return { kind, folder, maxLength, dimensions: model.dimensions, normalizes: model.normalizes };
}

/** A thread that has been started again has opened none. */
async function modelIn<Kind>(folder: string): Promise<OpenedModel & { kind: Kind }> {
  if (!models.has(folder)) await open({ id: folder }, {});
  return models.get(folder) as OpenedModel & { kind: Kind };
}

/** Gives nothing once the budget is passed. */
async function collect(
  inputs: Iterable<Tokens> | AsyncIterable<Tokens>,
  budget: number,
  signal?: AbortSignal,
): Promise<CompactTokens[] | undefined> {
  const all: CompactTokens[] = [];
  let left = budget;
  for await (const tokens of inputs) {
    signal?.throwIfAborted();
    left -= tokens.fullLength;
    if (left < 0) return undefined;
    all.push(compact(tokens));
  }
  return all;
}

async function tokenizeTexts(
  { folder, budget, texts, query = "", side }: Texts,
  { signal }: Call,
): Promise<CompactTokens[] | undefined> {
  const model = await modelIn<"embedder" | "reranker">(folder);
  if (typeof texts[0] !== "string") {
    return collect(
      (texts as Uint32Array[]).map((ids) => fitIds(model, ids, side)),
      budget,
      signal,
    );
  }
  const [strings, options] = [texts as string[], { side, signal }];
  const inputs =
    model.kind === "embedder" ? model.inputsOf(strings, options) : model.inputsOf(query, strings, options);
  return collect(inputs, budget, signal);
}

function checkIds({ tokenizer: { vocabSize } }: OpenedModel, ids: Uint32Array): Uint32Array {
  const stray = ids.find((id) => id >= vocabSize);
  if (stray === undefined) return ids;
  throw expected("token ids", `those of this model, which are below ${vocabSize}`, stray);
}

/** Some clients send the ids of another tokenizer, which would give a vector that means nothing. */
function fitIds(model: OpenedModel, ids: Uint32Array, side?: Side): Tokens {
  const text = model.tokenizer.unjoin(checkIds(model, ids));
  if (text) return model.tokenizer.fit([text], model.maxLength, side);
  const form = model.tokenizer.join([new Uint32Array()]).join(" and ");
  throw expected("token ids", `those of this model, between its special tokens ${form}`, [...ids]);
}

function parseCalls({ toolCalls, ...message }: SentMessage): Message {
  function parse({ arguments: json, ...call }: SentCall): ToolCall {
    try {
      return { ...call, arguments: JSON.parse(json || "{}") };
    } catch {
      throw expected(`The call of ${call.name}`, "arguments that are JSON", json);
    }
  }
  return { ...message, toolCalls: toolCalls?.map(parse) };
}

async function tokenizePrompts(
  { folder, budget, prompts, tools }: Prompts,
  { signal }: Call,
): Promise<CompactTokens[] | undefined> {
  const model = await modelIn<"generator">(folder);
  async function* inputs(): AsyncGenerator<Tokens> {
    for (const prompt of prompts) {
      const ids =
        prompt instanceof Uint32Array
          ? [...checkIds(model, prompt)]
          : await model.readPrompt(
              "generate",
              typeof prompt === "string" ? prompt : prompt.map(parseCalls),
              tools,
            )(signal);
      yield { ids, fullLength: ids.length };
    }
  }
  return collect(inputs(), budget, signal);
}

const methods = { open, tokenizeTexts, tokenizePrompts };
export type TokenizerMethods = typeof methods;
answerCalls(methods);
