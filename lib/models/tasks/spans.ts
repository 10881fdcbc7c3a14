// What the tasks that point into a text share. A long text is read in windows that overlap, so none of it is lost.

import * as nn from "../../nn/index.js";
import type { EncoderSpec } from "../family.js";
import type { Located } from "../tokenizing/pipeline.js";

/** A part of a text, which is `text.slice(start, end)` of the whole. */
export interface Span {
  readonly text: string;
  readonly start: number;
  readonly end: number;
  /** A probability. */
  readonly score: number;
}

export const tokenHeadOf = (
  spec: EncoderSpec,
  weights: nn.Weights,
  name: string,
  labels: number,
): { each: nn.Layer } => {
  const head = spec.buildTokenHead?.(weights, labels) ?? nn.linear(weights, name, spec.hiddenSize, labels);
  // A product of two narrow operands would be stored narrow, which is too coarse for logits.
  return { each: (states) => head(states.cast("f32")) };
};

/** The first token of each window. */
export function windowsOver(tokens: number, room: number, overlap: number): number[] {
  const step = room - overlap;
  return Array.from(
    { length: tokens === 0 ? 0 : 1 + Math.max(Math.ceil((tokens - room) / step), 0) },
    (_, i) => i * step,
  );
}

/** From the start of one token's word to the end of another's, less the spaces that some tokenizers count in. */
export function spanOfWords(
  whole: string,
  { starts, ends, words }: Located,
  first: number,
  last: number,
  score: number,
): Span {
  let [from, to] = [first, last];
  while (words[from - 1] === words[first]) from--;
  while (words[to + 1] === words[last]) to++;
  const spaced = whole.slice(starts[from], ends[to]);
  const [text, start] = [spaced.trim(), starts[from] + spaced.length - spaced.trimStart().length];
  return { text, start, end: start + text.length, score };
}
