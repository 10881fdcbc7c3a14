// Where @huggingface/tokenizers gives other tokens than the Rust library that models are trained with.
import { Tokenizer as Pipeline } from "@huggingface/tokenizers";
import { isPlainObject } from "../arguments.js";

const UNPRINTABLE = /(?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\ufffd]/gu;
const IDEOGRAPHS =
  /[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}]/gu;

/** The package's misses the ideographs above U+FFFF, and gives a word's last sigma its final form. */
function bertNormalizer(options: Record<string, unknown>): (text: string) => string {
  const { clean_text, handle_chinese_chars, strip_accents, lowercase } = options;
  return (text) => {
    let result = clean_text ? text.replace(UNPRINTABLE, "").replace(/\s/g, " ") : text;
    if (handle_chinese_chars) result = result.replace(IDEOGRAPHS, " $& ");
    if (strip_accents ?? lowercase) result = result.normalize("NFD").replace(/\p{Mn}/gu, "");
    return lowercase ? result.replaceAll("Σ", "σ").toLowerCase() : result;
  };
}

/** The package's `Digits` knows only 0 to 9. */
function withAllNumerals(step: unknown): unknown {
  if (!isPlainObject(step)) return step;
  if (Array.isArray(step.pretokenizers))
    return { ...step, pretokenizers: step.pretokenizers.map(withAllNumerals) };
  if (step.type !== "Digits") return step;
  const pattern = { Regex: step.individual_digits ? "\\p{N}" : "\\p{N}+" };
  return { type: "Split", pattern, behavior: "Isolated", invert: false };
}

/** From tokenizer.json and tokenizer_config.json. */
export function repairedPipeline(definition: Readonly<Record<string, unknown>>, settings: object): Pipeline {
  const pipeline = new Pipeline(
    { ...definition, pre_tokenizer: withAllNumerals(definition.pre_tokenizer) },
    settings,
  );
  const { normalizer } = definition;
  if (isPlainObject(normalizer) && normalizer.type === "BertNormalizer")
    pipeline.normalizer = bertNormalizer(normalizer);
  return pipeline;
}
