import { jit, scope, type Tensor, tensor } from "../index.js";
import type { Attend } from "../nn/attention.js";
import type { Layer } from "../nn/layer.js";
import { drawOnDevice, isOpen, packDraws, UNDECIDED } from "./device-sampling.js";
import { KVCache, type KVPlacement, type KVShape } from "./kv-cache.js";
import { attendWithCache } from "./paged-attention.js";
import type { Choice } from "./sampling.js";
import { packStep, type Step, type StepSize, sampledRows, sizeOfStep, unpackStep } from "./step.js";

export interface DecoderShape extends KVShape {
  readonly vocabSize: number;
  /** The length of the context. */
  readonly maxPositions: number;
  /** Set if a longer sequence than this encodes all its positions in another way. */
  readonly shortContext?: number;
}

/** The tokens of one step. Each tensor has one i32 for each of them. */
export interface DecoderInput {
  readonly ids: Tensor;
  readonly positions: Tensor;
  /** 1 where the token's sequence is past the short context. */
  readonly isLong: Tensor;
  /** For each layer, causal attention through its part of the KV cache. */
  readonly attend: readonly Attend[];
}

export interface Decoder {
  /** Gives the last layer's state for each token. */
  forward(input: DecoderInput): Tensor;
  /** From states to the logits of what follows them. The engine gives it only the rows that it samples from. */
  readonly logits: Layer;
}

/** They are not yet computed, and have a row for each span of the step and perhaps more. */
type Outputs = { readonly tokens: Tensor; readonly logits?: Tensor };

type Inputs = {
  readonly packed: Tensor;
  readonly size: StepSize;
  readonly draws?: Tensor;
  readonly hasOpenDraws: boolean;
  readonly keepsLogits: boolean;
};

/** A card shares keys among its cores by the table's width, so there it is kept near the sequences' lengths. */
const NARROWEST_TABLE = 4;

/** A decoder and its KV cache, planned once for each size of step. */
export class DecoderRunner {
  readonly cache: KVCache;
  readonly isOnCard: boolean;
  readonly #forward: (inputs: Inputs, cache: readonly Tensor[]) => Outputs;

  constructor(
    readonly shape: DecoderShape,
    readonly placement: KVPlacement,
    decoder: Decoder,
  ) {
    this.cache = new KVCache(shape, placement);
    this.isOnCard = placement.device.name !== "cpu";
    this.#forward = jit(({ packed, size, draws, hasOpenDraws, keepsLogits }, cache) => {
      const step = unpackStep(packed, size);
      const attend = cache.map((layer) => attendWithCache(layer, step, placement.precision));
      const states = decoder.forward({ ...step, attend });
      const logits = decoder.logits(states.slice([-sampledRows(size)]));
      const tokens = draws ? drawOnDevice(logits, draws, hasOpenDraws) : logits.argmax(-1);
      return keepsLogits ? { tokens, logits } : { tokens };
    });
  }

  /**
   * Adds a step's tokens to the cache, which has their blocks. For each span it gives the next token, or its logits where
   * the choice is left to the host.
   */
  async run(step: Step, choices: readonly Choice[]): Promise<(number | Float32Array)[]> {
    const { tokens, logits } = this.launch(step, choices);
    try {
      const chosen = await tokens.take();
      const results = choices.map((choice, row): number | Float32Array =>
        choice === "host" ? UNDECIDED : Number(chosen[row]),
      );
      const rows = [...results.keys()].filter((row) => results[row] === UNDECIDED);
      if (!logits || rows.length === 0) return results;
      for (const [i, values] of (await this.#download(logits, rows)).entries()) results[rows[i]] = values;
      return results;
    } finally {
      logits?.dispose();
    }
  }

  launch(step: Step, choices: readonly Choice[]): Outputs {
    const { device } = this.placement;
    const size = sizeOfStep(step, this.isOnCard ? NARROWEST_TABLE : this.cache.capacity);
    const hasDraws = choices.some((choice) => typeof choice === "object");
    return scope(() => {
      const inputs = {
        packed: tensor(packStep(step, size), { device }),
        size,
        draws: hasDraws ? tensor(packDraws(choices, sampledRows(size)), { device }) : undefined,
        hasOpenDraws: choices.some(isOpen),
        keepsLogits: choices.some((choice) => choice !== "likeliest"),
      };
      return this.#forward(inputs, this.cache.layers);
    });
  }

  async #download(logits: Tensor, rows: readonly number[]): Promise<Float32Array[]> {
    // A card pads a matrix to 32 rows, but a vector fills its tiles. The CPU hands its memory over.
    const wanted = this.isOnCard ? scope(() => logits.gather(rows).reshape([-1])) : logits;
    const values = (await wanted.take()) as Float32Array;
    const { vocabSize } = this.shape;
    return rows.map((row, i) =>
      values.subarray((this.isOnCard ? i : row) * vocabSize).subarray(0, vocabSize),
    );
  }
}
