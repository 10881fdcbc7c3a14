// Gemma 2 (Gemma Team, 2024): Llama with norms after its blocks too, GeGLU, a sliding window in every other layer, and
// soft caps on its scores and its logits.
import * as nn from "../../nn/index.js";
import type { Config, DecoderSpec, Family } from "../family.js";
import { llama, type Variant } from "./llama.js";

export default { kind: "decoder", read: gemma2 } satisfies Family;

export const GEMMA_DEFAULTS = {
  head_dim: 256,
  num_key_value_heads: 4,
  tie_word_embeddings: true,
  sliding_window: 4096,
};

function gemma2(given: Config): DecoderSpec {
  const config = given.withDefaults({ ...GEMMA_DEFAULTS, final_logit_softcapping: 30 });
  const windowOf = nn.readWindows(
    config,
    config.optional("sliding_window", "count"),
    (layer) => layer % 2 === 0,
  );
  return llama(config, gemma(config, windowOf, config.optional("attn_logit_softcapping", "positive", 50)));
}

/** What Gemma 2 and 3 share. */
export function gemma(
  config: Config,
  windowOf: (layer: number) => number | undefined,
  softcap?: number,
): Variant {
  config.requireDefaults({ use_bidirectional_attention: false });
  const scale = config.positive("query_pre_attn_scalar", 256) ** -0.5;
  const embeddingScale = Math.sqrt(config.count("hidden_size"));
  const logitCap = config.optional("final_logit_softcapping", "positive");
  return {
    norm: nn.offsetRmsNorm,
    hasPostNorms: true,
    activation: config.entry("hidden_activation", nn.ACTIVATIONS, "gelu_pytorch_tanh"),
    scoring: (layer) => ({ window: windowOf(layer), scale, softcap }),
    afterEmbedding: (x) => x.mul(embeddingScale),
    afterHead: (logits) => (logitCap ? logits.div(logitCap).tanh().mul(logitCap) : logits),
  };
}
