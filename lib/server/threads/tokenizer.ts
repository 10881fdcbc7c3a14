// The thread that turns text into tokens, which for a large request takes seconds.
import { setImmediate } from "node:timers/promises";
import type { Message, Progress } from "../../models/index.js";
import { type OpenedModel, openModel } from "../../models/load.js";
import type { Side, Tokens } from "../../models/tokenizer.js";
import { answerCalls, type Call } from "../thread.js";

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
  readonly texts: readonly string[];
  /** For a reranker. */
  readonly query?: string;
  readonly side?: Side;
}

interface Prompts extends Request {
  readonly prompts: readonly (string | Message[])[];
}

const models = new Map<string, OpenedModel>();

/** Downloads the model, unless it is here. */
async function open({ id }: { id: string }, { report }: Call<Progress>): Promise<ModelFacts> {
  const model = await openModel(id, { onProgress: report });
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

/** Gives nothing once the budget is passed. Requests take turns, an input at a time. */
async function tokenizeEach<Input>(
  inputs: readonly Input[],
  tokenize: (input: Input) => Tokens,
  budget: number,
  signal?: AbortSignal,
): Promise<Tokens[] | undefined> {
  const all: Tokens[] = [];
  let left = budget;
  for (const input of inputs) {
    const tokens = tokenize(input);
    left -= tokens.fullLength;
    if (left < 0) return undefined;
    if (all.push(tokens) < inputs.length) await setImmediate(undefined, { signal });
  }
  return all;
}

async function tokenizeTexts(
  { folder, budget, texts, query = "", side }: Texts,
  { signal }: Call,
): Promise<Tokens[] | undefined> {
  const model = await modelIn<"embedder" | "reranker">(folder);
  const tokenize = (text: string): Tokens =>
    model.kind === "embedder" ? model.tokenize(text, { side }) : model.tokenize(query, text, { side });
  return tokenizeEach(texts, tokenize, budget, signal);
}

async function tokenizePrompts(
  { folder, budget, prompts }: Prompts,
  { signal }: Call,
): Promise<Tokens[] | undefined> {
  const model = await modelIn<"generator">(folder);
  const tokenize = (prompt: string | Message[]): Tokens => {
    const ids = model.tokenize(prompt);
    return { ids, fullLength: ids.length };
  };
  return tokenizeEach(prompts, tokenize, budget, signal);
}

const methods = { open, tokenizeTexts, tokenizePrompts };
export type TokenizerMethods = typeof methods;
answerCalls(methods);
