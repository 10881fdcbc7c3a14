import { EncoderRunner } from "../../engine/encoder-runner.js";
import type { Config } from "../../hub/config.js";
import type { ModelFiles } from "../../hub/model-files.js";
import { concat } from "../../index.js";
import { type Pooling, toUnitLength } from "../../nn/pooling.js";
import type { Weights } from "../../nn/weights.js";
import { checkString, limitMethods } from "../../support/arguments.js";
import { Checkpoint, type Loaded } from "../checkpoint.js";
import type { EncoderSpec } from "../family.js";
import type { Tokens } from "../tokenizer.js";
import { EncoderModel, type InputOptions, openTokenizer, type RunOptions } from "./encoder-model.js";
import type { Opened } from "./model.js";
import { type Recipe, readRecipe } from "./recipe.js";

/** An embedder's files, read as far as can be without a device. */
export interface OpenedEmbedder extends Opened<"embedder", Embedder> {
  readonly dimensions: number;
  readonly normalizes: boolean;
  /** The model's own, which goes before each text. */
  readonly prompt: string;
  /** What the encoder reads for each text, cut to fit. */
  inputsOf(texts: readonly string[], options?: InputOptions): AsyncIterable<Tokens>;
}

/**
 * A model that turns texts into vectors. `loadEmbedder` gives one.
 *
 * Calls on it may overlap.
 */
export class Embedder extends EncoderModel {
  /** @internal */
  readonly kind = "embedder";
  /** The length of each vector. */
  readonly dimensions: number;
  /** @internal */
  readonly inputsOf: OpenedEmbedder["inputsOf"];
  readonly #prompt: string;

  /** @internal */
  constructor(opened: OpenedEmbedder, loaded: Loaded<EncoderRunner>) {
    super(loaded, opened);
    this.dimensions = opened.dimensions;
    this.inputsOf = opened.inputsOf;
    this.#prompt = opened.prompt;
  }

  /** Gives the token ids that `embed` reads for a text, special tokens included, before any are cut. */
  async tokenize(text: string): Promise<number[]> {
    return this.tokenizer.join([
      await this.tokenizer.encode(checkString("tokenize", "text", text), this.#prompt),
    ]);
  }

  /**
   * Gives one vector for each text, in order, pooled and normalised as the model's files say.
   *
   * A text that is too long is cut to `maxLength` tokens, unless `truncate` is false.
   */
  async embed(texts: readonly string[], options: RunOptions = {}): Promise<Float32Array[]> {
    return this.encodeTexts("embed", texts, this.inputsOf, options);
  }

  /** @internal */
  embedTokens(sequences: readonly Tokens[], signal?: AbortSignal): Promise<Float32Array[]> {
    return this.encode("embed", sequences, signal);
  }
}

limitMethods(Embedder.prototype, { tokenize: 1, embed: 2 });

export async function openEmbedder(
  files: ModelFiles,
  config: Config,
  spec: EncoderSpec,
): Promise<OpenedEmbedder> {
  const recipe = await readRecipe(files);
  const { tokenizer, maxLength } = await openTokenizer(files, config, spec, recipe);
  const checkpoint = await Checkpoint.find(files);
  const build = (weights: Weights): EncoderRunner =>
    new EncoderRunner(spec, weights.device, spec.build(weights), poolingOf(recipe));

  const opened: OpenedEmbedder = {
    kind: "embedder",
    folder: files.folder,
    maxLength,
    dimensions: spec.hiddenSize * recipe.poolings.length,
    normalizes: recipe.normalizes,
    tokenizer,
    prompt: recipe.prompt,
    async *inputsOf(texts, { side, signal } = {}) {
      for await (const ids of tokenizer.encodeEach(texts, recipe.prompt, signal))
        yield tokenizer.fit([ids], maxLength, side);
    },
    load: async (placement) => new Embedder(opened, await checkpoint.load(placement, build)),
  };
  return opened;
}

function poolingOf({ poolings, normalizes }: Recipe): Pooling {
  return (...inputs) => {
    const parts = poolings.map((pool) => pool(...inputs));
    const vectors = parts.length > 1 ? concat(parts, 1) : parts[0];
    return normalizes ? toUnitLength(vectors) : vectors;
  };
}
