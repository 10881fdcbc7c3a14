// A classifier's labels, and its logits as scores.

import type { Config } from "../../hub/config.js";

/** How well one label fits. */
export interface Classification {
  readonly label: string;
  /** A probability, but for a regression model, whose own number it is. */
  readonly score: number;
}

export interface Labelling {
  readonly labels: readonly string[];
  readonly activation: "softmax" | "sigmoid" | "none";
}

/** What transformers assumes of a classifier that does not say. */
const DEFAULT_LABELS = 2;
const MOST_LABELS = 2 ** 20;

export const countLabels = (config: Config): number =>
  Object.keys(config.section("id2label").values).length || config.count("num_labels", DEFAULT_LABELS);

export function readLabelling(config: Config): Labelling {
  const [names, length] = [config.section("id2label"), countLabels(config)];
  if (length > MOST_LABELS) throw config.unsupported("num_labels", length);
  const isNamed = Object.keys(names.values).length > 0;
  const labels = Array.from({ length }, (_, id) => (isNamed ? names.string(String(id)) : `LABEL_${id}`));
  const activations = {
    single_label_classification: length > 1 ? "softmax" : "sigmoid",
    multi_label_classification: "sigmoid",
    regression: "none",
  } as const;
  return { labels, activation: config.entry("problem_type", activations, "single_label_classification") };
}

export const sigmoid = (logit: number): number => 1 / (1 + Math.exp(-logit));

export function softmax(logits: ArrayLike<number>): number[] {
  const values = Array.from(logits);
  const largest = values.reduce((a, b) => Math.max(a, b));
  const powers = values.map((logit) => Math.exp(logit - largest));
  const total = powers.reduce((a, b) => a + b);
  return powers.map((power) => power / total);
}

/** Best first. */
export function classified(logits: Float32Array, { labels, activation }: Labelling): Classification[] {
  const scores =
    activation === "softmax" ? softmax(logits) : Array.from(logits, activation === "none" ? Number : sigmoid);
  return labels.map((label, id) => ({ label, score: scores[id] })).sort((a, b) => b.score - a.score);
}
