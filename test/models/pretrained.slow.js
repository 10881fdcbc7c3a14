// npm run test:models. It downloads 2.7 GB once.
import { DEVICE_NAMES, onEachDevice } from "../support/devices.js";
import { expectEmbeddings, expectGreedyTokens, expectLogits, expectScores } from "./recorded.js";

const ENCODERS = [
  "intfloat/e5-small-v2",
  "distilbert/distilbert-base-uncased",
  "FacebookAI/roberta-base",
  "FacebookAI/xlm-roberta-base",
];
const DECODERS = ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"];
const CARDS = DEVICE_NAMES.filter((name) => name !== "cpu");

onEachDevice("larger pretrained models beside PyTorch", (on) => {
  // Emulating these is slow, so the cards share them out and leave the longer texts to the CPU.
  const isHere = (_, index) => !on.isCard || CARDS[index % CARDS.length] === on.name;
  const few = { texts: on.isCard ? 5 : undefined };
  for (const name of ENCODERS.filter(isHere))
    it(`embeds with ${name}`, () => expectEmbeddings(name, on, few));

  if (on.isCard) it("scores with MiniLM", () => expectScores("cross-encoder/ms-marco-MiniLM-L6-v2", on, few));

  for (const name of DECODERS.filter(isHere)) {
    const bounds = on.isCard ? { within: 0.25, prompts: 1 } : { within: 0.002 };
    it(`gives the logits of ${name}`, () => expectLogits(name, on, bounds));
    if (!on.isCard) it(`chooses the 32 tokens of ${name}`, () => expectGreedyTokens(name, on));
  }
});
