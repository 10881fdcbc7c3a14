// The tokenizers that one thread holds, each under a key.

import pLimit from "p-limit";
import { TenstileError } from "../../support/errors.js";
import type { Call } from "../../support/thread.js";
import type { CallFormat } from "../tools/call-format.js";
import { type Blueprint, type Facts, Pipeline } from "./pipeline.js";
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
function encode(key: number, text: string, { signal }: Call): Promise<Uint32Array> {
  const start = async (): Promise<Uint32Array> => {
    signal?.throwIfAborted();
    const ids = await pipelineOf(key).encode(text);
    // A model that was closed meanwhile may have had no vocabulary left.
    pipelineOf(key);
    return ids;
  };
  return text.length < LONG_TEXT ? start() : longTexts(start);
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

function decode({ key, sequences }: On<{ sequences: readonly (readonly number[])[] }>): string[] {
  return sequences.map((ids) => pipelineOf(key).decode(ids));
}

function spelling({ key, size }: On<{ size: number }>): Spelling {
  const pipeline = pipelineOf(key);
  return { vocabulary: pipeline.vocabulary(size), callFormat: pipeline.chat.callFormat };
}

export const service = { open, close, encodeTexts, encodeChat, decode, spelling };
export type Service = typeof service;
