// The two smallest real models. The others are in pretrained.slow.js.
import { onEachDevice } from "../support/devices.js";
import { expectEmbeddings, expectScores } from "./recorded.js";

onEachDevice("pretrained models beside PyTorch", (on) => {
  it("embeds with MiniLM", () =>
    expectEmbeddings("sentence-transformers/all-MiniLM-L6-v2", on, {
      texts: on.isSimulator ? 3 : undefined,
    }));

  // Quantizing 22 million weights is too slow on the simulator.
  if (!on.isSimulator) {
    it("embeds with MiniLM in bfp8_b", () =>
      expectEmbeddings("sentence-transformers/all-MiniLM-L6-v2", on, {
        dtype: "bfp8_b",
        texts: on.isCard ? 6 : undefined,
      }));
  }

  if (!on.isCard) it("scores with MiniLM", () => expectScores("cross-encoder/ms-marco-MiniLM-L6-v2", on));
});
