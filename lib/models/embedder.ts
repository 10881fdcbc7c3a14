import { concat } from "../index.js";
import { EncoderModel, type RunOptions } from "./encoder-model.js";
import { Checkpoint, type Loaded } from "./files/checkpoint.js";
import type { Config } from "./files/config.js";
import type { ModelFiles } from "./files/model-files.js";
import { type Recipe, readRecipe } from "./files/recipe.js";
import type { Weights } from "./files/weights.js";
import type { Opened } from "./model.js";
import { buildEncoder } from "./networks/encoder.js";
import { encoderSpec, longestInput } from "./networks/encoder-families.js";
import { type Pooling, toUnitLength } from "./networks/pooling.js";
import { PackedEncoder } from "./packing.js";
import { type Side, Tokenizer, type Tokens } from "./tokenizer.js";

/** An embedder's files, read as far as can be without a device. */
export interface OpenedEmbedder extends Opened<"embedder", Embedder> {
  readonly dimensions: number;
  readonly normalizes: boolean;
  tokenize(text: string, options?: { side?: Side }): Tokens;
}

export class Embedder extends EncoderModel {
  /** @internal */
  readonly kind = "embedder";
  /** The length of each vector. */
  readonly dimensions: number;
  /** @internal */
  readonly tokenize: OpenedEmbedder["tokenize"];

  /** @internal */
  constructor(opened: OpenedEmbedder, loaded: Loaded<PackedEncoder>) {
    super(loaded, opened.maxLength);
    this.dimensions = opened.dimensions;
    this.tokenize = opened.tokenize;
  }

  /** One vector for each text, pooled and normalised as the model's files say. A text is cut to `maxLength` tokens. */
  embed(texts: readonly string[], options: RunOptions = {}): Promise<Float32Array[]> {
    return this.encodeTexts("embed", texts, this.tokenize, options);
  }

  /** @internal */
  embedTokens(sequences: readonly Tokens[], signal?: AbortSignal): Promise<Float32Array[]> {
    return this.encode("embed", sequences, signal);
  }
}

export async function openEmbedder(files: ModelFiles, config: Config): Promise<OpenedEmbedder> {
  const spec = encoderSpec(config);
  const recipe = await readRecipe(files);
  const tokenizer = await Tokenizer.read(files, spec.vocabulary);
  const maxLength = tokenizer.checkLength(
    Math.min(recipe.maxLength ?? tokenizer.maxLength, longestInput(spec)),
  );
  const checkpoint = await Checkpoint.find(files);
  const build = (weights: Weights): PackedEncoder =>
    new PackedEncoder(spec, weights.device, buildEncoder(spec, weights), poolingOf(recipe));

  const opened: OpenedEmbedder = {
    kind: "embedder",
    folder: files.folder,
    maxLength,
    dimensions: spec.width * recipe.poolings.length,
    normalizes: recipe.normalizes,
    tokenize(text, { side } = {}) {
      const prompted = recipe.prompt + text;
      return tokenizer.fit([recipe.lowersCase ? prompted.toLowerCase() : prompted], maxLength, side);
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
