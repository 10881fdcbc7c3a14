import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect } from "chai";
import { loadModel } from "#lib/models/load.js";
import { expectRejection } from "../support/compare.js";
import { sharedDevice } from "../support/devices.js";
import { textOf } from "./recorded.js";
import { tinyModel } from "./tiny.js";
import { bytes, sentencePieces, wordPieces } from "./tiny-tokenizers.js";

const load = async (name, files) =>
  loadModel(await tinyModel(name, {}, files), { device: await sharedDevice("cpu") });
const UNIGRAM = {
  "tokenizer.json": sentencePieces("Unigram"),
  "tokenizer_config.json": { tokenizer_class: "PreTrainedTokenizerFast" },
};

describe("tokenize", () => {
  it("gives the whole of a text's ids on every kind of model", async () => {
    const [embedder, reranker, generator] = [
      await load("bert"),
      await load("bert-reranker"),
      await load("gpt2"),
    ];
    expect(await embedder.tokenize("a ".repeat(99))).to.deep.equal([2, ...Array(99).fill(5), 3]);
    expect(await reranker.tokenize("a")).to.deep.equal([2, 5, 3]);
    expect(await reranker.tokenize("a", "b")).to.deep.equal([2, 5, 3, 6, 3]);
    expect(await generator.tokenize("a\ud800")).to.deep.equal([101, 243, 195, 193]);
    for (const model of [embedder, reranker, generator]) {
      await expectRejection(model.tokenize(5), "INVALID_ARGUMENT", /^tokenize: .*received 5/);
      await expectRejection(
        model.tokenize("a".repeat(2 ** 22 + 1)),
        "OUT_OF_RANGE",
        /at most 4194304 characters/,
      );
      await model.close();
      await expectRejection(model.tokenize("a"), "DISPOSED", /closed/);
    }
  });

  it("keeps the name of a control token as text in a query or a document", async () => {
    const reranker = await load("bert-reranker");
    const spelt = await reranker.tokenize("[ cls ]", "a [ sep ] b [ pad ]");
    expect(await reranker.tokenize("[CLS]", "a [SEP] b [PAD]")).to.deep.equal(spelt);
    expect(await reranker.tokenize("[MASK]")).to.deep.equal([2, 4, 3]);
    // Unigram's own vocabulary holds these names too.
    for (const model of [await load("roberta"), await load("roberta", UNIGRAM)])
      expect((await model.tokenize("<s>a</s><pad>")).filter((id) => id < 3)).to.deep.equal([0, 2]);
  });

  it("reads one in the model's own prompt as that token", async () => {
    const general = { prompts: { query: "a [SEP]" }, default_prompt_name: "query" };
    const model = await load("bert", { "config_sentence_transformers.json": general });
    expect(await model.tokenize("b")).to.deep.equal([2, 5, 3, 6, 3]);
  });

  it("tokenizes a query once for all its texts", async () => {
    const reranker = await load("bert-reranker");
    const { tokenizer } = reranker;
    const [seen, encodeEach] = [[], tokenizer.encodeEach.bind(tokenizer)];
    tokenizer.encodeEach = (texts, prefix) => seen.push(...texts) && encodeEach(texts, prefix);
    await reranker.rank("query", ["a", "b", "c"]);
    expect(seen).to.deep.equal(["query", "a", "b", "c"]);
  });

  it("takes long runs of marks and very long words, while timers fire", async () => {
    const marks = `a${"\u0301\u0316".repeat(80_000)}`;
    const [wordPiece, bpe, unigram] = [
      await load("bert"),
      await load("gpt2"),
      await load("roberta", UNIGRAM),
    ];
    let ticks = 0;
    const timer = setInterval(() => ticks++, 1).unref();
    expect(await wordPiece.tokenize(marks)).to.deep.equal([2, 5, 3]);
    expect(await wordPiece.tokenize("a".repeat(200_000))).to.deep.equal([2, 1, 3]);
    expect(await bpe.tokenize(marks)).to.have.length(320_001);
    expect(await unigram.tokenize("a.".repeat(70_000))).to.have.length(140_002);
    clearInterval(timer);
    expect(ticks).to.be.above(20);
  });

  it("drops a long text that is waiting its turn when its caller gives up", async () => {
    const long = "a ".repeat(100_000);
    const [embedder, reranker, generator] = [
      await load("bert"),
      await load("bert-reranker"),
      await load("llama"),
    ];
    const controller = new AbortController();
    const { signal } = controller;
    // Each rejects with OUT_OF_RANGE if its text is tokenized.
    const options = { signal, truncate: false };
    const answer = (prompt) => textOf(generator.generate(prompt, { signal }));
    for (const model of [embedder, reranker, generator]) await model.tokenize(long.slice(0, 40_000));
    const first = embedder.tokenize(long);
    const calls = [
      embedder.embed([long], options),
      reranker.rank(long, ["a"], options),
      reranker.rank("a", [long], options),
      answer(long),
      answer([{ role: "user", content: long }]),
    ];
    setImmediate(() => controller.abort("enough"));
    const reasons = await Promise.all(calls.map((call) => call.catch((reason) => reason)));
    expect(reasons).to.deep.equal(calls.map(() => "enough"));
    expect(await first).to.have.length(100_002);
  });

  it("lets a program end that never closes its model", async () => {
    const script = `import { loadEmbedder } from "tenstile/models";
      const model = await loadEmbedder(process.argv[1]);
      console.log((await model.tokenize("a ".repeat(20000))).length);`;
    const args = ["--input-type=module", "-e", script, await tinyModel("bert")];
    expect(await promisify(execFile)(process.execPath, args)).to.deep.equal({
      stdout: "20002\n",
      stderr: "",
    });
  });
});

