import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import { loadSafetensors, saveSafetensors, TenstileError } from "tenstile";
import * as loaders from "tenstile/models";
import { loadEmbedder, loadGenerator } from "tenstile/models";
import { loadModel } from "#lib/models/load.js";
import { expectRejection } from "../support/compare.js";
import { countedAfterCollecting, sharedDevice } from "../support/devices.js";
import { cosine, textOf } from "./recorded.js";
import { TINY_MODELS, tinyModel, writeModel } from "./tiny.js";

describe("a model's files", () => {
  let device;
  before(async () => {
    device = await sharedDevice("cpu");
  });
  const load = async (...changes) => loadModel(await tinyModel(...changes), { device });
  const embedWith = async (folder) => (await (await loadEmbedder(folder, { device })).embed(["a cat"]))[0];

  /** A copy of the tiny BERT with its weights changed and dealt among files. */
  async function resaved(names, change = (entry) => entry) {
    const folder = await tinyModel("bert");
    const entries = Object.entries(await loadSafetensors(join(folder, "model.safetensors"), { device })).map(
      change,
    );
    rmSync(join(folder, "model.safetensors"));
    for (const [shard, name] of names.entries())
      await saveSafetensors(
        join(folder, name),
        Object.fromEntries(entries.filter((_, i) => i % names.length === shard)),
      );
    const map = Object.fromEntries(entries.map(([weight], i) => [weight, names[i % names.length]]));
    return writeModel(folder, { "model.safetensors.index.json": { weight_map: map } });
  }

  it("may be sharded, narrow, or named as old checkpoints are", async () => {
    const whole = await embedWith(await tinyModel("bert"));
    expect(await embedWith(await resaved(["a.safetensors", "b.safetensors"]))).to.deep.equal(whole);
    const oldName = (name) =>
      `bert.${name}`.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
    expect(await embedWith(await resaved(["a"], ([name, x]) => [oldName(name), x]))).to.deep.equal(whole);
    for (const dtype of ["f16", "bf16"])
      expect(
        cosine(await embedWith(await resaved(["a"], ([name, x]) => [name, x.cast(dtype)])), whole),
      ).to.be.above(0.9999);
    const quantized = await resaved(["a"], ([name, x]) => [name, x.cast("i8")]);
    await expectRejection(embedWith(quantized), "UNSUPPORTED", /is i8/);
  });

  it("may store a head beside tied embeddings, which is used if it differs and dropped if not", async () => {
    const [EMBEDDINGS, HEAD] = ["model.embed_tokens.weight", "lm_head.weight"];
    async function loadTied(change) {
      const folder = await tinyModel("llama", { tie_word_embeddings: true });
      const path = join(folder, "model.safetensors");
      const { [EMBEDDINGS]: table, [HEAD]: head, ...rest } = await loadSafetensors(path, { device });
      await saveSafetensors(path, { ...rest, ...change(table, head) });
      return outcomeOf(await loadGenerator(folder, { device }));
    }
    async function outcomeOf(model) {
      const text = await textOf(model.generate("Once", { maxTokens: 12 }));
      return { text, freed: (await countedAfterCollecting(device, () => model.close())).liveBytes };
    }
    const untied = await outcomeOf(await load("llama"));
    const tied = await loadTied((table) => ({ [EMBEDDINGS]: table }));
    expect(tied.text).to.not.equal(untied.text);
    expect(await loadTied((table, head) => ({ [EMBEDDINGS]: table, [HEAD]: head }))).to.deep.equal(untied);
    expect(await loadTied((table) => ({ [EMBEDDINGS]: table, [HEAD]: table }))).to.deep.equal(tied);
    expect(await loadTied((table) => ({ [HEAD]: table }))).to.deep.equal(tied);
  });

  it("give a reranker its prompt and length, or are refused for a further module", async () => {
    const modules = TINY_MODELS.bert["modules.json"];
    const files = {
      "modules.json": modules.slice(0, 1),
      "sentence_roberta_config.json": { max_seq_length: 32 },
      "config_sentence_transformers.json": { prompts: { find: "find " }, default_prompt_name: "find" },
    };
    const [plain, prompted] = [await load("bert-reranker"), await load("bert-reranker", {}, files)];
    expect(prompted.maxLength).to.equal(32);
    expect(await prompted.rank("cats", ["a cat"])).to.deep.equal(await plain.rank("find cats", ["a cat"]));
    await expectRejection(load("bert-reranker", {}, { "modules.json": modules }), "UNSUPPORTED", /Pooling/);
  });

  it("cannot name a file outside the folder", async () => {
    const other = await tinyModel("bert");
    const outside = [
      `../${basename(other)}/model.safetensors`,
      join(other, "model.safetensors"),
      "a/../../b",
      "..\\b",
      "",
    ];
    for (const name of outside) {
      const files = { shapes: undefined, "model.safetensors.index.json": { weight_map: { any: name } } };
      await expectRejection(load("bert", {}, files), "INVALID_FILE", /inside the model's folder/);
    }
    const modules = TINY_MODELS.bert["modules.json"].map((module, i) =>
      i === 1 ? { ...module, path: ".." } : module,
    );
    await expectRejection(
      load("bert", {}, { "modules.json": modules }),
      "INVALID_FILE",
      /inside the model's folder/,
    );
  });

  const REFUSED_OPTIONS = [
    ["bert", { model_type: "deberta" }, /model_type "deberta".*bert, distilbert/],
    ["bert", { model_type: "constructor" }, /model_type "constructor"/],
    ["bert", { architectures: ["BertForMultipleChoice"] }, /BertForMultipleChoice/],
    ["bert", { position_embedding_type: "relative_key" }, /position_embedding_type "relative_key"/],
    ["bert", { is_decoder: true }, /is_decoder true/],
    ["bert", { hidden_act: "mish" }, /hidden_act "mish"/],
    ["bert", { auto_map: { AutoModel: "custom.Model" } }, /auto_map/],
    ["bert", { num_hidden_layers: 1 }, /no use to the weight encoder.layer.1/],
    ["gpt2", { architectures: ["GPT2ForSequenceClassification"] }, /GPT2ForSequenceClassification/],
    ["gpt2", { scale_attn_by_inverse_layer_idx: true }, /scale_attn_by_inverse_layer_idx/],
    ["llama", { rope_scaling: { rope_type: "mrope" } }, /rope_type "mrope"/],
    ["llama", { rope_scaling: { rope_type: "yarn", factor: 2, mscale: 1 } }, /mscale 1/],
    ["qwen3", { layer_types: ["linear_attention", "full_attention"] }, /layer_types "linear_attention"/],
    ["gemma3", { use_bidirectional_attention: true }, /use_bidirectional_attention/],
    ["llama", { rope_parameters: { partial_rotary_factor: 0.5 } }, /partial_rotary_factor 0.5/],
    ["llama", { quantization_config: { bits: 4 } }, /quantization_config/],
    ["llama-biased", { attention_bias: false }, /no use to the weight .*self_attn.*bias/],
  ];
  for (const [name, config, pattern] of REFUSED_OPTIONS)
    it(`are refused by name for ${JSON.stringify(config)}`, () =>
      expectRejection(load(name, config), "UNSUPPORTED", pattern));

  it("are refused by name for a module or pooling that is not supported", async () => {
    const modules = TINY_MODELS.bert["modules.json"].with(2, { type: "sentence_transformers.models.LSTM" });
    await expectRejection(load("bert", {}, { "modules.json": modules }), "UNSUPPORTED", /LSTM/);
    const pooling = { "1_Pooling/config.json": { pooling_mode: "weightedmean" } };
    await expectRejection(load("bert", {}, pooling), "UNSUPPORTED", /weightedmean/);
    const options = { "sentence_bert_config.json": { tokenizer_args: { do_lower_case: false } } };
    await expectRejection(load("bert", {}, options), "UNSUPPORTED", /tokenizer_args/);
  });

  const POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n";
  const FAULTS = [
    [{}, { "config.json": undefined }, /has no config.json/],
    [{}, { "config.json": "{" }, /config.json: it is not JSON/],
    [{}, { "config.json": [] }, /a JSON object/],
    [{ hidden_size: "64" }, {}, /hidden_size to be a whole number/],
    [{ num_attention_heads: 5 }, {}, /num_attention_heads to divide 64/],
    [{ intermediate_size: 97 }, {}, /has shape \[96,64\], where config.json gives \[97,64\]/],
    [{ num_hidden_layers: 2 ** 24 }, {}, /encoder.layer.2.* is missing/],
    [{ vocab_size: 10 }, {}, /85 tokens/],
    [{}, { "tokenizer.json": POINTER }, /tokenizer.json: it is a Git LFS pointer/],
    [{}, { "tokenizer.json": {} }, /tokenizer.json/],
    [{}, { "sentence_bert_config.json": { max_seq_length: 1 } }, /maximum length of at least/],
    [{}, { shapes: undefined }, /has no model.safetensors/],
    [{}, { shapes: undefined, "model.safetensors": POINTER }, /LFS/],
    [{}, { shapes: undefined, "model.safetensors.index.json": { weight_map: { a: "gone" } } }, /has no gone/],
  ];
  for (const [config, files, pattern] of FAULTS)
    it(`are found faulty: ${pattern.source}`, () =>
      expectRejection(load("bert", config, files), "INVALID_FILE", pattern));

  it("are loaded only as their own kind, with known options", async () => {
    const folder = await tinyModel("bert");
    await expectRejection(loadGenerator(folder), "UNSUPPORTED", /loadEmbedder/);
    await expectRejection(loadEmbedder(folder, { dtype: "i8" }), "INVALID_ARGUMENT", /dtype/);
    await expectRejection(loadEmbedder(folder, { device: 0 }), "INVALID_ARGUMENT", /openDevice/);
    await expectRejection(loadEmbedder(folder, { revision: "main" }), "INVALID_ARGUMENT", /folder/);
    await expectRejection(loadEmbedder(join(folder, "absent")), "IO_ERROR", /neither a folder nor a Hub id/);
  });

  it("give models whose every method refuses a further argument", async () => {
    const models = [await load("bert"), await load("bert-reranker"), await load("llama")];
    const calls = [
      ...Object.keys(loaders).map((name) => [loaders, name]),
      ...["embed", "rank", "generate"].flatMap((use, index) =>
        [use, "tokenize", "close"].map((name) => [models[index], name]),
      ),
    ];
    for (const [owner, name] of calls) {
      const call = async () => owner[name](...new Array(3), "extra");
      await expectRejection(call(), "INVALID_ARGUMENT", /no further argument/);
    }
    for (const model of models)
      await expectRejection(
        model.tokenize("a", { addSpecialTokens: false }),
        "INVALID_ARGUMENT",
        /^tokenize: /,
      );
    await expectRejection(models[1].rank("a", ["b"], { topK: 1 }), "INVALID_ARGUMENT", /topK/);
    for (const loader of Object.values(loaders))
      await expectRejection(loader("a/b", { quantized: true }), "INVALID_ARGUMENT", /quantized/);
  });

  const USES = {
    embedder: (model) => model.embed(["a cat"]),
    reranker: (model) => model.rank("a", ["cat"]),
    generator: (model) => textOf(model.generate("a", { maxTokens: 2 })),
  };
  const UNSET_KEYS = [
    "head_dim",
    "rope_parameters",
    "layer_norm_eps",
    "pad_token_id",
    "num_labels",
    "__proto__",
  ];
  const ODD_VALUES = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(0, 1, 2, 3, -1, 0.5, 2 ** 24, 2 ** 53, "toString"),
  );

  for (const name of ["bert", "roberta-reranker", "distilbert", "gpt2", "llama-3"]) {
    it(`of ${name} either work or are refused, whatever a setting is changed to`, async () => {
      const { shapes, "tokenizer.json": _, ...settings } = TINY_MODELS[name];
      const folder = await tinyModel(name);
      const places = Object.entries(settings).flatMap(([file, values]) =>
        [...Object.keys(values), ...(file === "config.json" ? UNSET_KEYS : [])].map((key) => [file, key]),
      );
      async function check([file, key], value) {
        const old = settings[file];
        await writeModel(folder, {
          [file]: Array.isArray(old) ? old.with(key, value) : { ...old, [key]: value },
        });
        const model = await loadModel(folder, { device }).catch((error) => {
          expect(error).to.be.instanceOf(TenstileError);
          expect(error.code).to.be.oneOf(["INVALID_FILE", "UNSUPPORTED"]);
        });
        if (model?.maxLength > 1) await USES[model.kind](model);
        await model?.close();
        await writeModel(folder, { [file]: old });
      }
      await fc.assert(fc.asyncProperty(fc.constantFrom(...places), ODD_VALUES, check), {
        seed: 6,
        numRuns: 100,
      });
    });
  }
});
