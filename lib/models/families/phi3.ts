// Phi-3 and Phi-4 (Abdin et al., 2024): Llama with its projections joined, LongRoPE, and perhaps a sliding window.
import * as nn from "../../nn/index.js";
import type { Config, DecoderSpec, Family } from "../family.js";
import { llama } from "./llama.js";

export default {
  kind: "decoder",
  read: phi3,
  publishedCode: "modeling_phi3.Phi3ForCausalLM",
} satisfies Family;

const NO_BIAS = { bias: false };

function phi3(given: Config): DecoderSpec {
  given.requireDefaults({ attention_bias: false, mlp_bias: false });
  const config = given.withDefaults({ rms_norm_eps: 1e-5, original_max_position_embeddings: 4096 });
  const window = config.optional("sliding_window", "count");
  const aliases = { su: "longrope", yarn: "longrope" };
  return llama(config, {
    scoring: () => ({ window }),
    ropes: (headDim) => [nn.readRope(config, headDim, { mayBePartial: true, aliases })],
    qkv: (weights, { hiddenSize, heads, kvHeads, headDim }) =>
      nn.linear(weights, "qkv_proj", hiddenSize, (heads + 2 * kvHeads) * headDim, NO_BIAS),
    mlp: (weights, { hiddenSize, intermediateSize }, activation) =>
      nn.joinedGatedMlp({
        up: nn.linear(weights, "gate_up_proj", hiddenSize, 2 * intermediateSize, NO_BIAS),
        activation,
        down: nn.linear(weights, "down_proj", intermediateSize, hiddenSize, NO_BIAS),
      }),
  });
}
