// 64 clients for a minute against `tenstile serve` on 127.0.0.1. Every answer must be right or a clean 429, /health
// must answer within 100 ms, and memory must be flat. Further arguments go to the server: `--max-queue 32` gives 429s.
import { once } from "node:events";
import { loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { loadEmbedder, loadReranker } from "tenstile/models";
import { largestGap, serve } from "../test/server/support.js";
import { isFlat, quantile, watchMemory } from "./load/memory.js";

const EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2";
const RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2";
const [CLIENTS, SECONDS] = [64, 60];
const HEALTH_MS = 100;
const [EMBEDDING_GAP, SCORE_GAP] = [1e-5, 1e-3];

const WORDS = "the card sends each tile to a core and naïve cafés serve 猫 🐈 at noon".split(" ");
const QUERY = "where does a tile go?";
/** From 3 words to 50, and one that is too long for either model. */
const TEXTS = Array.from({ length: 48 }, (_, i) =>
  Array.from({ length: i === 47 ? 2000 : 3 + i }, (_, j) => WORDS[(i * j + i + j) % WORDS.length]).join(" "),
);

/** Each kind of request, with the test of its answer against what the library gives for each text alone. */
async function prepareRequests() {
  const [embedder, reranker] = [await loadEmbedder(EMBEDDER), await loadReranker(RERANKER)];
  const [vectors, scores] = [[], []];
  for (const text of TEXTS) {
    vectors.push((await embedder.embed([text]))[0]);
    scores.push((await reranker.rank(QUERY, [text]))[0].score);
  }
  const areVectors = (rows, picks) =>
    rows.length === picks.length &&
    picks.every((pick, i) => largestGap(rows[i], vectors[pick]) < EMBEDDING_GAP);
  const areScores = (rows, picks) =>
    rows.length === picks.length &&
    rows.every(({ index, score }) => Math.abs(score - scores[picks[index]]) < SCORE_GAP);
  const embeddingsOf = ({ data }) => data.map(({ embedding }) => embedding);
  return [
    ["/v1/embeddings", (input) => ({ input }), (body, picks) => areVectors(embeddingsOf(body), picks)],
    ["/embed", (inputs) => ({ inputs }), areVectors],
    ["/rerank", (texts) => ({ query: QUERY, texts, raw_scores: true }), areScores],
  ];
}

/** @param {number} client @param {number} end */
async function runClient(client, end, server, requests, counts) {
  for (let turn = client; Date.now() < end; turn++) {
    const [path, toBody, isRight] = requests[turn % requests.length];
    const picks = Array.from(
      { length: 1 + (turn % 4) },
      (_, i) => (7 * turn + 13 * i + client) % TEXTS.length,
    );
    const { status, body, headers } = await server.post(path, toBody(picks.map((pick) => TEXTS[pick])));
    const isRefused =
      status === 429 && (body.error_type === "Overloaded" || body.error.code === "queue_full");
    if (isRefused) await sleep(1000 * headers.get("retry-after"));
    if (isRefused) counts.refused++;
    else counts[status === 200 && isRight(body, picks) ? "right" : "wrong"]++;
  }
}

/** In a thread of its own, so that the clients' work does not count as the server's delay. @param {string} url */
async function watchHealth(url) {
  const probe = async () => {
    const start = performance.now();
    const { status } = await (await fetch(`${url}/health`)).json();
    return status === "ok" ? performance.now() - start : Infinity;
  };
  // The first call loads fetch itself.
  await probe();
  parentPort.postMessage("ready");
  const times = [];
  for (const end = Date.now() + 1000 * SECONDS; Date.now() < end; await sleep(50)) times.push(await probe());
  parentPort.postMessage(times);
}

async function main() {
  const requests = await prepareRequests();
  const server = await serve(["--model", EMBEDDER, "--model", RERANKER, ...process.argv.slice(2)]);
  try {
    const watcher = new Worker(new URL(import.meta.url), { workerData: server.url });
    await once(watcher, "message");
    const end = Date.now() + 1000 * SECONDS;
    const counts = { right: 0, refused: 0, wrong: 0 };
    const clients = Array.from({ length: CLIENTS }, (_, client) =>
      runClient(client, end, server, requests, counts),
    );
    const [[times], memory] = await Promise.all([
      once(watcher, "message"),
      watchMemory(end, server),
      ...clients,
    ]);

    const [median, p99, worst] = [0.5, 0.99, 1].map((share) => quantile(times, share).toFixed(1));
    const [texts, batches] = await Promise.all(
      ["sum", "count"].map((of) => server.metric(`tenstile_batch_inputs_${of}`)),
    );
    console.log(`${CLIENTS} clients for ${SECONDS} s, at a load average of ${loadavg()[0].toFixed(1)}`);
    console.log(`Answers: ${counts.right} right, ${counts.refused} refused with 429, ${counts.wrong} wrong`);
    console.log(`Batches: ${batches}, of ${texts} texts`);
    console.log(`/health, ${times.length} times: median ${median} ms, 99% within ${p99}, worst ${worst}`);
    console.log(`Resident memory by quarter: ${memory.join(", ")} MB`);
    if (counts.wrong > 0 || counts.right === 0 || worst >= HEALTH_MS || !isFlat(memory)) process.exitCode = 1;
  } finally {
    await server.stop();
  }
}

await (isMainThread ? main() : watchHealth(workerData));
