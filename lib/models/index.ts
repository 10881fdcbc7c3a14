import { limitArguments } from "../support/arguments.js";
import * as load from "./load.js";

export type { Progress } from "../hub/progress.js";
export type { WeightDType } from "../nn/weight-dtypes.js";
export type { Message } from "./generation/chat.js";
export type { Generation, Logprobs, TokenLogprob } from "./generation/generation.js";
export type { GenerateOptions } from "./generation/options.js";
export type { LoadOptions } from "./load.js";
export type { Embedder } from "./tasks/embedder.js";
export type { RunOptions, Truncation } from "./tasks/encoder-model.js";
export type { Generator } from "./tasks/generator.js";
export type { Ranking, Reranker } from "./tasks/reranker.js";
export type { Tool, ToolCall, ToolChoice } from "./tools/tool.js";

/**
 * Loads a model that turns texts into vectors.
 *
 * `id` is a Hub id such as "sentence-transformers/all-MiniLM-L6-v2", or a folder. Rejects with `UNSUPPORTED` if the
 * model is of another kind, or asks for something that tenstile lacks.
 */
export const loadEmbedder = limitArguments("loadEmbedder", load.loadEmbedder, 2);
/**
 * Loads a cross-encoder, which scores texts against a query.
 *
 * `id` is a Hub id such as "cross-encoder/ms-marco-MiniLM-L6-v2", or a folder. The model must be a sequence classifier
 * with one label.
 */
export const loadReranker = limitArguments("loadReranker", load.loadReranker, 2);
/**
 * Loads a language model, which continues a prompt or answers a chat.
 *
 * `id` is a Hub id such as "HuggingFaceTB/SmolLM2-135M-Instruct", or a folder.
 */
export const loadGenerator = limitArguments("loadGenerator", load.loadGenerator, 2);
