// Loads one model, uses it once and sends its parent how the process grew. It loads no peer: garbage from one would
// leave room in the heap, and hide some of the growth.
import { MEMORY_ROWS } from "./rows/memory.js";

/** @typedef {{ weightBytes: number, importedBytes: number, keptBytes: number, peakBytes: number }} Footprint */

const { name, settings } = JSON.parse(process.argv[2]);
const { id, kind, dtype, isOffline } = MEMORY_ROWS.find((row) => row.name === name).model;
if (isOffline) process.env.HF_HUB_OFFLINE = "1";

const bareBytes = process.memoryUsage.rss();
const { openDevice } = await import("../dist/index.js");
const { loadEmbedder, loadGenerator } = await import("../dist/models/index.js");
const restingBytes = process.memoryUsage.rss();

const device = await openDevice(settings.device, { threads: settings.threads });
const model = await (kind === "embedder" ? loadEmbedder : loadGenerator)(id, { device, dtype });
const weightBytes = device.stats().liveBytes;
const results = kind === "embedder" ? await model.embed(["A cat sleeps on the warm stairs."]) : [];
if (kind === "generator") {
  for await (const piece of model.generate("The capital of France is", { maxTokens: 2 })) results.push(piece);
}
if (results.length === 0) throw new Error("The model gave nothing");

/** @type {Footprint} */
const footprint = {
  weightBytes,
  importedBytes: restingBytes - bareBytes,
  keptBytes: process.memoryUsage.rss() - restingBytes,
  peakBytes: process.resourceUsage().maxRSS * 1024 - restingBytes,
};
await model.close();
process.send(footprint, () => process.exit());
