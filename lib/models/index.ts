import { limitArguments } from "../arguments.js";
import * as load from "./load.js";

export type { Embedder } from "./embedder.js";
export type { RunOptions, Truncation } from "./encoder-model.js";
export type { Progress } from "./files/progress.js";
export type { Message } from "./generation/chat.js";
export type { GenerateOptions, Generation } from "./generation/generation.js";
export type { Generator } from "./generator.js";
export type { LoadOptions } from "./load.js";
export type { Ranking, Reranker } from "./reranker.js";

/** A model that turns texts into vectors, by Hub id or from a folder. */
export const loadEmbedder = limitArguments("loadEmbedder", load.loadEmbedder, 2);
/** A cross-encoder that scores texts against a query, by Hub id or from a folder. */
export const loadReranker = limitArguments("loadReranker", load.loadReranker, 2);
/** A language model that continues a prompt or a chat, by Hub id or from a folder. */
export const loadGenerator = limitArguments("loadGenerator", load.loadGenerator, 2);
