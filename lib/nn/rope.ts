// Rotary position embedding (RoPE): elements i and i + headDim/2 of a head turn together, by position times frequency.

import type { Config } from "../hub/config.js";
import { assign, type Tensor, zeros } from "../index.js";
import { expected } from "../support/errors.js";
import { type Attend, splitHeads } from "./attention.js";
import type { Weights } from "./weights.js";

/** Given the tokens' positions, makes an attention turn its queries and keys first. */
type Rope = (positions: Tensor) => (attend: Attend) => Attend;
type Scaling = (frequency: number) => number;

interface RopeOptions {
  readonly headDim: number;
  /** The slowest pair turns about this many times slower than the fastest. */
  readonly base: number;
  readonly scale: Scaling;
}

/** By `rope_type`. */
const SCALINGS: Readonly<Record<string, (options: Config) => Scaling>> = {
  default: () => (frequency) => frequency,
  linear(options) {
    const factor = options.positive("factor");
    return (frequency) => frequency / factor;
  },
  /** Slows what turns few times in the original context, keeps what turns often, and blends what lies between. */
  llama3(options) {
    const factor = options.positive("factor");
    const [few, many] = [options.positive("low_freq_factor"), options.positive("high_freq_factor")];
    const context = options.count("original_max_position_embeddings");
    return (frequency) => {
      const turns = (context * frequency) / (2 * Math.PI);
      if (turns <= few) return frequency / factor;
      const kept = turns >= many ? 1 : (turns - few) / (many - few);
      return frequency * (kept + (1 - kept) / factor);
    };
  },
};

/** From the keys of config.json that most families share. */
export function readRope(config: Config, headDim: number): RopeOptions {
  if (headDim % 2 !== 0) throw expected(config.where, "heads of an even size", headDim, "INVALID_FILE");
  const options = config.section(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
  for (const place of [config, options])
    place.requireDefaults({ partial_rotary_factor: 1, rope_interleaved: false });
  const base = options.positive("rope_theta", config.positive("rope_theta", 10_000));
  const scale = options.entry(options.has("rope_type") ? "rope_type" : "type", SCALINGS, "default")(options);
  return { headDim, base, scale };
}

/** The values turn too, by an angle of 0, so that one launch serves all the heads and one more stores them. */
export function rope(
  weights: Weights,
  { headDim, base, scale }: RopeOptions,
  heads: number,
  kvHeads: number,
): Rope {
  const half = Array.from({ length: headDim / 2 }, (_, pair) => scale(base ** ((-2 * pair) / headDim)));
  // The first half takes its partner's sine negated, and a negated angle gives just that.
  const signed = [...half.map((frequency) => -frequency), ...half];
  const allHeads = heads + 2 * kvHeads;
  const frequencies = weights.constant(
    Array.from({ length: allHeads }, (_, head) =>
      head < heads + kvHeads ? signed : signed.map(() => 0),
    ).flat(),
  );
  return (positions) => {
    const angles = positions
      .cast("f32")
      .reshape([-1, 1])
      .mul(frequencies.reshape([allHeads, 2, 1, -1]));
    const [cosines, sines] = [angles.cos(), angles.sin()];
    return (attend) => (qkv) => {
      const { device, dtype, shape } = qkv;
      const turned = splitHeads(zeros([shape[1], allHeads * headDim], { device, dtype }), allHeads);
      const partners = inHalves(qkv).slice(null, [null, null, -1]);
      assign(inHalves(turned), inHalves(qkv).mul(cosines).add(partners.mul(sines)));
      return attend(turned, kvHeads);
    };
  };
}

/** `[heads, 2, tokens, headDim / 2]`. With tokens as the rows, a card moves each half as whole tiles. */
function inHalves(x: Tensor): Tensor {
  return x.reshape([...x.shape.slice(0, -1), 2, -1]).transpose(1, 2);
}
