// Many BERT models have only vocab.txt, from which transformers makes this tokenizer.json.

import { TenstileError } from "../../support/errors.js";
import type { Settings } from "./settings.js";

/** The options of tokenizer_config.json and the special tokens are added later, as for any tokenizer.json. */
export function wordPieceDefinition(where: string, vocabulary: string, { namedTokens }: Settings): string {
  const pieces = vocabulary.replace(/(\r\n|[\r\n])$/, "").split(/\r\n|[\r\n]/);
  function placed(role: string): [string, number] {
    const id = pieces.lastIndexOf(namedTokens[role]);
    if (id >= 0) return [namedTokens[role], id];
    throw new TenstileError("INVALID_FILE", `${where}: it has no line for the ${role} ${namedTokens[role]}`);
  }
  return JSON.stringify({
    version: "1.0",
    normalizer: { type: "BertNormalizer", clean_text: true },
    pre_tokenizer: { type: "BertPreTokenizer" },
    post_processor: { type: "BertProcessing", cls: placed("cls_token"), sep: placed("sep_token") },
    decoder: { type: "WordPiece", prefix: "##", cleanup: true },
    model: {
      type: "WordPiece",
      unk_token: placed("unk_token")[0],
      continuing_subword_prefix: "##",
      max_input_chars_per_word: 100,
      vocab: Object.fromEntries(pieces.map((piece, id) => [piece, id])),
    },
  });
}
