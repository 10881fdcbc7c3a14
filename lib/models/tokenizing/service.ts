// The tokenizers that one thread holds, each under a key.

import pLimit from "p-limit";
import { TenstileError } from "../../support/errors.js";
import type { Call } from "../../support/thread.js";
import type { CallFormat } from "../tools/call-format.js";
import type { Blueprint } from "./blueprint.js";
import { type Facts, type Located, Pipeline } from "./pipeline.js";
import type { Vocabulary } from "./vocabulary.js";

/** What it takes to follow an answer byte by byte. */
export interface Spelling {
  readonly vocabulary: Vocabulary;
  readonly callFormat?: CallFormat;
}

type On<Input> = Input & { readonly key: number };

/** In characters. */
const LONG_TEXT = 2 ** 16;

const pipelines = new Map<number, Pipeline>();
const longTexts = pLimit(1);

function pipelineOf(key: number): Pipeline {
  const pipeline = pipelines.get(key);
  if (!pipeline) throw new TenstileError("DISPOSED", "tokenize: the model was closed");
  return pipeline;
}

/** Long texts take turns: each needs much memory, and one of the four threads that files and devices use too. */
function inTurn<Result>(
  key: number,
  text: string,
  { signal }: Call,
  work: (pipeline: Pipeline) => Promise<Result>,
): Promise<Result> {
  const start = async (): Promise<Result> => {
    signal?.throwIfAborted();
    const result = await work(pipelineOf(key));
    // A model that was closed meanwhile may have had no vocabulary left.
    pipelineOf(key);
    return result;
  };
  return text.length < LONG_TEXT ? start() : longTexts(start);
}

const encode = (key: number, text: string, call: Call): Promise<Uint32Array> =>
  inTurn(key, text, call, (pipeline) => pipeline.encode(text));

/** The places are in the prefix and the text together. */
async function locate(
  { key, prefix, text }: On<{ prefix: string; text: string }>,
  call: Call,
): Promise<Located> {
  const start = pipelineOf(key).controls.activate(prefix);
  const located = await inTurn(key, text, call, (pipeline) => pipeline.locate(start + text));
  const unaliased = (places: Uint32Array): Uint32Array =>
    places.map((at) => Math.max(at + prefix.length - start.length, 0));
  return { ...located, starts: unaliased(located.starts), ends: unaliased(located.ends) };
}

async function open({ key, ...blueprint }: On<Blueprint>): Promise<Facts> {
  const [pipeline, facts] = await Pipeline.open(blueprint);
  pipelines.set(key, pipeline);
  return facts;
}

function close({ key }: On<object>): void {
  pipelines.get(key)?.close();
  pipelines.delete(key);
}

/** Only the prefix, which goes before each text, can hold control tokens. */
function encodeTexts(
  { key, prefix, texts }: On<{ prefix: string; texts: readonly string[] }>,
  call: Call,
): Promise<Uint32Array[]> {
  const start = pipelineOf(key).controls.activate(prefix);
  return Promise.all(texts.map((text) => encode(key, start + text, call)));
}

function encodeChat({ key, json }: On<{ json: string }>, call: Call): Promise<Uint32Array> {
  return encode(key, pipelineOf(key).chat.render(json), call);
}

function decode({
  key,
  sequences,
  keepsSpecial,
}: On<{ sequences: readonly (readonly number[])[]; keepsSpecial?: boolean }>): string[] {
  return sequences.map((ids) => pipelineOf(key).decoding.decode(ids, keepsSpecial));
}

function spelling({ key, size }: On<{ size: number }>): Spelling {
  const { decoding, chat } = pipelineOf(key);
  const { callFormat } = chat;
  return { vocabulary: decoding.vocabulary(size, Object.values(callFormat ?? {}).join(" ")), callFormat };
}

export const service = { open, close, encodeTexts, encodeChat, locate, decode, spelling };
export type Service = typeof service;
