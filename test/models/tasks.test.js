import { expect } from "chai";
import {
  loadClassifier,
  loadEmbedder,
  loadGenerator,
  loadQuestionAnswerer,
  loadReranker,
  loadTokenClassifier,
} from "tenstile/models";
import { expectRejection } from "../support/compare.js";
import { onEachDevice } from "../support/devices.js";
import {
  cosine,
  expectAnswers,
  expectEmbeddings,
  expectEntities,
  expectLabels,
  floats,
  LONG_TEXT,
  lengthOf,
  recordOf,
  TEXTS,
  textOf,
} from "./recorded.js";
import { TINY_MODELS, tinyModel } from "./tiny.js";

const device = "cpu";

onEachDevice("tasks beside PyTorch", (on) => {
  for (const name of ["mpnet", "modernbert"])
    it(`embed with ${name}`, () => expectEmbeddings(`tiny/${name}`, on));
  // Random weights leave labels so close that bf16 would swap them.
  for (const name of ["bert", "modernbert"]) {
    it(`classify texts with ${name}`, () => expectLabels(`tiny/${name}-classifier`, on, "f32"));
    it(`classify words with ${name}`, () => expectEntities(`tiny/${name}-tagger`, on, "f32"));
  }
  it("answer questions", () => expectAnswers("tiny/bert-answerer", on, "f32"));
});

describe("an embedder's options", () => {
  const { prompted, states, embeddings } = recordOf("tiny/mpnet");
  let model;
  before(async () => {
    model = await loadEmbedder(await tinyModel("mpnet"), { device });
  });
  const vectorOf = async (options) => (await model.embed([TEXTS[0]], options))[0];

  it("choose a prompt by name", async () => {
    expect(cosine(await vectorOf({ promptName: "query" }), floats(prompted))).to.be.above(0.99999);
    expect(await model.tokenize("a", { promptName: "query" })).to.deep.equal(
      await model.tokenize("query: a"),
    );
    await expectRejection(vectorOf({ promptName: "passage" }), "INVALID_ARGUMENT", /its prompts \(query\)/);
  });

  it("cut and normalize", async () => {
    const short = await vectorOf({ dimensions: 8 });
    expect(lengthOf(short)).to.be.closeTo(1, 1e-6);
    expect(cosine(short, floats(embeddings[0]).subarray(0, 8))).to.be.above(0.99999);
    expect(lengthOf(await vectorOf({ normalize: true }))).to.be.closeTo(1, 1e-6);
    expect(lengthOf(await vectorOf({ normalize: false }))).to.be.above(2);
    await expectRejection(vectorOf({ dimensions: 49 }), "OUT_OF_RANGE", /at most 48/);
  });

  it("give each token's state", async () => {
    const [, rows] = await model.hiddenStates(["first", TEXTS[0]]);
    expect(rows).to.have.length((await model.tokenize(TEXTS[0])).length);
    const all = rows.flatMap((row) => [...row]);
    for (const [i, x] of floats(states).entries()) expect(all[i]).to.be.closeTo(x, 1e-4);
  });

  it("report progress", async () => {
    const reports = [];
    await model.embed(new Array(70).fill(LONG_TEXT), { onProgress: (report) => reports.push(report) });
    expect(reports).to.deep.equal([32, 64, 70].map((done) => ({ done, total: 70 })));
  });

  it("replace the pooling", async () => {
    const own = await loadEmbedder(await tinyModel("modernbert"), { device, pooling: "cls" });
    expect(await own.embed(["a b"])).to.deep.equal([(await own.hiddenStates(["a b"]))[0][0]]);
    await expectRejection(
      loadReranker(await tinyModel("bert-reranker"), { pooling: "cls" }),
      "INVALID_ARGUMENT",
      /pooling/,
    );
  });
});

