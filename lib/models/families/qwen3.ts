// Qwen3 (Yang et al., 2025): Qwen2 with QK-norm in place of its biases.
import type { Config, DecoderSpec, Family } from "../family.js";
import { llama } from "./llama.js";
import { upperWindows } from "./qwen2.js";

export default { kind: "decoder", read: qwen3 } satisfies Family;

function qwen3(config: Config): DecoderSpec {
  return llama(config.withDefaults({ head_dim: 128 }), { hasQkNorm: true, scoring: upperWindows(config) });
}
