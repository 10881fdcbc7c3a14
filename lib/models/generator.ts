import { limitMethods } from "../arguments.js";
import { TenstileError } from "../errors.js";
import { Checkpoint, type Loaded } from "./files/checkpoint.js";
import type { Config } from "./files/config.js";
import type { ModelFiles } from "./files/model-files.js";
import type { Weights } from "./files/weights.js";
import { type Message, messagesAsJson, readChatTemplate } from "./generation/chat.js";
import { type Defaults, readDefaults } from "./generation/defaults.js";
import { type GenerateOptions, Generation } from "./generation/generation.js";
import { Stepper } from "./generation/sequence.js";
import { LoadedModel, type Opened } from "./model.js";
import { decoderSpec } from "./networks/decoder-families.js";
import { Tokenizer } from "./tokenizer.js";
import { readEndTokens, readSettings } from "./tokenizing/settings.js";

/** A generator's files, read as far as can be without a device. */
export interface OpenedGenerator extends Opened<"generator", Generator> {
  readonly endIds: readonly number[];
  readonly defaults: Defaults;
  /** Checks and copies a prompt at once, and gives the function that tokenizes it. */
  readPrompt(where: string, prompt: string | readonly Message[]): (signal?: AbortSignal) => Promise<number[]>;
}

export class Generator extends LoadedModel {
  /** @internal */
  readonly kind = "generator";
  /** @internal */
  readonly stepper: Stepper;
  /** @internal */
  readonly endIds: readonly number[];
  /** @internal */
  readonly defaults: Defaults;
  readonly #readPrompt: OpenedGenerator["readPrompt"];

  /** @internal */
  constructor(opened: OpenedGenerator, { network, tensors }: Loaded<Stepper>) {
    super(tensors, opened);
    this.stepper = network;
    this.endIds = opened.endIds;
    this.defaults = opened.defaults;
    this.#readPrompt = opened.readPrompt;
  }

  /** The ids that `generate` reads for a prompt or a chat. */
  async tokenize(prompt: string | readonly Message[]): Promise<number[]> {
    return this.#readPrompt("tokenize", prompt)();
  }

  /** Continues a prompt, or answers a chat through the model's own template. Any number may run at once. */
  generate(prompt: string | readonly Message[], options: GenerateOptions = {}): Generation {
    return new Generation(this, this.#readPrompt("generate", prompt), options);
  }

  /** @internal */
  generateFrom(ids: readonly number[], options: GenerateOptions = {}): Generation {
    return new Generation(this, async () => ids, options);
  }
}

limitMethods(Generator.prototype, { tokenize: 1, generate: 2 });

export async function openGenerator(files: ModelFiles, config: Config): Promise<OpenedGenerator> {
  const spec = decoderSpec(config);
  const generation = await files.optionalConfig("generation_config.json");
  const defaults = readDefaults(Object.keys(generation.values).length > 0 ? generation : config);
  const settings = await readSettings(files, config);
  const chatTemplate = await readChatTemplate(files, settings.config);
  const endTokens = await readEndTokens(files, settings);
  const purpose = { vocabulary: spec.vocabulary, chatTemplate, endTokens };
  const tokenizer = await Tokenizer.open(files, settings, purpose);
  const startIds = [generation, config].flatMap((file) => file.indices("bos_token_id"));
  const endIds = [generation, config].flatMap((file) => file.indices("eos_token_id"));
  const checkpoint = await Checkpoint.find(files);
  const build = async (weights: Weights): Promise<Stepper> =>
    new Stepper(spec, weights.device, await spec.build(weights));

  /** It is all prefix, and so keeps its control tokens. */
  async function tokenizeRaw(prompt: string, signal?: AbortSignal): Promise<number[]> {
    const ids = tokenizer.join([await tokenizer.encode("", prompt, signal)]);
    return ids.length > 0 ? ids : startIds.slice(0, 1);
  }
  const opened: OpenedGenerator = {
    kind: "generator",
    folder: files.folder,
    maxLength: spec.positions,
    tokenizer,
    endIds: [...endIds, ...tokenizer.endIds],
    defaults,
    readPrompt(where, prompt) {
      if (typeof prompt === "string") return (signal) => tokenizeRaw(prompt, signal);
      const json = messagesAsJson(where, prompt);
      if (chatTemplate) return (signal) => tokenizer.encodeChat(json, signal);
      throw new TenstileError(
        "UNSUPPORTED",
        `${where}: ${files.id} has no chat template. Give a prompt as a string`,
      );
    },
    load: async (placement) => new Generator(opened, await checkpoint.load(placement, build)),
  };
  return opened;
}
