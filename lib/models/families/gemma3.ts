// Gemma 3 with a vision tower, of which only the language model is loaded.
import type { Config, DecoderSpec, Family } from "../family.js";
import { gemma3Text } from "./gemma3_text.js";

export default { kind: "decoder", read: gemma3 } satisfies Family;

function gemma3(config: Config): DecoderSpec {
  const text = gemma3Text(config.section("text_config"));
  return {
    ...text,
    build(weights) {
      for (const module of ["model", "language_model"]) weights.dropPrefix(module);
      return text.build(weights);
    },
  };
}
