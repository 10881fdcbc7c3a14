// text-embeddings-inference's routes, and Hugging Face's own client.
import { InferenceClient } from "@huggingface/inference";
import { expect } from "chai";
import { loadClassifier, loadEmbedder, loadReranker } from "tenstile/models";
import { cosine } from "../models/recorded.js";
import { tinyModel } from "../models/tiny.js";
import { largestGap, serve } from "./support.js";

const TEXTS = ["a cat", "été 😀 b"];
const clientOf = ({ url }) => new InferenceClient(undefined, { endpointUrl: url });

describe("text-embeddings-inference's routes", () => {
  let server, folders, embedder, classifier, reranker;
  before(async () => {
    folders = await Promise.all(["mpnet", "bert-classifier", "bert-reranker"].map((name) => tinyModel(name)));
    [embedder, classifier, reranker] = await Promise.all(
      [loadEmbedder, loadClassifier, loadReranker].map((load, i) => load(folders[i], { device: "cpu" })),
    );
    server = await serve(folders.flatMap((folder) => ["--model", folder]));
  });
  after(() => server.stop());
  const answer = async (path, body) => (await server.post(path, body)).body;

  it("embed with a prompt, and to fewer dimensions", async () => {
    const [wanted] = await embedder.embed([TEXTS[0]], { promptName: "query", dimensions: 8 });
    for (const path of ["/", "/embed"])
      expect(
        largestGap(
          (await answer(path, { inputs: TEXTS[0], prompt_name: "query", dimensions: 8 }))[0],
          wanted,
        ),
      ).to.be.below(1e-6);
    const [raw] = await embedder.embed([TEXTS[0]], { normalize: false });
    expect(largestGap((await answer("/embed", { inputs: TEXTS[0], normalize: false }))[0], raw)).to.be.below(
      1e-6,
    );
    expect((await answer("/v1/embeddings", { input: "a", dimensions: 5 })).data[0].embedding).to.have.length(
      5,
    );
    for (const wrong of [{ prompt_name: "other" }, { dimensions: 49 }, { parameters: { odd: 1 } }])
      expect(await server.post("/embed", { inputs: "a", ...wrong })).to.include({ status: 400 });
  });

  it("give each token's state, within a limit", async () => {
    const inputs = [...TEXTS, "a ".repeat(40)];
    const [found, wanted] = [await answer("/embed_all", { inputs }), await embedder.hiddenStates(inputs)];
    expect(found.map(({ length }) => length)).to.deep.equal(wanted.map(({ length }) => length));
    expect(
      largestGap(
        found.flat(2),
        wanted.flat().flatMap((row) => [...row]),
      ),
    ).to.be.below(1e-5);
    expect(await server.post("/embed_all", { inputs: new Array(200).fill(inputs[2]) })).to.include({
      status: 422,
    });
  });

  it("classify a text, a pair and a batch", async () => {
    const [single, pair] = await classifier.classify([TEXTS[0], TEXTS]);
    expect(await answer("/predict", { inputs: TEXTS[0] })).to.deep.equal(single);
    expect(await answer("/predict", { inputs: TEXTS })).to.deep.equal(pair);
    expect(await answer("/predict", { inputs: [[TEXTS[0]], TEXTS] })).to.deep.equal([single, pair]);
    const [{ score }] = await reranker.rank(TEXTS[0], [TEXTS[1]]);
    expect(await answer("/predict", { model: folders[2], inputs: TEXTS, raw_scores: true })).to.deep.equal([
      { label: "relevant", score },
    ]);
  });

  it("tokenize, with places in bytes, and decode", async () => {
    const [tokens] = await answer("/tokenize", { inputs: TEXTS[1] });
    const ids = tokens.map(({ id }) => id);
    expect(ids).to.deep.equal(await embedder.tokenize(TEXTS[1]));
    expect(tokens[0]).to.deep.equal({ id: ids[0], text: "[CLS]", special: true, start: null, stop: null });
    expect(tokens.at(-3)).to.include({ text: "😀", special: false, start: 6, stop: 10 });
    expect((await answer("/tokenize", { inputs: ["a"], add_special_tokens: false }))[0]).to.have.length(1);
    expect(await answer("/decode", { ids })).to.deep.equal(["ete b"]);
    expect(await answer("/decode", { ids: [ids], skip_special_tokens: false })).to.deep.equal([
      "[CLS] ete [UNK] b [SEP]",
    ]);
    expect(await server.post("/decode", { ids: [9999] })).to.include({ status: 400 });
  });

  it("rank documents as Cohere does", async () => {
    const [best] = await reranker.rank("a", TEXTS);
    const { results } = await answer("/v1/rerank", {
      query: "a",
      documents: [TEXTS[0], { text: TEXTS[1] }],
      top_n: 1,
      return_documents: true,
    });
    expect(results).to.deep.equal([
      {
        index: best.index,
        relevance_score: 1 / (1 + Math.exp(-best.score)),
        document: { text: TEXTS[best.index] },
      },
    ]);
  });

  it("describe the first model", async () => {
    const { body } = await server.get("/info");
    expect(body).to.deep.include({
      model_id: folders[0],
      model_type: { embedding: { pooling: "mean" } },
      max_input_length: 64,
    });
  });

  it("serve Hugging Face's client", async () => {
    const [a, b] = await embedder.embed(TEXTS, { normalize: true });
    expect(largestGap((await clientOf(server).featureExtraction({ inputs: TEXTS }))[1], b)).to.be.below(1e-6);
    const [similarity] = await clientOf(server).sentenceSimilarity({
      inputs: { source_sentence: TEXTS[0], sentences: [TEXTS[1]] },
    });
    expect(similarity).to.be.closeTo(cosine(a, b), 1e-6);
    const own = await serve(["--model", folders[1]]);
    const labels = await clientOf(own)
      .textClassification({ inputs: "a", parameters: { top_k: 2 } })
      .finally(() => own.stop());
    expect(labels).to.deep.equal((await classifier.classify(["a"]))[0].slice(0, 2));
  });

  it("refuse at the start a model that no route serves", async () =>
    expect(await serve(["--model", await tinyModel("bert-tagger")]).catch(String)).to.match(
      /no route. Use loadTokenClassifier/,
    ));
});
