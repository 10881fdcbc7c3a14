// XLM-RoBERTa (Conneau et al., 2019): RoBERTa with a multilingual tokenizer.
import type { Family } from "../family.js";
import { roberta } from "./roberta.js";

export default {
  kind: "encoder",
  read: (config) => ({ ...roberta(config), tokenizerClass: "XLMRoberta" }),
} satisfies Family;
