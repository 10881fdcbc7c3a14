import { resolveObjectURL } from "node:buffer";
import { Worker } from "node:worker_threads";

const WORKER_GLOBALS = `
  const { parentPort } = require("node:worker_threads");
  const self = {};
  const postMessage = (message) => parentPort.postMessage(message);
  parentPort.on("message", (data) => self.onmessage({ data }));
`;

/** As much of a browser's Worker as jax-js needs to use threads, which it otherwise does not under Node. */
class WebWorker {
  #started;

  /** @param {string} url */
  constructor(url) {
    this.#started = resolveObjectURL(url)
      .text()
      .then((source) => {
        const worker = new Worker(WORKER_GLOBALS + source, { eval: true });
        return worker.on("message", (data) => this.onmessage({ data }));
      });
  }

  /** @param {unknown} message */
  postMessage(message) {
    this.#started.then((worker) => worker.postMessage(message));
  }
}

/**
 * @param {import("../rows/tensors.js").Work} work
 * @param {import("../measure.js").Settings} settings
 * @returns {Promise<import("../measure.js").Contender>}
 */
export async function jaxJs(work, { threads }) {
  if (threads > 1) {
    globalThis.Worker = WebWorker;
    Object.defineProperty(globalThis, "navigator", { value: { hardwareConcurrency: threads } });
  }
  // It looks for Worker as it loads.
  const jax = await import("@jax-js/jax");
  await jax.init("wasm");
  jax.defaultDevice("wasm");
  const upload = ({ data, shape }) => jax.numpy.array(data, { shape });
  const resident = upload(work.input);
  const weights = Object.values(work.weights).map(upload);
  const compiled = jax.jit((...operands) => work.jax(jax, ...operands));
  const input = () => (work.timesUpload ? upload(work.input) : resident.ref);
  return { name: "jax-js", run: () => compiled(input(), ...weights.map((weight) => weight.ref)).data() };
}
