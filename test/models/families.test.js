import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { concat, loadSafetensors, saveSafetensors } from "tenstile";
import { loadEmbedder, loadGenerator } from "tenstile/models";
import { expectRejection } from "../support/compare.js";
import { onEachDevice, sharedDevice } from "../support/devices.js";
import { ROOT, runNode } from "../support/process.js";
import {
  expectEmbeddings,
  expectGreedyTokens,
  expectLogits,
  expectScores,
  numbers,
  readerOf,
  recordOf,
} from "./recorded.js";
import { DESCENDANTS, scratchFolder, tinyModel } from "./tiny.js";

onEachDevice("tiny models beside PyTorch", (on) => {
  for (const name of ["bert", "bert-poolings", "distilbert", "roberta"])
    it(`embeds with ${name}`, () => expectEmbeddings(`tiny/${name}`, on));

  for (const name of ["bert-reranker", "distilbert-reranker", "roberta-reranker"])
    it(`scores with ${name}`, () => expectScores(`tiny/${name}`, on));

  it("scores and generates with weights in bfp8_b", async () => {
    await expectScores("tiny/bert-reranker", on, { dtype: "bfp8_b" });
    for (const name of ["gpt2", "llama"])
      await expectLogits(`tiny/${name}`, on, { within: 0.2, prompts: 1, dtype: "bfp8_b" });
  });

  it("embeds and generates with weights in q8", async () => {
    await expectEmbeddings("tiny/bert", on, { dtype: "q8" });
    for (const name of ["gpt2", "llama"])
      await expectLogits(`tiny/${name}`, on, { within: 0.2, prompts: 1, dtype: "q8" });
  });

  it("generates at a precision that is asked for", async () => {
    for (const [dtype, precision] of [
      ["bf16", "medium"],
      ["q8", "high"],
      ["f32", "medium"],
    ])
      await expectLogits("tiny/llama", on, { within: 0.2, prompts: 1, dtype, precision });
  });

  for (const name of ["gpt2", "llama", "llama-3", "llama-biased", ...Object.keys(DESCENDANTS)]) {
    // The third prompt is long, and slow to emulate.
    const prompts = (name === "llama" || name in DESCENDANTS) && !on.isSimulator ? 3 : 1;
    // QK-norm makes a random model's scores so sharp that bf16 moves its logits by over 0.1.
    const onCard = name === "gemma3" ? { within: 0.03, dtype: "f32" } : { within: 0.1 };
    const bounds = on.isCard ? { ...onCard, prompts } : { within: 1e-4 };
    it(`gives the logits of ${name}`, () => expectLogits(`tiny/${name}`, on, bounds));
    if (!on.isCard) it(`chooses the tokens of ${name}`, () => expectGreedyTokens(`tiny/${name}`, on));
  }
});

describe("the registry", () => {
  it("finds XLM-RoBERTa, which computes what RoBERTa does", async () => {
    const device = await sharedDevice("cpu");
    const embed = async (model_type) =>
      (await loadEmbedder(await tinyModel("roberta", { model_type }), { device })).embed(["a cat"]);
    expect(await embed("xlm-roberta")).to.deep.equal(await embed("roberta"));
  });

  it("finds the language model of a Gemma 3 with a vision tower", async () => {
    const device = await sharedDevice("cpu");
    const { "config.json": text_config, shapes } = DESCENDANTS.gemma3;
    const config = { model_type: "gemma3", architectures: ["Gemma3ForConditionalGeneration"], text_config };
    const nested = [
      ...shapes.map(([name, shape]) => [`language_model.${name}`, shape]),
      ["vision_tower.weight", [3]],
    ];
    const model = await loadGenerator(
      await tinyModel("gemma3", {}, { "config.json": config, shapes: nested }),
      { device },
    );
    const [{ promptIds, newIds }] = recordOf("tiny/gemma3").continuations;
    expect(await readerOf(model, "likeliest")(numbers(promptIds))).to.equal(numbers(newIds)[0]);
    await model.close();
  });

  it("loads the files of Phi-3 and Gemma 3 as they are published", async () => {
    const load = async (...model) => loadGenerator(await tinyModel(...model), { device: "cpu" });
    await (
      await load("phi3", { auto_map: { AutoModelForCausalLM: "modeling_phi3.Phi3ForCausalLM" } })
    ).close();
    await expectRejection(
      load("phi3", { auto_map: { AutoModelForCausalLM: "mine.Phi" } }),
      "UNSUPPORTED",
      /auto_map/,
    );
    const added_tokens_decoder = { 260: { content: "<image>", special: true } };
    const gemma = await load(
      "gemma3",
      {},
      { "tokenizer_config.json": { added_tokens_decoder, image_token: "<image>" } },
    );
    expect(await gemma.tokenize("<image>")).to.have.length(7);
    await gemma.close();
  });

  /** The tiny Llama, as the family of fixtures/models/joined-llama.js stores it. */
  async function joinedCheckpoint() {
    const folder = await tinyModel("llama", { model_type: "joined-llama" });
    const path = join(folder, "model.safetensors");
    const weights = await loadSafetensors(path, { device: await sharedDevice("cpu") });
    const JOINS = { qkv: ["self_attn.q", "self_attn.k", "self_attn.v"], gate_up: ["mlp.gate", "mlp.up"] };
    for (const layer of ["model.layers.0", "model.layers.1"])
      for (const [whole, parts] of Object.entries(JOINS)) {
        const names = parts.map((part) => `${layer}.${part}_proj.weight`);
        weights[`${layer}.${whole}.weight`] = concat(names.map((name) => weights[name]));
        for (const name of names) delete weights[name];
      }
    await saveSafetensors(path, weights);
    return folder;
  }

  it("takes a new family from one new file", async () => {
    const model = await joinedCheckpoint();
    await expectRejection(loadGenerator(model, { device: "cpu" }), "UNSUPPORTED", /"joined-llama"/);

    const copy = scratchFolder();
    for (const name of ["dist", "package.json"])
      cpSync(join(ROOT, name), join(copy, name), { recursive: true });
    for (const name of ["build", "node_modules"]) symlinkSync(join(ROOT, name), join(copy, name));
    cpSync(
      join(ROOT, "test/fixtures/models/joined-llama.js"),
      join(copy, "dist/models/families/joined-llama.js"),
    );

    const { prompt, newIds, text } = recordOf("tiny/llama").continuations[0];
    const flags = ["--model", model, "--device", "cpu", "--max-tokens", `${numbers(newIds).length}`];
    const { stdout, stderr } = await runNode([join(copy, "dist/cli/main.js"), "generate", prompt, ...flags]);
    expect([stdout, stderr]).to.deep.equal([`${text.replace(/\ufffd$/, "")}\n`, ""]);
  });
});
