export type { Embedder } from "./embedder.js";
export type { RunOptions, Truncation } from "./encoder-model.js";
export type { Progress } from "./files/progress.js";
export type { Message } from "./generation/chat.js";
export type { GenerateOptions, Generation } from "./generation/generation.js";
export type { Generator } from "./generator.js";
export { type LoadOptions, loadEmbedder, loadGenerator, loadReranker } from "./load.js";
export type { Ranking, Reranker } from "./reranker.js";
