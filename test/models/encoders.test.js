import { expect } from "chai";
import { openDevice, setDefaultDevice } from "tenstile";
import { loadEmbedder, loadReranker } from "tenstile/models";
import { batchesOf, bucketOf, TOKENS_PER_BATCH } from "#lib/engine/batching.js";
import { expectRejection } from "../support/compare.js";
import {
  counted,
  countedAfterCollecting,
  onEachCard,
  onEachDevice,
  sharedDevice,
} from "../support/devices.js";
import { cosine, LONG_TEXT, TEXTS } from "./recorded.js";
import { TINY_MODELS, tinyModel } from "./tiny.js";

onEachDevice("an embedder", (on) => {
  let model;
  before(async () => {
    model = await loadEmbedder(await tinyModel("bert"), { device: on.device });
  });
  after(() => model.close());

  it("gives a text the same vector whatever else is in its batch", async () => {
    const together = await model.embed(TEXTS);
    for (const index of [0, 1, 3, 7]) {
      const [alone] = await model.embed([TEXTS[index]]);
      expect(cosine(alone, together[index])).to.be.above(1 - 1e-6);
    }
  });

  it("compiles nothing once warm, sends only ids up and vectors down, and keeps nothing", async () => {
    await model.embed(TEXTS);
    await model.embed(["a"]);
    const used = await counted(on.device, () =>
      model.embed(["one of another length", "and a second, 12345"]),
    );
    expect(used).to.include({ compiles: 0, cpuFallbacks: 0 });
    // Five integers for each of 40 tokens, and a vector for each of 4 rows. A card moves them in whole tiles.
    expect(used.uploadedBytes).to.be.at.most(on.isCard ? 10 * 4096 : 1200);
    expect(used.downloadedBytes).to.be.at.most(on.isCard ? 2 * 4096 : 4 * 64 * 4);
    expect(await countedAfterCollecting(on.device, () => model.embed(TEXTS))).to.include({ liveBytes: 0 });
  });

  it("takes at most 8 launches for a layer", async () => {
    const shapes = TINY_MODELS.bert.shapes.filter(([name]) => !name.includes("layer.1."));
    const shallow = await loadEmbedder(await tinyModel("bert", { num_hidden_layers: 1 }, { shapes }), {
      device: on.device,
    });
    const launchesOf = async (embedder) => (await counted(on.device, () => embedder.embed(TEXTS))).launches;
    expect((await launchesOf(model)) - (await launchesOf(shallow))).to.be.within(1, 8);
    await shallow.close();
  });
});

onEachCard("an embedder's weights", (on) => {
  it("go up once, as bf16 unless f32 is asked for, and are freed by close", async () => {
    const folder = await tinyModel("bert");
    const uploaded = {};
    for (const dtype of [undefined, "f32"]) {
      let model;
      const loading = await countedAfterCollecting(on.device, async () => {
        model = await loadEmbedder(folder, { device: on.device, dtype });
      });
      expect(loading.launches).to.equal(0);
      uploaded[dtype ?? "default"] = loading.uploadedBytes;
      const closing = await counted(on.device, () => model.close());
      expect(closing.liveBytes).to.equal(-loading.liveBytes).and.be.below(0);
    }
    expect(uploaded.default).to.be.below(0.7 * uploaded.f32);
  });

  it("stay quantized in bfp8_b", async () => {
    const held = {};
    for (const dtype of ["bf16", "bfp8_b"]) {
      const model = await loadEmbedder(await tinyModel("bert"), { device: on.device, dtype });
      held[dtype] = -(await countedAfterCollecting(on.device, () => model.close())).liveBytes;
    }
    // Biases and scales stay f32, so the saving is in whole tiles of the matrices.
    expect((held.bf16 - held.bfp8_b) / (2048 - 1088))
      .to.be.above(0)
      .and.satisfy(Number.isInteger);
  });
});

