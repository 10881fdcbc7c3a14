import type { GenerateOptions, Generator, Message } from "../models/index.js";
import { type ModelFlags, print } from "./model.js";

export type AnswerFlags = ModelFlags & Omit<GenerateOptions, "signal">;

/** Prints the new text as it comes, or one JSON object at the end. It gives the text, even if the signal cuts it short. */
export async function printAnswer(
  model: Generator,
  prompt: string | readonly Message[],
  { json, maxTokens, temperature, topK, topP, minP, repetitionPenalty, seed, stop }: AnswerFlags,
  signal?: AbortSignal,
): Promise<string> {
  const generation = model.generate(prompt, {
    maxTokens,
    temperature,
    topK,
    topP,
    minP,
    repetitionPenalty,
    seed,
    stop,
    signal,
  });
  let text = "";
  try {
    for await (const piece of generation) {
      text += piece;
      if (!json) await print(piece);
    }
  } catch (error) {
    if (error !== signal?.reason) throw error;
  }
  const { finishReason, promptTokens, cachedTokens, completionTokens } = generation;
  await print(
    `${json ? JSON.stringify({ text, finishReason, promptTokens, cachedTokens, completionTokens }) : ""}\n`,
  );
  return text;
}
