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

const BYTE_PIECES = Array.from(
  { length: 256 },
  (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`,
);

/** As SentencePiece's: ids 0 to 3 are <s>, <pad>, </s> and <unk>, then ▁, a, the full stop and ▁a. Byte b is id b + 8. */
export function sentencePieces(type) {
  const specials = ["<s>", "<pad>", "</s>", "<unk>"];
  const pieces = [...specials, "▁", "a", ".", "▁a", ...BYTE_PIECES.slice(0, 252)];
  const metaspace = { type: "Metaspace", replacement: "▁", prepend_scheme: "always" };
  const models = {
    Unigram: { unk_id: 3, vocab: pieces.map((piece, id) => [piece, id < 4 ? 0 : -1]) },
    BPE: { unk_token: "<unk>", vocab: numbered(pieces), merges: ["▁ a"] },
  };
  return {
    ...bytes({ isWrapped: true }),
    ...(type === "BPE" && { post_processor: null }),
    pre_tokenizer: metaspace,
    decoder: metaspace,
    model: { type, byte_fallback: true, ...models[type] },
  };
}

/** A copy of a byte tokenizer in which some ids are added tokens instead. */
export function withAdded(tokenizer, names, isSpecial = true) {
  const added = Object.entries(names).map(([id, name]) => ({
    ...special(name, Number(id)),
    special: isSpecial,
  }));
  const vocab = Object.fromEntries(
    Object.entries(tokenizer.model.vocab).map(([token, id]) => [names[id] ?? token, id]),
  );
  return {
    ...tokenizer,
    added_tokens: [...tokenizer.added_tokens, ...added],
    model: { ...tokenizer.model, vocab },
  };
}
