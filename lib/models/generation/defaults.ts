// How a model's own files say that it should generate.

import type { Sampling } from "../../engine/sampling.js";
import type { Config } from "../../hub/config.js";

export interface Defaults extends Sampling {
  readonly maxTokens: number;
  readonly stop: readonly string[];
}

const MAX_TOKENS = 256;
/** What transformers takes where a model asks for sampling and gives no `top_k`. */
const TOP_K = 50;

/** The other settings that change transformers' choice of tokens, each with the value at which it does nothing. */
const NEUTRAL = {
  num_beams: 1,
  penalty_alpha: 0,
  dola_layers: null,
  guidance_scale: 1,
  typical_p: 1,
  top_h: null,
  epsilon_cutoff: 0,
  eta_cutoff: 0,
  no_repeat_ngram_size: 0,
  encoder_no_repeat_ngram_size: 0,
  encoder_repetition_penalty: 1,
  min_length: 0,
  min_new_tokens: 0,
  exponential_decay_length_penalty: null,
  sequence_bias: null,
  bad_words_ids: null,
  force_words_ids: null,
  suppress_tokens: [],
  begin_suppress_tokens: [],
  forced_bos_token_id: null,
  forced_eos_token_id: null,
  token_healing: false,
  watermarking_config: null,
};

/** `file` is generation_config.json, or config.json in a model that has none. */
export function readDefaults(file: Config): Defaults {
  file.requireDefaults(NEUTRAL);
  const samples = file.flag("do_sample", false);
  const stop = typeof file.values.stop_strings === "string" ? [file.string("stop_strings")] : undefined;
  return {
    maxTokens: file.count("max_new_tokens", MAX_TOKENS),
    stop: (stop ?? file.strings("stop_strings", [])).filter(Boolean),
    temperature: samples && file.values.temperature !== 0 ? file.positive("temperature", 1) : 0,
    topK: file.index("top_k", samples ? TOP_K : 0) || Infinity,
    topP: file.fraction("top_p", 1),
    minP: file.fraction("min_p", 0),
    repetitionPenalty: file.positive("repetition_penalty", 1),
  };
}
