/**
 * Embeds a batch with transformers.js, as its documentation shows.
 * @param {string} id
 * @param {number} threads
 * @param {"fp32" | "q8"} dtype
 * @returns {Promise<(texts: string[]) => Promise<Float32Array[]>>}
 */
export async function transformersJs(id, threads, dtype) {
  const { pipeline } = await import("@huggingface/transformers");
  const extract = await pipeline("feature-extraction", id, {
    dtype,
    session_options: { intraOpNumThreads: threads, interOpNumThreads: 1, graphOptimizationLevel: "all" },
  });
  return async (texts) => {
    const { data, dims } = await extract(texts, { pooling: "mean", normalize: true });
    return texts.map((_, row) => data.subarray(row * dims[1], (row + 1) * dims[1]));
  };
}
