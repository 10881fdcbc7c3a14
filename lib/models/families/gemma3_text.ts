// Gemma 3 (Gemma Team, 2025): Gemma 2 with QK-norm in place of the cap on its scores, and five sliding layers for each
// full one, which have a RoPE of their own.
import * as nn from "../../nn/index.js";
import type { Config, DecoderSpec, Family } from "../family.js";
import { GEMMA_DEFAULTS, gemma } from "./gemma2.js";
import { llama } from "./llama.js";

export default { kind: "decoder", read: gemma3Text } satisfies Family;

/** A file with a vision tower leaves out all that is as usual. */
const DEFAULTS = {
  ...GEMMA_DEFAULTS,
  vocab_size: 262_208,
  num_attention_heads: 8,
  max_position_embeddings: 131_072,
  rope_theta: 1e6,
};

export function gemma3Text(given: Config): DecoderSpec {
  const config = given.withDefaults(DEFAULTS);
  config.requireDefaults({ attn_logit_softcapping: null });
  const period = config.count("sliding_window_pattern", 6);
  const windowOf = nn.readWindows(
    config,
    config.count("sliding_window"),
    (layer) => (layer + 1) % period !== 0,
  );
  const byType = config.section("rope_parameters");
  const sections = [
    config.section("rope_scaling").withDefaults(byType.section("full_attention").values),
    byType
      .section("sliding_attention")
      .withDefaults({ rope_theta: config.positive("rope_local_base_freq", 10_000) }),
  ];
  return llama(config, {
    ...gemma(config, windowOf),
    hasQkNorm: true,
    ropes: (headDim) => sections.map((section) => nn.readRope(config, headDim, { section })),
    ropeOf: (layer) => Number(windowOf(layer) !== undefined),
  });
}
