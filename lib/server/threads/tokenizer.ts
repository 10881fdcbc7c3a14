// The thread that opens the models and turns text into tokens, which for a large request takes seconds.
import type { Destination } from "../../models/checkpoint.js";
import type { Message, Progress, Tool, ToolCall } from "../../models/index.js";
import { openModel } from "../../models/load.js";
import { inputsOfPairs } from "../../models/tasks/classifier.js";
import type { OpenedModel } from "../../models/tasks/index.js";
import { TASKS } from "../../models/tasks/index.js";
import type { Labelling } from "../../models/tasks/labels.js";
import type { VectorFacts } from "../../models/tasks/vectors.js";
import type { Side, Tokens } from "../../models/tokenizer.js";
import { expected, TenstileError } from "../../support/errors.js";
import { answerCalls, type Call } from "../../support/thread.js";
import { type CompactTokens, compact } from "../tokens.js";

export type ServedKind = "embedder" | "reranker" | "classifier" | "generator";

export interface ModelFacts {
  readonly kind: ServedKind;
  /** Where its files are, so that a reload needs no network and gets the same revision. */
  readonly folder: string;
  readonly maxLength: number;
  readonly embedding?: VectorFacts & { readonly poolings: readonly string[]; readonly hiddenSize: number };
  /** Of a classifier or a reranker. */
  readonly labelling?: Labelling;
}

interface Request {
  readonly folder: string;
  /** The most tokens that the inputs may have in all, before any are cut. */
  readonly budget: number;
}

export interface Texts extends Request {
  /** An embedder also takes token ids, and a model with labels takes lists of one text or two. */
  readonly texts: readonly string[] | readonly Uint32Array[] | readonly string[][];
  /** For a reranker. */
  readonly query?: string;
  readonly promptName?: string;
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
  { id, ...options }: { id: string; revision?: string } & Destination,
  { report }: Call<Progress>,
): Promise<ModelFacts> {
  const model = await openModel(id, { ...options, onProgress: report });
  const { kind, folder, maxLength } = model;
  if (kind === "token classifier" || kind === "question answerer")
    throw new TenstileError(
      "UNSUPPORTED",
      `${id} is a ${kind}, for which the server has no route. Use ${TASKS[kind].loader}`,
    );
  models.set(folder, model);
  const facts = { kind, folder, maxLength };
  if (kind === "generator") return facts;
  if (kind !== "embedder")
    return { ...facts, labelling: { labels: model.labels, activation: model.activation } };
  const { dimensions, fullDimensions, normalizes, poolings, spec } = model;
  return {
    ...facts,
    embedding: { dimensions, fullDimensions, normalizes, poolings, hiddenSize: spec.hiddenSize },
  };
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
  { folder, budget, texts, query, ...given }: Texts,
  { signal }: Call,
): Promise<CompactTokens[] | undefined> {
  const [model, options] = [await modelIn<ServedKind>(folder), { ...given, signal }];
  function inputs(): Iterable<Tokens> | AsyncIterable<Tokens> {
    if (texts[0] instanceof Uint32Array) {
      if (given.promptName !== undefined) throw expected("prompt_name", "texts to go with it", "token ids");
      return (texts as Uint32Array[]).map((ids) => fitIds(model, ids, given.side));
    }
    if (model.kind === "embedder") return model.inputsOf(texts as string[], options);
    if (model.kind === "reranker" && query !== undefined)
      return model.inputsOf(query, texts as string[], options);
    return inputsOfPairs(model, texts as string[][], options);
  }
  return collect(inputs(), budget, signal);
}

/** As text-embeddings-inference describes them, with places in bytes. It gives JSON, which the HTTP thread would be slow to make. */
async function describeTokens(
  {
    folder,
    budget,
    texts,
    promptName,
    addsSpecial,
  }: Request & { texts: readonly string[]; promptName?: string; addsSpecial: boolean },
  { signal }: Call,
): Promise<string | undefined> {
  const model = await modelIn<ServedKind>(folder);
  const { tokenizer } = model;
  if (model.kind !== "embedder" && promptName !== undefined)
    throw expected("prompt_name", "none for this model", promptName);
  const prompt = model.kind === "embedder" ? model.promptOf(promptName) : "";
  const special = (id: number): object => ({
    id,
    text: tokenizer.specialTokens.get(id),
    special: true,
    start: null,
    stop: null,
  });
  const all: object[][] = [];
  let left = budget;
  for (const text of texts) {
    const { ids, starts, ends } = await tokenizer.locate(text, prompt, signal);
    left -= ids.length;
    if (left < 0) return undefined;
    const whole = prompt + text;
    const bytes = [0];
    for (const character of whole)
      for (let unit = 0; unit < character.length; unit++)
        bytes.push(bytes[bytes.length - 1] + Buffer.byteLength(character) / character.length);
    const own = Array.from(ids, (id, i) => ({
      id,
      text: whole.slice(starts[i], ends[i]),
      special: false,
      start: bytes[starts[i]],
      stop: bytes[ends[i]],
    }));
    const around = addsSpecial ? tokenizer.join([new Uint32Array()]).map(special) : [];
    const lead = tokenizer.placeOfLast([ids]);
    all.push(around.slice(0, lead).concat(own, around.slice(lead)));
  }
  return JSON.stringify(all);
}

async function decode({
  folder,
  sequences,
  keepsSpecial,
}: {
  folder: string;
  sequences: readonly Uint32Array[];
  keepsSpecial: boolean;
}): Promise<string> {
  const model = await modelIn<ServedKind>(folder);
  return JSON.stringify(
    await model.tokenizer.decodeEach(
      sequences.map((ids) => [...checkIds(model, ids)]),
      keepsSpecial,
    ),
  );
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

const methods = { open, tokenizeTexts, tokenizePrompts, describeTokens, decode };
export type TokenizerMethods = typeof methods;
answerCalls(methods);
