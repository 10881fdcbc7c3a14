// Mistral (Jiang et al., 2023): Llama with a sliding window in every layer.
import type { Config, DecoderSpec, Family } from "../family.js";
import { llama } from "./llama.js";

export default { kind: "decoder", read: mistral } satisfies Family;

function mistral(config: Config): DecoderSpec {
  config.requireDefaults({ layer_types: null, attention_bias: false, mlp_bias: false });
  const window = config.optional("sliding_window", "count", 4096);
  return llama(config.withDefaults({ num_key_value_heads: 8 }), { scoring: () => ({ window }) });
}