describe("the tasks that point into a text", () => {
  it("read all of a long one", async () => {
    const text = "a b c d e f g h ".repeat(40);
    const tagger = await loadTokenClassifier(
      await tinyModel("bert-tagger", { id2label: { ..."VWXYZ".split("").map((tag) => `S-${tag}`) } }),
      { device },
    );
    const reports = [];
    const [, words] = await tagger.classify(["", text], { onProgress: ({ done }) => reports.push(done) });
    expect(words.map(({ text: word }) => `${word} `).join("")).to.equal(text);
    expect(words.slice(0, 50)).to.deep.equal((await tagger.classify([text.slice(0, 124)]))[0].slice(0, 50));
    expect(reports).to.deep.equal([2]);

    const answerer = await loadQuestionAnswerer(await tinyModel("bert-answerer"), { device });
    const answers = await answerer.answer("a", `${text}z`, {
      topK: 999,
      maxAnswerTokens: 1,
      allowEmpty: true,
    });
    expect(answers.map(({ text: word }) => word)).to.include.members(["", "z"]);
    expect(await answerer.answer("a", "")).to.deep.equal([]);
    await expectRejection(answerer.answer(text, "a"), "OUT_OF_RANGE", /a question of at most 45 tokens/);
  });
});

describe("a loader", () => {
  it("names the one for a model of another kind", async () => {
    await expectRejection(
      loadEmbedder(await tinyModel("bert-classifier")),
      "UNSUPPORTED",
      /with loadClassifier/,
    );
    await expectRejection(
      loadClassifier(await tinyModel("bert-tagger")),
      "UNSUPPORTED",
      /with loadTokenClassifier/,
    );
  });

  it("makes BERT's tokenizer from vocab.txt, whatever its line ends", async () => {
    const pieces = Object.entries(TINY_MODELS.bert["tokenizer.json"].model.vocab)
      .sort((a, b) => a[1] - b[1])
      .map(([piece]) => piece);
    const tokensOf = async (files) => {
      const model = await loadEmbedder(await tinyModel("bert", {}, files), { device });
      return Promise.all([...TEXTS, "[SEP] [MASK]"].map((text) => model.tokenize(text)));
    };
    for (const vocabulary of [`${pieces.join("\n")}\n`, `\ufeff${pieces.join("\r\n")}`])
      expect(await tokensOf({ "tokenizer.json": undefined, "vocab.txt": vocabulary })).to.deep.equal(
        await tokensOf({}),
      );
  });

  it("reads a large tokenizer.json, off the event loop, as it does a small one", async () => {
    const definition = TINY_MODELS.llama["tokenizer.json"];
    const load = async (padding, change) => {
      const json = JSON.stringify({ ...definition, ...change }) + " ".repeat(padding);
      return loadGenerator(await tinyModel("llama", {}, { "tokenizer.json": json }), { device });
    };
    const chat = [{ role: "user", content: "é </s> 🚀" }];
    const answerOf = async (model) => [
      await model.tokenize(chat),
      await textOf(model.generate(chat, { maxTokens: 20 })),
    ];
    expect(await answerOf(await load(2 ** 20))).to.deep.equal(await answerOf(await load(0)));
    await expectRejection(
      load(2 ** 20, { model: {} }),
      "INVALID_FILE",
      /tokenizer.json: it has no vocabulary/,
    );
  });

  it("refuses a tokenizer with an id that is no index", async () => {
    for (const id of ["x", -1, 1.5, null]) {
      const definition = structuredClone(TINY_MODELS.llama["tokenizer.json"]);
      Object.assign(definition.model.vocab, { odd: id, far: 300_000_000 });
      const folder = await tinyModel("llama", {}, { "tokenizer.json": definition });
      await expectRejection(loadGenerator(folder, { device }), "INVALID_FILE", /id is not a whole number/);
    }
  });

  it("stops between two weights when it is told to", async () => {
    const controller = new AbortController();
    const options = { device, signal: controller.signal, onLoad: () => controller.abort("enough") };
    expect(await loadEmbedder(await tinyModel("bert"), options).catch((reason) => reason)).to.equal("enough");
  });
});
