// Models for weigh.js.

/** @typedef {{ name: string, model: { id: string, kind: "embedder" | "generator", dtype?: string, isOffline: boolean } }} ModelRow */

/**
 * Asking the Hub for a model's revision starts Node's `fetch`, which takes memory too. So each model is weighed again
 * from the cache alone.
 * @type {ModelRow[]}
 */
export const MEMORY_ROWS = [
  ["sentence-transformers/all-MiniLM-L6-v2", "embedder"],
  ["distilbert/distilgpt2", "generator"],
  ["HuggingFaceTB/SmolLM2-135M-Instruct", "generator"],
  ["HuggingFaceTB/SmolLM2-135M-Instruct", "generator", "q4"],
  ["HuggingFaceTB/SmolLM2-360M-Instruct", "generator", "q8"],
].flatMap(([id, kind, dtype]) =>
  [false, true].map((isOffline) => ({
    name: `memory, ${id.split("/")[1]}${dtype ? ` in ${dtype}` : ""}${isOffline ? ", offline" : ""}`,
    model: { id, kind, dtype, isOffline },
  })),
);
