// The table of tasks: what can be done with a model, and which checkpoints can do it.

import type { Config } from "../../hub/config.js";
import type { ModelFiles } from "../../hub/model-files.js";
import type { Family, Spec } from "../family.js";
import { openClassifier } from "./classifier.js";
import { openEmbedder } from "./embedder.js";
import { openGenerator } from "./generator.js";
import { countLabels } from "./labels.js";
import type { Opened, Opening } from "./model.js";
import { openQuestionAnswerer } from "./question-answerer.js";
import { openReranker } from "./reranker.js";
import { openTokenClassifier } from "./token-classifier.js";

interface Task {
  /** The public function that loads such a model. */
  readonly loader: string;
  readonly family: Family["kind"];
  /** Matches the class that config.json names under `architectures`. */
  readonly architectures: RegExp;
  /** `spec` is that of a family of the task's kind. */
  open(files: ModelFiles, config: Config, spec: Spec, opening: Opening): Promise<Opened<string, unknown>>;
}

/** Where several tasks fit a checkpoint and none is asked for, the first is taken. */
export const TASKS = {
  embedder: {
    loader: "loadEmbedder",
    family: "encoder",
    architectures: /(Model|ForMaskedLM|ForPreTraining)$/,
    open: openEmbedder,
  },
  reranker: {
    loader: "loadReranker",
    family: "encoder",
    architectures: /ForSequenceClassification$/,
    open: openReranker,
  },
  classifier: {
    loader: "loadClassifier",
    family: "encoder",
    architectures: /ForSequenceClassification$/,
    open: openClassifier,
  },
  "token classifier": {
    loader: "loadTokenClassifier",
    family: "encoder",
    architectures: /ForTokenClassification$/,
    open: openTokenClassifier,
  },
  "question answerer": {
    loader: "loadQuestionAnswerer",
    family: "encoder",
    architectures: /ForQuestionAnswering$/,
    open: openQuestionAnswerer,
  },
  generator: {
    loader: "loadGenerator",
    family: "decoder",
    architectures: /(Model|ForCausalLM|ForConditionalGeneration)$/,
    open: openGenerator,
  },
} satisfies Record<string, Task>;

export type Kind = keyof typeof TASKS;
export type OpenedModel = Awaited<ReturnType<(typeof TASKS)[Kind]["open"]>>;
export type Model = Awaited<ReturnType<OpenedModel["load"]>>;

/** The tasks that a checkpoint can do, of which there is at least one. */
export function kindsOf(config: Config, family: Family): Kind[] {
  const [architecture = "Model"] = config.strings("architectures", []);
  const fits = (kind: Kind): boolean =>
    TASKS[kind].family === family.kind && TASKS[kind].architectures.test(architecture);
  const kinds = (Object.keys(TASKS) as Kind[]).filter(fits);
  if (kinds.length === 0) throw config.unsupported("architectures", architecture);
  return kinds[0] === "reranker" && countLabels(config) > 1 ? kinds.reverse() : kinds;
}

export function openAs(
  kind: Kind,
  files: ModelFiles,
  config: Config,
  family: Family,
  opening: Opening,
): Promise<OpenedModel> {
  const task: Task = TASKS[kind];
  return task.open(files, config, family.read(config), opening) as Promise<OpenedModel>;
}
