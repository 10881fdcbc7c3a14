import { DecoderRunner } from "../../engine/decoder-runner.js";
import { Engine } from "../../engine/engine.js";
import type { Config } from "../../hub/config.js";
import type { ModelFiles } from "../../hub/model-files.js";
import { limitMethods } from "../../support/arguments.js";
import { expected, TenstileError } from "../../support/errors.js";
import { Checkpoint, type Loaded, type Loading } from "../checkpoint.js";
import type { Decoder, DecoderSpec } from "../family.js";
import { chatAsJson, type Message, readChatTemplate } from "../generation/chat.js";
import { type Defaults, readDefaults } from "../generation/defaults.js";
import { Generation } from "../generation/generation.js";
import { checkGenerateOptions, type GenerateOptions } from "../generation/options.js";
import { offeredTools } from "../grammar/grammar.js";
import { Guides } from "../grammar/guides.js";
import { Tokenizer } from "../tokenizer.js";
import { readEndTokens, readSettings } from "../tokenizing/settings.js";
import type { Tool } from "../tools/tool.js";
import type { Opening } from "./model.js";
import { LoadedModel, type Opened } from "./model.js";

/** A generator's files, read as far as can be without a device. */
export interface OpenedGenerator extends Opened<"generator", Generator> {
  readonly endIds: readonly number[];
  readonly defaults: Defaults;
  /** Checks and copies a prompt at once, and gives the function that tokenizes it. */
  readPrompt(
    where: string,
    prompt: string | readonly Message[],
    tools?: readonly Tool[],
  ): (signal?: AbortSignal) => Promise<number[]>;
}

/** A language model that continues a prompt or answers a chat. `loadGenerator` gives one. */
export class Generator extends LoadedModel {
  /** @internal */
  readonly kind = "generator";
  /** @internal */
  readonly engine: Engine;
  /** @internal */
  readonly guides: Guides;
  /** @internal */
  readonly endIds: readonly number[];
  /** @internal */
  readonly defaults: Defaults;
  readonly #readPrompt: OpenedGenerator["readPrompt"];

  /** @internal */
  constructor(opened: OpenedGenerator, loaded: Loaded<Decoder>, runner: DecoderRunner) {
    super(loaded, opened);
    this.engine = new Engine(runner);
    this.guides = new Guides(opened.endIds);
    this.endIds = opened.endIds;
    this.defaults = opened.defaults;
    this.#readPrompt = opened.readPrompt;
  }

  /** Gives the token ids that `generate` reads for a prompt or a chat. */
  async tokenize(prompt: string | readonly Message[]): Promise<number[]> {
    return this.#readPrompt("tokenize", prompt)();
  }

  /**
   * Continues a prompt, or answers a chat through the model's own template. Any number may run at once, and they share
   * steps. A prompt that is a string may spell out control tokens, so put text that you do not trust in messages.
   */
  generate(prompt: string | readonly Message[], options: GenerateOptions = {}): Generation {
    const checked = checkGenerateOptions(options, this.tokenizer.vocabSize);
    return new Generation(this, this.#readPrompt("generate", prompt, offeredTools(checked)), checked);
  }

  /** @internal */
  generateFrom(ids: readonly number[], options: GenerateOptions = {}): Generation {
    return new Generation(this, async () => ids, checkGenerateOptions(options, this.tokenizer.vocabSize));
  }

  /** @internal */
  protected override async stopWork(): Promise<void> {
    await this.engine.stop(new TenstileError("DISPOSED", "generate: the model was closed"));
    await this.guides.close();
  }
}

limitMethods(Generator.prototype, { tokenize: 1, generate: 2 });

export async function openGenerator(
  files: ModelFiles,
  config: Config,
  spec: DecoderSpec,
  opening: Opening,
): Promise<OpenedGenerator> {
  config.requireDefaults({ is_causal: true });
  const generation = await files.optionalConfig("generation_config.json");
  const defaults = readDefaults(Object.keys(generation.values).length > 0 ? generation : config);
  const settings = await readSettings(files, config, spec.tokenizerClass);
  const chatTemplate = await readChatTemplate(files, settings.config);
  const endTokens = await readEndTokens(files, settings);
  const purpose = { vocabSize: spec.vocabSize, chatTemplate, endTokens };
  const tokenizer = await Tokenizer.open(files, settings, purpose);
  const startIds = [generation, config].flatMap((file) => file.indices("bos_token_id"));
  const endIds = [generation, config].flatMap((file) => file.indices("eos_token_id"));
  const checkpoint = await Checkpoint.find(files, spec.build, opening);
  async function load(loading: Loading): Promise<Generator> {
    const loaded = await checkpoint.load(loading, true);
    return new Generator(opened, loaded, new DecoderRunner(spec, loaded.stages, loading.cacheBytes));
  }

  /** It is all prefix, and so keeps its control tokens. */
  async function tokenizeRaw(prompt: string, signal?: AbortSignal): Promise<number[]> {
    const ids = tokenizer.join([await tokenizer.encode("", prompt, signal)]);
    return ids.length > 0 ? ids : startIds.slice(0, 1);
  }
  const opened: OpenedGenerator = {
    kind: "generator",
    folder: files.folder,
    maxLength: spec.maxPositions,
    tokenizer,
    endIds: [...endIds, ...tokenizer.endIds],
    defaults,
    readPrompt(where, prompt, tools = []) {
      if (typeof prompt === "string" && tools.length > 0)
        throw expected(where, "messages, since there are tools", prompt);
      if (typeof prompt === "string") return (signal) => tokenizeRaw(prompt, signal);
      const json = chatAsJson(where, prompt, tools);
      if (chatTemplate) return (signal) => tokenizer.encodeChat(json, signal);
      throw new TenstileError(
        "UNSUPPORTED",
        `${where}: ${files.id} has no chat template. Give a prompt as a string`,
      );
    },
    load,
  };
  return opened;
}
