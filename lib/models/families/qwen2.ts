// Qwen2 and Qwen2.5 (Yang et al., 2024): Llama with biases on its queries, keys and values.
import * as nn from "../../nn/index.js";
import type { Config, DecoderSpec, Family } from "../family.js";
import { llama, type Variant } from "./llama.js";

export default { kind: "decoder", read: qwen2 } satisfies Family;

function qwen2(config: Config): DecoderSpec {
  return llama(config, { biases: { qkv: true, output: false, mlp: false }, scoring: upperWindows(config) });
}

/** Where a model asks for a sliding window, its upper layers have it. */
export function upperWindows(config: Config): Variant["scoring"] {
  const window = config.flag("use_sliding_window", false)
    ? config.optional("sliding_window", "count", 4096)
    : undefined;
  const first = config.index("max_window_layers", 28);
  const windowOf = nn.readWindows(config, window, (layer) => layer >= first);
  return (layer) => ({ window: windowOf(layer) });
}
