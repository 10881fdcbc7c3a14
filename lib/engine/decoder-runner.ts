import { releaseHost } from "../addon/memory.js";
import { jit, scope, type Tensor, tensor } from "../index.js";
import type { Attend } from "../nn/attention.js";
import type { Layer } from "../nn/layer.js";
import { forward, handOver, type Network, type Stage } from "../nn/network.js";
import { track } from "../tensor/scope.js";
import { drawOnDevice, isOpen, packDraws, UNDECIDED } from "./device-sampling.js";
import { KVCache, type KVShape } from "./kv-cache.js";
import { attendWithCache } from "./paged-attention.js";
import type { Choice } from "./sampling.js";
import { sharingOf } from "./sharing.js";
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
  /** Causal attention through a layer's part of the KV cache. */
  attend(layer: number): Attend;
}

export interface Decoder extends Network<DecoderInput> {
  /** From states to the logits of what follows them. The engine gives it only the rows that it samples from. */
  readonly logits: Layer;
}

/** They are not yet computed, and have a row for each span of the step and perhaps more. */
type Outputs = { readonly tokens: Tensor; readonly logits?: Tensor };

type Inputs = {
  readonly packed: Tensor;
  readonly states?: Tensor;
  readonly size: StepSize;
};
type Choosing = {
  readonly draws?: Tensor;
  readonly hasOpenDraws: boolean;
  readonly keepsLogits: boolean;
};

/**
 * A card shares keys among its cores by the table's width, so there it is kept near the sequences' lengths. The CPU
 * reads only the entries that are used, so one width serves most.
 */
const NARROWEST_TABLE = { card: 4, cpu: 64 };

/** A card pads a matrix to 32 rows, so the few rows of a decode step cross to the next chip as one vector. */
const forCrossing = (states: Tensor): Tensor => (states.shape[0] <= 8 ? states.reshape([-1]) : states);

/** A step's logits share one buffer. Left to V8, each few steps' would cost a full collection. */
export function releaseLogits(results: readonly (number | Float32Array)[]): void {
  const logits = results.find((result) => typeof result !== "number");
  if (logits) releaseHost(logits.buffer as ArrayBuffer);
}

/** A decoder and its KV cache, on one device or in stages on several, planned once for each size of step. */
export class DecoderRunner {
  readonly cache: KVCache;
  readonly isOnCard: boolean;
  /** Of the stages before the last. */
  readonly #passes: ((inputs: Inputs, cache: readonly Tensor[]) => Tensor)[];
  readonly #choose: (inputs: Inputs & Choosing, cache: readonly Tensor[]) => Outputs;

  constructor(
    readonly shape: DecoderShape,
    readonly stages: readonly Stage<Decoder>[],
    cacheBytes?: number,
  ) {
    this.cache = new KVCache(shape, stages, cacheBytes);
    this.isOnCard = stages[0].device.name !== "cpu";
    const passOf =
      (stage: Stage<Decoder>) =>
      ({ packed, size, states }: Inputs, cache: readonly Tensor[]): Tensor => {
        const step = unpackStep(packed, size);
        const attend = (layer: number): Attend =>
          attendWithCache(cache[layer - stage.first], step, stage.precision);
        return forward(stage, { ...step, attend }, states?.reshape([step.ids.shape[0], -1]));
      };
    const last = stages[stages.length - 1];
    this.#passes = stages
      .slice(0, -1)
      .map((stage) => jit((...given) => forCrossing(passOf(stage)(...given))));
    this.#choose = jit(({ draws, hasOpenDraws, keepsLogits, ...inputs }, cache) => {
      const logits = last.network.logits(passOf(last)(inputs, cache).slice([-sampledRows(inputs.size)]));
      const tokens = draws ? drawOnDevice(logits, draws, hasOpenDraws) : logits.argmax(-1);
      return keepsLogits ? { tokens, logits } : { tokens };
    });
  }

  /**
   * Adds a step's tokens to the cache, which has their blocks. For each span it gives the next token, or its logits where
   * the choice is left to the host. Steps that overlap pass each stage in order, and `onHandOver` tells when the first
   * stage is free for the next.
   */
  async run(
    step: Step,
    choices: readonly Choice[],
    onHandOver?: () => void,
  ): Promise<(number | Float32Array)[]> {
    const last = this.stages.length - 1;
    let states: Tensor | undefined;
    for (let stage = 0; stage < last; stage++) {
      const { device } = this.stages[stage + 1];
      states = await this.#inTurn(stage, () => handOver(this.pass(stage, step, states), device));
      if (stage === 0) onHandOver?.();
    }
    return this.#inTurn(last, () => this.#resultsOf(this.launch(step, choices, states), choices));
  }

  /** A step's work on a stage before the last. It disposes the states that it is given, as `launch` does. */
  pass(stage: number, step: Step, states?: Tensor): Tensor {
    return scope(() =>
      this.#passes[stage](this.#inputsOf(stage, step, states), this.cache.parts[stage].layers),
    );
  }

  /** A step's work on the last stage. */
  launch(step: Step, choices: readonly Choice[], states?: Tensor): Outputs {
    const last = this.stages.length - 1;
    const { device } = this.stages[last];
    const hasDraws = choices.some((choice) => typeof choice === "object");
    return scope(() => {
      const inputs = this.#inputsOf(last, step, states);
      const choosing = {
        draws: hasDraws ? tensor(packDraws(choices, sampledRows(inputs.size)), { device }) : undefined,
        hasOpenDraws: choices.some(isOpen),
        keepsLogits: choices.some((choice) => choice !== "likeliest"),
      };
      return this.#choose({ ...inputs, ...choosing }, this.cache.parts[last].layers);
    });
  }

  /** The engine has the first stage's turn before it chooses a step. */
  #inTurn<Result>(stage: number, work: () => Promise<Result>): Promise<Result> {
    const run = (): Promise<Result> => this.cache.parts[stage].exclusively(work);
    return stage === 0 ? run() : sharingOf(this.stages[stage].device).step(run);
  }

  #inputsOf(stage: number, step: Step, states?: Tensor): Inputs {
    if (states) track(states);
    const size = sizeOfStep(step, NARROWEST_TABLE[this.isOnCard ? "card" : "cpu"]);
    return { packed: tensor(packStep(step, size), { device: this.stages[stage].device }), size, states };
  }

  async #resultsOf(
    { tokens, logits }: Outputs,
    choices: readonly Choice[],
  ): Promise<(number | Float32Array)[]> {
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
