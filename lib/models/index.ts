import { limitArguments } from "../support/arguments.js";
import { type LoadOptions, loaderOf } from "./load.js";
import type { Classifier } from "./tasks/classifier.js";
import type { Embedder } from "./tasks/embedder.js";
import type { Generator } from "./tasks/generator.js";
import type { QuestionAnswerer } from "./tasks/question-answerer.js";
import type { Reranker } from "./tasks/reranker.js";
import type { TokenClassifier } from "./tasks/token-classifier.js";

export type { Progress } from "../hub/progress.js";
export type { PoolingName } from "../nn/pooling.js";
export type { WeightDType } from "../nn/weight-dtypes.js";
export type { Message } from "./generation/chat.js";
export type { Generation, Logprobs, TokenLogprob } from "./generation/generation.js";
export type { GenerateOptions } from "./generation/options.js";
export type { LoadOptions } from "./load.js";
export type { Classifier, TextOrPair } from "./tasks/classifier.js";
export type { Embedder, EmbedOptions, PromptOptions } from "./tasks/embedder.js";
export type { RunOptions, Truncation } from "./tasks/encoder-model.js";
export type { Generator } from "./tasks/generator.js";
export type { Classification } from "./tasks/labels.js";
export type { AnswerOptions, QuestionAnswerer } from "./tasks/question-answerer.js";
export type { Ranking, Reranker } from "./tasks/reranker.js";
export type { Span } from "./tasks/spans.js";
export type { Entity, TokenClassifier } from "./tasks/token-classifier.js";
export type { Tool, ToolCall, ToolChoice } from "./tools/tool.js";

/**
 * Loads a model that turns texts into vectors.
 *
 * `id` is a Hub id such as "sentence-transformers/all-MiniLM-L6-v2", or a folder. Rejects with `UNSUPPORTED` if the
 * model is of another kind, or asks for something that tenstile lacks.
 */
export const loadEmbedder: (id: string, options?: LoadOptions) => Promise<Embedder> = limitArguments(
  "loadEmbedder",
  loaderOf("embedder"),
  2,
);
/**
 * Loads a cross-encoder, which scores texts against a query.
 *
 * `id` is a Hub id such as "cross-encoder/ms-marco-MiniLM-L6-v2", or a folder. The model must be a sequence classifier
 * with one label.
 */
export const loadReranker: (id: string, options?: LoadOptions) => Promise<Reranker> = limitArguments(
  "loadReranker",
  loaderOf("reranker"),
  2,
);
/**
 * Loads a language model, which continues a prompt or answers a chat.
 *
 * `id` is a Hub id such as "HuggingFaceTB/SmolLM2-135M-Instruct", or a folder.
 */
export const loadGenerator: (id: string, options?: LoadOptions) => Promise<Generator> = limitArguments(
  "loadGenerator",
  loaderOf("generator"),
  2,
);

/** Loads a model that labels texts. `id` is a Hub id such as "distilbert/distilbert-base-uncased-finetuned-sst-2-english", or a folder. */
export const loadClassifier: (id: string, options?: LoadOptions) => Promise<Classifier> = limitArguments(
  "loadClassifier",
  loaderOf("classifier"),
  2,
);

/** Loads a model that labels words. `id` is a Hub id such as "dslim/bert-base-NER", or a folder. */
export const loadTokenClassifier: (id: string, options?: LoadOptions) => Promise<TokenClassifier> =
  limitArguments("loadTokenClassifier", loaderOf("token classifier"), 2);

/** Loads a model that finds answers in a text. `id` is a Hub id such as "distilbert/distilbert-base-cased-distilled-squad", or a folder. */
export const loadQuestionAnswerer: (id: string, options?: LoadOptions) => Promise<QuestionAnswerer> =
  limitArguments("loadQuestionAnswerer", loaderOf("question answerer"), 2);