const settings = (values) => ({ "tokenizer_config.json": values });
const llama = (values) => ({
  "tokenizer.json": sentencePieces("BPE"),
  ...settings({ tokenizer_class: "LlamaTokenizerFast", ...values }),
});
const PADDED = {
  ...wordPieces(),
  truncation: { max_length: 3, strategy: "LongestFirst", stride: 0 },
  padding: { strategy: { Fixed: 9 }, direction: "Right", pad_id: 0, pad_type_id: 0, pad_token: "[PAD]" },
};
const LISTED = { added_tokens_decoder: { 85: { content: "new", special: false } } };

/** Each with the ids that transformers or sentence-transformers gives. */
const SETTINGS = [
  ["byte_fallback in Unigram", "roberta", UNIGRAM, "a é", [0, 7, 4, 203, 177, 2]],
  ["padding and truncation", "bert", { "tokenizer.json": PADDED }, "a b c", [2, 5, 6, 7, 3]],
  ["do_lower_case", "bert", settings({ do_lower_case: false }), "A a", [2, 1, 5, 3]],
  ["strip_accents", "bert", settings({ strip_accents: false }), "é e", [2, 1, 9, 3]],
  ["tokenize_chinese_chars", "bert", settings({ tokenize_chinese_chars: false }), "東京", [2, 1, 3]],
  ["add_prefix_space", "gpt2", settings({ add_prefix_space: true }), "a", [36, 101]],
  ["added_tokens_decoder", "bert", settings(LISTED), "a NEW", [2, 5, 85, 3]],
  ["added_tokens.json", "bert", { "added_tokens.json": { new: 85 } }, "a new", [2, 5, 85, 3]],
  ["Llama's spaces", "llama", llama({}), "a<s>a", [7, 0, 5]],
  ["Llama's legacy spaces", "llama", llama({ legacy: true }), "a<s>a", [7, 0, 7]],
  [
    "a Transformer module's do_lower_case",
    "roberta",
    { "sentence_bert_config.json": { do_lower_case: true } },
    "AΣ",
    [0, 101, 211, 135, 2],
  ],
];

/** A table that replaces "a" with what starts at `at` in "b\0é\0". The children of its node are at `offset` from it. */
function charsmap({ at = 0, offset = 1, root = 0 }) {
  const trie = new Uint32Array(256);
  trie[0] = root;
  trie[97] = (offset << 10) | 256 | 97;
  trie[96] = 2 ** 31 + at;
  const table = Buffer.concat([Buffer.of(0, 4, 0, 0), Buffer.from(trie.buffer), Buffer.from("b\0é\0")]);
  return { normalizer: { type: "Precompiled", precompiled_charsmap: table.toString("base64") } };
}

const BYTES = bytes({ isWrapped: false });
const TEXT_B = [{ Sequence: { id: "B", type_id: 0 } }];
const FAULTS = [
  [{ normalizer: { type: "Precompiled", precompiled_charsmap: null } }, /Precompiled/],
  [{ normalizer: { type: "Precompiled", precompiled_charsmap: "AAQAAA==" } }, /Precompiled/],
  ...[{ at: 3 }, { at: 6 }, { offset: 256 }, { root: 256 << 10 }, { root: 2 ** 31 }].map((fault) => [
    charsmap(fault),
    /Precompiled/,
  ]),
  [{ normalizer: { type: "Unheard" } }, /Normalizer/],
  [
    { post_processor: { type: "TemplateProcessing", single: TEXT_B, pair: [], special_tokens: {} } },
    /Template/,
  ],
  [{ post_processor: { type: "BertProcessing", cls: ["x", 999], sep: ["y", 2] } }, /post-processor/],
  [{ model: { ...BYTES.model, continuing_subword_prefix: "##", merges: ["a b"] } }, /merge of "a b"/],
  [{ model: { ...wordPieces().model, unk_token: "absent" }, added_tokens: [] }, /UNK/],
];

describe("a tokenizer's files", () => {
  for (const [what, name, files, text, ids] of SETTINGS)
    it(`mean what they do in Python: ${what}`, async () => {
      expect(await (await load(name, files)).tokenize(text)).to.deep.equal(ids);
    });

  it("may leave out the types of a pair's tokens", async () => {
    const model = await load("bert-reranker", settings({ model_input_names: ["input_ids"] }));
    const { value } = await model.inputsOf("a", ["b"]).next();
    expect(value.types).to.deep.equal([0, 0, 0, 0, 0]);
  });

  it("may hold a table of replacements", async () => {
    const model = await load("gpt2", { "tokenizer.json": { ...BYTES, ...charsmap({ at: 2 }) } });
    expect(await model.tokenize("ac")).to.deep.equal(await model.tokenize("éc"));
  });

  it("are found faulty, and never end the process", async () => {
    for (const [change, pattern] of FAULTS)
      await expectRejection(
        load("gpt2", { "tokenizer.json": { ...BYTES, ...change } }),
        "INVALID_FILE",
        pattern,
      );
    await expectRejection(
      load("gpt2", settings({ split_special_tokens: true })),
      "UNSUPPORTED",
      /split_special/,
    );
  });
});
