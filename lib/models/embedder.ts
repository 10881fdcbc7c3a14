import { concat } from "../index.js";
import { EncoderModel, type RunOptions } from "./encoder-model.js";
import type { Config } from "./files/config.js";
import type { ModelFiles } from "./files/model-files.js";
import { type Recipe, readRecipe } from "./files/recipe.js";
import { type Loaded, loadNetwork, type Placement } from "./files/weights.js";
import { buildEncoder } from "./networks/encoder.js";
import { encoderSpec, longestInput } from "./networks/encoder-families.js";
import { type Pooling, toUnitLength } from "./networks/pooling.js";
import { PackedEncoder } from "./packing.js";
import { type Side, Tokenizer, type Tokens } from "./tokenizer.js";

export class Embedder extends EncoderModel {
  /** @internal */
  readonly kind = "embedder";
  /** The length of each vector. */
  readonly dimensions: number;
  readonly #tokenizer: Tokenizer;
  readonly #recipe: Recipe;

  /** @internal */
  constructor(
    loaded: Loaded<PackedEncoder>,
    maxLength: number,
    width: number,
    tokenizer: Tokenizer,
    recipe: Recipe,
  ) {
    super(loaded, maxLength);
    this.dimensions = width * recipe.poolings.length;
    this.#tokenizer = tokenizer;
    this.#recipe = recipe;
  }

  /** One vector for each text, pooled and normalised as the model's files say. A text is cut to `maxLength` tokens. */
  embed(texts: readonly string[], options: RunOptions = {}): Promise<Float32Array[]> {
    return this.encodeTexts("embed", texts, (text) => this.tokenize(text), options);
  }

  /** @internal */
  tokenize(text: string, { side }: { side?: Side } = {}): Tokens {
    const prompted = this.#recipe.prompt + text;
    return this.#tokenizer.fit(
      [this.#recipe.lowersCase ? prompted.toLowerCase() : prompted],
      this.maxLength,
      side,
    );
  }

  /** @internal */
  embedTokens(sequences: readonly Tokens[], signal?: AbortSignal): Promise<Float32Array[]> {
    return this.encode("embed", sequences, signal);
  }
}

export async function readEmbedder(
  files: ModelFiles,
  config: Config,
  placement: Placement,
): Promise<Embedder> {
  const spec = encoderSpec(config);
  const recipe = await readRecipe(files);
  const tokenizer = await Tokenizer.read(files, spec.vocabulary);
  const maxLength = tokenizer.checkLength(
    Math.min(recipe.maxLength ?? tokenizer.maxLength, longestInput(spec)),
  );
  const loaded = await loadNetwork(
    files,
    placement,
    (weights) => new PackedEncoder(spec, placement.device, buildEncoder(spec, weights), poolingOf(recipe)),
  );
  return new Embedder(loaded, maxLength, spec.width, tokenizer, recipe);
}

function poolingOf({ poolings, normalizes }: Recipe): Pooling {
  return (...inputs) => {
    const parts = poolings.map((pool) => pool(...inputs));
    const vectors = parts.length > 1 ? concat(parts, 1) : parts[0];
    return normalizes ? toUnitLength(vectors) : vectors;
  };
}
