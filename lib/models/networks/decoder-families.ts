import type { Config } from "../files/config.js";
import type { DecoderSpec } from "./decoder.js";
import { gpt2 } from "./gpt2.js";
import { llama } from "./llama.js";

/** By `model_type`. */
export const DECODERS = { gpt2, llama };

export function decoderSpec(config: Config): DecoderSpec {
  config.requireDefaults({ is_causal: true });
  return config.entry("model_type", DECODERS)(config);
}