describe("embedding", () => {
  let device, model;
  before(async () => {
    device = await sharedDevice("cpu");
    model = await loadEmbedder(await tinyModel("bert"), { device });
  });

  it("keeps the order of more texts than one batch holds, and of calls made at once", async () => {
    const texts = Array.from({ length: 150 }, (_, i) => `text ${i} ${"x".repeat(i % 40)}`);
    const [all, ...alone] = await Promise.all(
      [texts, ...texts.map((text) => [text])].map((batch) => model.embed(batch)),
    );
    expect(all).to.have.length(texts.length);
    for (const [i, vector] of all.entries()) expect(cosine(vector, alone[i][0])).to.be.above(1 - 1e-9);
    expect(await model.embed([])).to.deep.equal([]);
  });

  it("bounds a batch, and wastes at most an eighth of it", async () => {
    const sequences = [1000, 1000, 48, 1, 3000, 5].map((length) => ({ ids: Array(length) }));
    const sizes = [];
    for await (const batch of batchesOf(sequences)) sizes.push(batch.map(({ ids }) => ids.length));
    expect(sizes).to.deep.equal([[1000, 1000, 48], [1], [3000], [5]]);
    const buckets = Array.from({ length: TOKENS_PER_BATCH }, (_, i) => bucketOf(i + 1));
    for (const [i, bucket] of buckets.entries())
      expect(bucket).to.be.within(i + 1, Math.max(i + 4, (i + 1) * 1.125));
    expect(new Set(buckets).size).to.be.at.most(64);
  });

  it("cuts the end of a long text that the model's files name, and keeps the special tokens", async () => {
    const text = `a${" b".repeat(100)} c`;
    expect(await model.embed([text])).to.deep.equal(await model.embed([`a${" b".repeat(45)}`]));
    const truncation = { direction: "Left", max_length: 9, strategy: "LongestFirst", stride: 0 };
    for (const files of [
      { "tokenizer_config.json": { truncation_side: "left" } },
      { "tokenizer.json": { ...TINY_MODELS.bert["tokenizer.json"], truncation } },
    ]) {
      const left = await loadEmbedder(await tinyModel("bert", {}, files), { device });
      expect(await left.embed([text])).to.deep.equal(await model.embed([`${"b ".repeat(45)}c`]));
    }
  });

  it("says which texts it cut, or refuses them", async () => {
    const reranker = await loadReranker(await tinyModel("bert-reranker"), { device });
    const RUNS = [
      [46, 48, (texts, options) => model.embed(texts, options)],
      [60, 64, (texts, options) => reranker.rank("a", texts, options)],
    ];
    for (const [room, limit, run] of RUNS) {
      const texts = [room, room + 1, 1, room + 9].map((count) => "b ".repeat(count));
      const cuts = [];
      expect(await run(texts, { onTruncate: (cut) => cuts.push(cut) })).to.deep.equal(await run(texts));
      expect(cuts).to.deep.equal([
        { index: 1, tokens: limit + 1 },
        { index: 3, tokens: limit + 9 },
      ]);
      await expectRejection(
        run(texts, { truncate: false }),
        "OUT_OF_RANGE",
        new RegExp(`index 1 .* ${limit}$`),
      );
      expect(await run(texts.slice(0, 1), { truncate: false })).to.have.length(1);
    }
  });

  it("puts the model's default prompt before each text", async () => {
    const general = { prompts: { query: "query: " }, default_prompt_name: "query" };
    const folder = await tinyModel("bert", {}, { "config_sentence_transformers.json": general });
    const prompted = await loadEmbedder(folder, { device });
    expect(await prompted.embed(["cats"])).to.deep.equal(await model.embed(["query: cats"]));
  });

  it("uses the default device when given none", async () => {
    const chosen = await openDevice("cpu", { threads: 1 });
    setDefaultDevice(chosen);
    const loading = loadEmbedder(await tinyModel("bert")).finally(() => setDefaultDevice(undefined));
    expect((await loading).device).to.equal(chosen);
    await chosen.close();
  });

  it("stops at an abort, with its reason", async () => {
    const controller = new AbortController();
    const texts = Array(1000).fill(LONG_TEXT.slice(0, 100));
    const oneBatch = await counted(device, () => model.embed(texts.slice(0, 1)));
    const aborted = await counted(device, async () => {
      const embedding = model.embed(texts, { signal: controller.signal });
      controller.abort("enough");
      expect(await embedding.catch((reason) => reason)).to.equal("enough");
    });
    expect(aborted.launches).to.be.at.most(2 * oneBatch.launches);
  });

  it("refuses wrong arguments, and use after close", async () => {
    await expectRejection(model.embed("text"), "INVALID_ARGUMENT", /an array of strings/);
    await expectRejection(model.embed(["a", null]), "INVALID_ARGUMENT", /a string at index 1/);
    await expectRejection(model.embed(["a"], { normalise: true }), "INVALID_ARGUMENT", /normalise/);
    const reranker = await loadReranker(await tinyModel("bert-reranker"), { device });
    await expectRejection(reranker.rank(["a"], ["b"]), "INVALID_ARGUMENT", /query/);
    await reranker.close();
    await expectRejection(reranker.rank("a", ["b"]), "DISPOSED", /closed/);
  });
});
