// Runs a batch of sequences through an encoder end to end, so that none is padded to another's length.

import { jit, scope, type Tensor, tensor } from "../index.js";
import { type Attend, attendWithin } from "../nn/attention.js";
import type { Layer } from "../nn/layer.js";
import { forward, handOver, type Network, type Stage } from "../nn/network.js";
import type { Pooling } from "../nn/pooling.js";
import { track } from "../tensor/scope.js";
import { bucketOf, type EncoderSequence } from "./batching.js";
import { sharingOf } from "./sharing.js";

export interface EncoderShape {
  /** The rows of the table of token types, if there is one. */
  readonly tokenTypes?: number;
  /** RoBERTa numbers its tokens from after this id, which also stands for the position of a padding token. */
  readonly paddingId?: number;
}

/** Sequences laid end to end. Each tensor has one i32 for each token. */
type Batch = {
  readonly ids: Tensor;
  readonly positions: Tensor;
  readonly types: Tensor;
  /** Where the token's own sequence starts and ends. */
  readonly keyStart: Tensor;
  readonly keyEnd: Tensor;
};

interface Layout {
  readonly batch: Readonly<Record<keyof Batch, Int32Array>>;
  /** One of each for each sequence. */
  readonly starts: Int32Array;
  readonly ends: Int32Array;
}

export interface EncoderInput extends Batch {
  /** Attention of each token to its own sequence. */
  readonly attend: Attend;
}

export interface Encoder extends Network<EncoderInput> {
  readonly finalNorm?: Layer;
}

/** What is made of the last layer's states: a row for each sequence, or for each token. */
export type Head = { readonly pool: Pooling } | { readonly each: Layer };

/** An encoder with its heads, by name. */
export interface HeadedEncoder extends Encoder {
  readonly heads: Readonly<Record<string, Head>>;
}

/**
 * A card's matrix unit rounds this many products together. Each sequence starts such a group, so that its result does
 * not depend on those before it.
 */
const KEYS_ROUNDED_TOGETHER = 8;

/** An encoder and its heads, on one device or in stages on several, planned once for each size of batch. */
export class EncoderRunner {
  readonly #passes: ((batch: Batch, states?: Tensor) => Tensor)[];
  readonly #heads: ReadonlyMap<string, Head>;

  constructor(
    private readonly shape: EncoderShape,
    readonly stages: readonly Stage<HeadedEncoder>[],
  ) {
    const last = stages[stages.length - 1];
    this.#passes = stages.map((stage) =>
      jit((batch, states) => {
        const x = forward(stage, { ...batch, attend: attendWithin(batch) }, states);
        return (stage === last && last.network.finalNorm?.(x)) || x;
      }),
    );
    // Apart, since only a pooling's plan depends on the number of sequences.
    const planned = (head: Head): Head =>
      "pool" in head ? { pool: jit(head.pool) } : { each: jit(head.each) };
    this.#heads = new Map(Object.entries(last.network.heads).map(([name, head]) => [name, planned(head)]));
  }

  /** For each sequence its row, or its tokens' rows end to end. Runs that overlap keep the stages busy together. */
  async run(sequences: readonly EncoderSequence[], head: string): Promise<Float32Array[]> {
    const layout = this.#layoutOf(sequences);
    const last = this.stages.length - 1;
    let states: Tensor | undefined;
    for (let stage = 0; stage < last; stage++) {
      const [{ device }, next] = this.stages.slice(stage);
      states = await sharingOf(device).batch(() =>
        handOver(
          scope(() => this.#pass(stage, layout, states)),
          next.device,
        ),
      );
    }
    const result = this.#launch(layout, head, states);
    const width = result.shape[1];
    const rows = (await sharingOf(result.device).batch(() => result.take())) as Float32Array;
    const isPooled = "pool" in (this.#heads.get(head) as Head);
    return sequences.map((_, i) =>
      isPooled
        ? rows.slice(i * width, (i + 1) * width)
        : rows.slice(layout.starts[i] * width, layout.ends[i] * width),
    );
  }

  /** On one device, the same as one tensor, which is not yet computed and may have further rows. */
  launch(sequences: readonly EncoderSequence[], head: string): Tensor {
    return this.#launch(this.#layoutOf(sequences), head);
  }

  #launch(layout: Layout, name: string, given?: Tensor): Tensor {
    return scope(() => {
      const [states, head] = [
        this.#pass(this.stages.length - 1, layout, given),
        this.#heads.get(name) as Head,
      ];
      if ("each" in head) return head.each(states);
      const { device } = states;
      return head.pool(states, tensor(layout.starts, { device }), tensor(layout.ends, { device }));
    });
  }

  /** The scope that it runs in disposes the states. */
  #pass(stage: number, { batch }: Layout, states?: Tensor): Tensor {
    const { device } = this.stages[stage];
    if (states) track(states);
    const fields = Object.entries(batch).map(([name, values]) => [name, tensor(values, { device })]);
    return this.#passes[stage](Object.fromEntries(fields), states);
  }

  /** The tokens that fill the gaps and the bucket attend to nothing, and nothing attends to them. */
  #layoutOf(sequences: readonly EncoderSequence[]): Layout {
    const grain = this.stages[0].device.name === "cpu" ? 1 : KEYS_ROUNDED_TOGETHER;
    const aligned = (tokens: number): number => Math.ceil(tokens / grain) * grain;
    const size = bucketOf(sequences.reduce((total, { ids }) => total + aligned(ids.length), 0));
    const [ids, positions, types, keyStart, keyEnd] = Array.from({ length: 5 }, () => new Int32Array(size));
    const starts = new Int32Array(bucketOf(sequences.length));
    const ends = starts.map(() => 1);
    const { tokenTypes = 0 } = this.shape;
    let start = 0;
    for (const [index, sequence] of sequences.entries()) {
      const end = start + sequence.ids.length;
      ids.set(sequence.ids, start);
      positions.set(positionsOf(sequence.ids, this.shape), start);
      if (sequence.types && tokenTypes > 1) types.set(sequence.types, start);
      keyStart.fill(start, start, end);
      keyEnd.fill(end, start, end);
      [starts[index], ends[index], start] = [start, end, aligned(end)];
    }
    return { batch: { ids, positions, types, keyStart, keyEnd }, starts, ends };
  }
}

function positionsOf(ids: readonly number[], { paddingId = -1 }: EncoderShape): number[] {
  let position = paddingId;
  return ids.map((id) => (id === paddingId ? paddingId : ++position));
}
