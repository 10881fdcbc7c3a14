// Rotary position embedding: element i of a head and element i + depth/2 turn together, by position times frequency.
import { expected } from "../../errors.js";
import type { Tensor } from "../../index.js";
import type { Config } from "../files/config.js";
import type { Weights } from "../files/weights.js";
import type { Layer } from "./layers.js";

/** Given the tokens' positions, turns `[heads, tokens, depth]`. */
type Rotation = (positions: Tensor) => Layer;
type Scaling = (frequency: number) => number;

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

export function readRotation(config: Config, depth: number): (weights: Weights) => Rotation {
  if (depth % 2 !== 0) throw expected(config.where, "heads of an even size", depth, "INVALID_FILE");
  const options = config.section(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
  for (const place of [config, options])
    place.requireDefaults({ partial_rotary_factor: 1, rope_interleaved: false });
  const base = options.positive("rope_theta", config.positive("rope_theta", 10_000));
  const scale = options.entry(options.has("rope_type") ? "rope_type" : "type", SCALINGS, "default")(options);

  return (weights) => {
    const half = Array.from({ length: depth / 2 }, (_, pair) => scale(base ** ((-2 * pair) / depth)));
    // The first half takes its partner's sine negated, and a negated angle gives just that.
    const signed = [...half.map((frequency) => -frequency), ...half];
    const frequencies = weights.constant(signed);
    return (positions) => {
      const angles = positions.cast("f32").reshape([-1, 1]).mul(frequencies);
      const [cosines, sines] = [angles.cos(), angles.sin()].map(inHalves);
      return (x) => {
        const partners = inHalves(x).slice(null, null, [null, null, -1]);
        return inHalves(x).mul(cosines).add(partners.mul(sines)).reshape(x.shape);
      };
    };
  };
}

function inHalves(x: Tensor): Tensor {
  return x.reshape([...x.shape.slice(0, -1), 2, -1]);
}
