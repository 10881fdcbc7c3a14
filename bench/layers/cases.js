// One layer of each network, with seeded random values. bf16 holds every value, so all who run it start from the same.
import { randn, scope } from "../../dist/index.js";
import { bert, llama } from "../model/networks.js";

/**
 * `tensors` has the layer's weights by their names inside it, its input `x`, and a decoder's `cache`.
 * @typedef {object} Case
 * @property {string} name
 * @property {"encoder" | "decoder"} kind
 * @property {import("../model/networks.js").Network} network
 * @property {string} prefix What the names of the layer's weights start with in the network.
 * @property {number} sequences
 * @property {number} length The keys that each token attends to.
 * @property {Record<string, import("../../dist/index.js").Tensor>} tensors
 */

/** With scores of this spread a query attends to few keys. An even mean of them all would be near 0, and hide errors. */
const SCORE_SPREAD = 2;

/** @type {(name: string, shape: number[]) => [mean: number, spread: number]} */
function distributionOf(name, shape) {
  if (name === "x" || name === "cache") return [0, 1];
  if (name.endsWith("bias")) return [0, 0.1];
  if (shape.length === 1) return [1, 0.1];
  return [0, (/query|q_proj/.test(name) ? SCORE_SPREAD : 1) / Math.sqrt(shape[1])];
}

/** @type {(layer: Omit<Case, "tensors">, inputs: import("../model/networks.js").Parameter[]) => Case} */
function withTensors(layer, inputs) {
  const { network, prefix } = layer;
  const weights = network.parameters
    .filter(([name]) => name.startsWith(prefix))
    .map(([name, ...shape]) => [name.slice(prefix.length), ...shape]);
  const tensors = [...weights, ...inputs].map(([name, ...shape], seed) => {
    const [mean, spread] = distributionOf(name, shape);
    return [name, scope(() => randn(shape, { seed, device: "cpu" }).mul(spread).add(mean).cast("bf16"))];
  });
  return { ...layer, tensors: Object.fromEntries(tensors) };
}

/** @type {(sequences: number, length: number) => Case} */
export function encoderCase(sequences, length) {
  const network = bert(768, 1);
  network.config.layer_norm_eps = 1e-12;
  const name = `BERT-base, ${sequences} x ${length}`;
  return withTensors({ name, kind: "encoder", network, prefix: "encoder.layer.0.", sequences, length }, [
    ["x", sequences * length, network.config.hidden_size],
  ]);
}

/** One sequence decodes the last token of its context, whose row of the cache it must overwrite. @type {(length: number) => Case} */
export function decoderCase(length) {
  const network = llama(1);
  const config = Object.assign(network.config, { rms_norm_eps: 1e-5, rope_theta: 500_000 });
  const name = `Llama 3.2 1B in bfp8_b, context ${length.toLocaleString("en")}`;
  return withTensors({ name, kind: "decoder", network, prefix: "layers.0.", sequences: 1, length }, [
    ["x", 1, config.hidden_size],
    ["cache", 2 * config.num_key_value_heads, length, config.hidden_size / config.num_attention_heads],
  ]);
}
