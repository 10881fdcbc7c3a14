// The limit that memory sets on decoding: each thread's `memchr` runs through its share of as many bytes as the weights.
import { once } from "node:events";
import { parentPort, Worker, workerData } from "node:worker_threads";

const MARK = 2;

/** @type {(bytes: number, passes: number, threads: number) => import("../measure.js").Contender} */
export function memoryReader(bytes, passes, threads) {
  const share = Math.floor(bytes / threads);
  const workers = Array.from(
    { length: threads },
    () => new Worker(new URL(import.meta.url), { workerData: { share, passes } }),
  );
  async function read(worker) {
    worker.postMessage(null);
    return (await once(worker, "message"))[0];
  }
  return {
    name: "reading the weights",
    run: () => Promise.all(workers.map(read)),
    check(counts) {
      if (counts.some((count) => count !== share * passes)) throw new Error("Some bytes were not read");
    },
  };
}

if (workerData?.share) {
  const memory = Buffer.alloc(workerData.share, 1);
  memory[memory.length - 1] = MARK;
  parentPort.on("message", () => {
    let count = 0;
    for (let pass = 0; pass < workerData.passes; pass++) count += memory.indexOf(MARK) + 1;
    parentPort.postMessage(count);
  });
}
