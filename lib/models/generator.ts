import { Checkpoint, type Loaded } from "./files/checkpoint.js";
import type { Config } from "./files/config.js";
import type { ModelFiles } from "./files/model-files.js";
import type { Weights } from "./files/weights.js";

import { type Message, readChatFormat } from "./generation/chat.js";
import { type GenerateOptions, Generation } from "./generation/generation.js";
import { Stepper } from "./generation/sequence.js";
import { LoadedModel, type Opened } from "./model.js";
import { decoderSpec } from "./networks/decoder-families.js";
import { Tokenizer } from "./tokenizer.js";

/** A generator's files, read as far as can be without a device. */
export interface OpenedGenerator extends Opened<"generator", Generator> {
  tokenize(prompt: string | readonly Message[]): number[];
}

export class Generator extends LoadedModel {
  /** @internal */
  readonly kind = "generator";
  /** @internal */
  readonly tokenize: OpenedGenerator["tokenize"];
  /** @internal */
  readonly stepper: Stepper;

  /** @internal */
  constructor(
    opened: OpenedGenerator,
    { network, tensors }: Loaded<Stepper>,
    /** @internal */
    readonly tokenizer: Tokenizer,
    /** @internal */
    readonly endIds: readonly number[],
  ) {
    super(tensors, opened.maxLength);
    this.tokenize = opened.tokenize;
    this.stepper = network;
  }

  /** Continues a prompt, or answers a chat through the model's own template. Any number may run at once. */
  generate(prompt: string | readonly Message[], options: GenerateOptions = {}): Generation {
    return this.generateFrom(this.tokenize(prompt), options);
  }

  /** @internal */
  generateFrom(ids: readonly number[], options: GenerateOptions = {}): Generation {
    this.checkOpen("generate");
    return new Generation(this, ids, options);
  }
}

export async function openGenerator(files: ModelFiles, config: Config): Promise<OpenedGenerator> {
  const spec = decoderSpec(config);
  const tokenizer = await Tokenizer.read(files, spec.vocabulary);
  const formatChat = await readChatFormat(files, tokenizer.settings);
  const defaults = await files.optionalConfig("generation_config.json");
  const [startIds, endIds] = ["bos_token_id", "eos_token_id"].map((key) =>
    (defaults.has(key) ? defaults : config).indices(key),
  );
  const checkpoint = await Checkpoint.find(files);
  const build = (weights: Weights): Stepper => new Stepper(spec, weights.device, spec.build(weights));

  const opened: OpenedGenerator = {
    kind: "generator",
    folder: files.folder,
    maxLength: spec.positions,
    tokenize(prompt) {
      // A template writes its own special tokens.
      if (typeof prompt !== "string") return tokenizer.encode(formatChat(prompt));
      const { ids } = tokenizer.fit([prompt], Infinity);
      return ids.length > 0 ? [...ids] : startIds.slice(0, 1);
    },
    load: async (placement) =>
      new Generator(opened, await checkpoint.load(placement, build), tokenizer, endIds),
  };
  return opened;
}
