import type { HeadedEncoder } from "../../engine/encoder-runner.js";
import { concat } from "../../index.js";
import * as nn from "../../nn/index.js";
import { A_BOOLEAN, A_COUNT, A_STRING, checkOptions, limitMethods } from "../../support/arguments.js";
import { expected } from "../../support/errors.js";
import type { Loaded } from "../checkpoint.js";
import type { Tokens } from "../tokenizer.js";
import {
  checkTexts,
  EncoderModel,
  type InputOptions,
  type OpenedEncoder,
  openEncoder,
  RUN_CHECKS,
  type RunOptions,
  rowsIn,
  type Sources,
} from "./encoder-model.js";
import { type Recipe, readRecipe } from "./recipe.js";
import { finishVector, type VectorFacts, type VectorOptions } from "./vectors.js";

/** The options of `hiddenStates`. */
export interface PromptOptions extends RunOptions {
  /** One of the prompts in the model's files, such as "query", to go before each text. By default, the one that they name. */
  readonly promptName?: string;
}

/** The options of `embed`. */
export interface EmbedOptions extends PromptOptions, VectorOptions {}

export interface OpenedEmbedder extends OpenedEncoder<"embedder", Embedder>, VectorFacts {
  readonly poolings: Recipe["poolings"];
  readonly promptOf: Recipe["promptOf"];
  /** What the encoder reads for each text, cut to fit. */
  inputsOf(texts: readonly string[], options?: InputOptions): AsyncIterable<Tokens>;
}

const PROMPT_CHECKS = { ...RUN_CHECKS, promptName: A_STRING };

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
  readonly opened: OpenedEmbedder;

  /** @internal */
  constructor(opened: OpenedEmbedder, loaded: Loaded<HeadedEncoder>) {
    super(opened, loaded);
    this.dimensions = opened.dimensions;
    this.opened = opened;
  }

  /** Gives the token ids that `embed` reads for a text, special tokens included, before any are cut. */
  async tokenize(text: string, options: Pick<PromptOptions, "promptName"> = {}): Promise<number[]> {
    const prompt = this.opened.promptOf(
      checkOptions("tokenize", options, { promptName: A_STRING }).promptName,
    );
    return this.tokenizeParts(text, undefined, prompt);
  }

  /**
   * Gives one vector for each text, in order, pooled and normalised as the model's files say.
   *
   * A text that is too long is cut to `maxLength` tokens, unless `truncate` is false.
   */
  async embed(texts: readonly string[], options: EmbedOptions = {}): Promise<Float32Array[]> {
    const checked = {
      ...checkOptions("embed", options, { ...PROMPT_CHECKS, normalize: A_BOOLEAN, dimensions: A_COUNT }),
    };
    const { opened } = this;
    if ((checked.dimensions ?? 0) > opened.fullDimensions)
      throw expected(
        "embed",
        `dimensions of at most ${opened.fullDimensions}`,
        checked.dimensions,
        "OUT_OF_RANGE",
      );
    const rows = await this.encodeTexts(
      "embed",
      opened.inputsOf(checkTexts("embed", texts), checked),
      texts.length,
      checked,
    );
    return rows.map((row) => finishVector(row, opened, checked));
  }

  /** Gives, for each text, the last layer's state of each of its tokens, special ones included. */
  async hiddenStates(texts: readonly string[], options: PromptOptions = {}): Promise<Float32Array[][]> {
    const inputs = this.opened.inputsOf(
      checkTexts("hiddenStates", texts),
      checkOptions("hiddenStates", options, PROMPT_CHECKS),
    );
    const all = await this.encodeTexts("hiddenStates", inputs, texts.length, options, "states");
    return all.map((states) => rowsIn(states, this.opened.spec.hiddenSize));
  }
}

limitMethods(Embedder.prototype, { tokenize: 2, embed: 2, hiddenStates: 2 });

export async function openEmbedder(...sources: Sources): Promise<OpenedEmbedder> {
  const [files, , { hiddenSize }, { pooling }] = sources;
  const recipe = await readRecipe(files, hiddenSize, pooling);
  const { poolings, denses, normalizes, promptOf, fullDimensions, dimensions } = recipe;

  function buildHead(weights: nn.Weights): { pool: nn.Pooling } {
    const layers = denses.map(({ folder, inputs, outputs, bias, activation }): nn.Layer => {
      const linear = nn.linear(weights, `${folder}.linear`, inputs, outputs, { bias });
      return (x) => activation(linear(x));
    });
    return {
      pool(...inputs) {
        const parts = poolings.map((name) => nn.POOLINGS[name](...inputs));
        return layers.reduce((x, layer) => layer(x), parts.length > 1 ? concat(parts, 1) : parts[0]);
      },
    };
  }

  return openEncoder(
    sources,
    {
      kind: "embedder",
      preparation: recipe,
      modules: denses.map(({ folder }) => folder),
      buildHead,
      describe: (tokenizer, maxLength) => ({
        ...{ poolings, normalizes, promptOf, fullDimensions, dimensions },
        async *inputsOf(texts: readonly string[], { side, promptName, signal }: InputOptions = {}) {
          for await (const ids of tokenizer.encodeEach(texts, promptOf(promptName), signal))
            yield tokenizer.fit([ids], maxLength, side);
        },
      }),
    },
    (opened, loaded): Embedder => new Embedder(opened, loaded),
  );
}
