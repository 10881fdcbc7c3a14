// tokenizer.json files with no merges: a token for each character, or for each byte.

const special = (content, id) => ({
  id,
  content,
  single_word: false,
  lstrip: false,
  rstrip: false,
  normalized: false,
  special: true,
});
const numbered = (tokens) => Object.fromEntries(tokens.map((token, id) => [token, id]));

export function wordPieces() {
  const specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"];
  const characters = [..."abcdefghijklmnopqrstuvwxyz0123456789.,?!"];
  return {
    version: "1.0",
    added_tokens: specials.map(special),
    normalizer: { type: "BertNormalizer", clean_text: true, handle_chinese_chars: true, lowercase: true },
    pre_tokenizer: { type: "BertPreTokenizer" },
    post_processor: { type: "BertProcessing", cls: ["[CLS]", 2], sep: ["[SEP]", 3] },
    decoder: { type: "WordPiece", prefix: "##", cleanup: true },
    model: {
      type: "WordPiece",
      unk_token: "[UNK]",
      continuing_subword_prefix: "##",
      max_input_chars_per_word: 100,
      vocab: numbered([...specials, ...characters, ...characters.map((character) => `##${character}`)]),
    },
  };
}

/** GPT-2's alphabet: a byte that prints stands for itself, and the others for the characters from U+0100 on. */
function byteAlphabet() {
  let spare = 256;
  const prints = (byte) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  return Array.from({ length: 256 }, (_, byte) => String.fromCharCode(prints(byte) ? byte : spare++));
}

/** Ids 0 to 3 are <s>, <pad>, </s> and <unk>. Byte b is id b + 4. */
export function bytes({ isWrapped }) {
  const specials = ["<s>", "<pad>", "</s>", "<unk>"];
  const byteLevel = { type: "ByteLevel", add_prefix_space: false, trim_offsets: true };
  const wrapping = { ...byteLevel, type: "RobertaProcessing", cls: ["<s>", 0], sep: ["</s>", 2] };
  return {
    version: "1.0",
    added_tokens: specials.map(special),
    normalizer: null,
    pre_tokenizer: byteLevel,
    post_processor: isWrapped ? wrapping : byteLevel,
    decoder: byteLevel,
    model: { type: "BPE", vocab: numbered([...specials, ...byteAlphabet()]), merges: [] },
  };
}
