import { onEachDevice } from "../support/devices.js";
import { expectEmbeddings, expectGreedyTokens, expectLogits, expectScores } from "./recorded.js";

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

  for (const name of ["gpt2", "llama", "llama-3", "llama-biased"]) {
    // The third prompt is long, and slow to emulate.
    const prompts = name === "llama" && !on.isSimulator ? 3 : 1;
    const bounds = on.isCard ? { within: 0.1, prompts } : { within: 1e-4 };
    it(`gives the logits of ${name}`, () => expectLogits(`tiny/${name}`, on, bounds));
    if (!on.isCard) it(`chooses the tokens of ${name}`, () => expectGreedyTokens(`tiny/${name}`, on));
  }
});
