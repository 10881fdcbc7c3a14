import type { Config } from "./files/config.js";
import type { ModelFiles } from "./files/model-files.js";
import { type Loaded, loadNetwork, type Placement } from "./files/weights.js";
import { type ChatFormat, type Message, readChatFormat } from "./generation/chat.js";
import { type GenerateOptions, Generation } from "./generation/generation.js";
import { Stepper } from "./generation/sequence.js";
import { LoadedModel } from "./model.js";
import { decoderSpec } from "./networks/decoder-families.js";
import { Tokenizer } from "./tokenizer.js";

/** How a model's text is written. */
interface Language {
  readonly tokenizer: Tokenizer;
  readonly formatChat: ChatFormat;
  /** None or one: what stands for an empty prompt. */
  readonly startIds: readonly number[];
  readonly endIds: readonly number[];
}

export class Generator extends LoadedModel {
  /** @internal */
  readonly kind = "generator";
  /** @internal */
  readonly stepper: Stepper;
  readonly #language: Language;

  /** @internal */
  constructor({ network, tensors }: Loaded<Stepper>, language: Language) {
    super(tensors, network.spec.positions);
    this.stepper = network;
    this.#language = language;
  }

  /** Continues a prompt, or answers a chat through the model's own template. Any number may run at once. */
  generate(prompt: string | readonly Message[], options: GenerateOptions = {}): Generation {
    return this.generateFrom(this.tokenize(prompt), options);
  }

  /** @internal */
  tokenize(prompt: string | readonly Message[]): number[] {
    const { tokenizer, formatChat, startIds } = this.#language;
    // A template writes its own special tokens.
    if (typeof prompt !== "string") return tokenizer.encode(formatChat(prompt));
    const { ids } = tokenizer.fit([prompt], Infinity);
    return [...(ids.length > 0 ? ids : startIds)];
  }

  /** @internal */
  generateFrom(ids: readonly number[], options: GenerateOptions = {}): Generation {
    const checkOpen = (): void => this.checkOpen("generate");
    checkOpen();
    return new Generation({ ...this.#language, stepper: this.stepper, checkOpen }, ids, options);
  }
}

export async function readGenerator(
  files: ModelFiles,
  config: Config,
  placement: Placement,
): Promise<Generator> {
  const spec = decoderSpec(config);
  const tokenizer = await Tokenizer.read(files, spec.vocabulary);
  const defaults = await files.optionalConfig("generation_config.json");
  const idsOf = (key: string): number[] => (defaults.has(key) ? defaults : config).indices(key);
  const language = {
    tokenizer,
    formatChat: await readChatFormat(files, tokenizer.settings),
    startIds: idsOf("bos_token_id").slice(0, 1),
    endIds: idsOf("eos_token_id"),
  };
  const loaded = await loadNetwork(
    files,
    placement,
    (weights) => new Stepper(spec, placement.device, spec.build(weights)),
  );
  return new Generator(loaded, language);
}
