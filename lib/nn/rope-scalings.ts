// From config.json to RoPE's frequencies, which a model may slow down to reach a longer context.
import { Config } from "../hub/config.js";
import { expected } from "../support/errors.js";

interface Scaled {
  /** One for each pair. */
  readonly frequencies: readonly number[];
  /** Multiplies what it turns. */
  readonly gain?: number;
  /** For every position of a sequence that is longer than `after`. */
  readonly long?: { readonly after: number; readonly frequencies: readonly number[] };
}

export interface RopeOptions extends Scaled {
  /** How many of a head's first elements turn. */
  readonly width: number;
}

/** `options` has the base as `rope_theta`, and both lengths of the context. */
type Scaling = (frequencies: readonly number[], options: Config) => Scaled;

const ORIGINAL = "original_max_position_embeddings";
const clamp = (x: number): number => Math.min(Math.max(x, 0), 1);
const stretchOf = (options: Config): number =>
  options.positive("factor", options.count("max_position_embeddings") / options.count(ORIGINAL));

/** By `rope_type`. */
const SCALINGS: Readonly<Record<string, Scaling>> = {
  default: (frequencies) => ({ frequencies }),
  /** It changes only the positions past `max_position_embeddings`, which is where the context ends. */
  dynamic: (frequencies) => ({ frequencies }),
  linear: (frequencies, options) => ({
    frequencies: frequencies.map((each) => each / options.positive("factor")),
  }),
  /** Slows what turns few times in the original context, keeps what turns often, and blends what lies between. */
  llama3(frequencies, options) {
    const factor = options.positive("factor");
    const [few, many] = [options.positive("low_freq_factor"), options.positive("high_freq_factor")];
    const context = options.count(ORIGINAL);
    const scale = (frequency: number): number => {
      const turns = (context * frequency) / (2 * Math.PI);
      const kept = turns <= few ? 0 : clamp((turns - few) / (many - few));
      return frequency * (kept + (1 - kept) / factor);
    };
    return { frequencies: frequencies.map(scale) };
  },
  /** YaRN (Peng et al., 2023) blends by the number of the pair, and sharpens the scores. */
  yarn(frequencies, options) {
    options.requireDefaults({ mscale: null, mscale_all_dim: null, truncate: true });
    const [factor, pairs] = [stretchOf(options), frequencies.length];
    const pairThatTurns = (turns: number): number =>
      (pairs * Math.log(options.count(ORIGINAL) / (2 * Math.PI * turns))) /
      Math.log(options.positive("rope_theta"));
    const first = Math.max(Math.floor(pairThatTurns(options.positive("beta_fast", 32))), 0);
    const last = Math.min(Math.ceil(pairThatTurns(options.positive("beta_slow", 1))), 2 * pairs - 1);
    const scale = (frequency: number, pair: number): number => {
      const slowed = clamp((pair - first) / (last - first || 1e-3));
      return frequency * (1 - slowed + slowed / factor);
    };
    const gain = options.positive("attention_factor", 1 + 0.1 * Math.log(Math.max(factor, 1)));
    return { frequencies: frequencies.map(scale), gain };
  },
  /** LongRoPE (Ding et al., 2024) has a factor for each pair, and others once the original context is passed. */
  longrope(frequencies, options) {
    const after = options.count(ORIGINAL);
    const slowedBy = (key: string): number[] =>
      options.positives(key, frequencies.length).map((factor, pair) => frequencies[pair] / factor);
    const usualGain = Math.sqrt(1 + Math.log(Math.max(stretchOf(options), 1)) / Math.log(after));
    return {
      frequencies: slowedBy("short_factor"),
      gain: options.positive("attention_factor", usualGain),
      long: { after, frequencies: slowedBy("long_factor") },
    };
  },
};

export const ropeSectionOf = (config: Config): Config =>
  config.section(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");

interface Reading {
  /** In place of the usual section. */
  readonly section?: Config;
  /** Whether the family lets `partial_rotary_factor` leave part of each head unturned. */
  readonly mayBePartial?: boolean;
  /** What the family's older files call a scaling. */
  readonly aliases?: Readonly<Record<string, string>>;
}

/** From the keys of config.json that most families share. */
export function readRope(config: Config, headDim: number, reading: Reading = {}): RopeOptions {
  const { section = ropeSectionOf(config), mayBePartial = false, aliases = {} } = reading;
  const context = config.count("max_position_embeddings");
  const options = new Config(section.where, {
    rope_theta: config.positive("rope_theta", 10_000),
    partial_rotary_factor: config.fraction("partial_rotary_factor", 1),
    max_position_embeddings: context,
    ...section.values,
    [ORIGINAL]: config.count(ORIGINAL, section.count(ORIGINAL, context)),
  });
  for (const place of [config, section])
    place.requireDefaults({ rope_interleaved: false, ...(!mayBePartial && { partial_rotary_factor: 1 }) });
  const width = Math.floor(headDim * options.fraction("partial_rotary_factor", 1));
  if (width % 2 !== 0 || width === 0)
    throw expected(config.where, "heads of an even size", width, "INVALID_FILE");
  const base = options.positive("rope_theta", 10_000);
  const frequencies = Array.from({ length: width / 2 }, (_, pair) => base ** ((-2 * pair) / width));
  const names = Object.keys({ ...SCALINGS, ...aliases });
  const name = options.choice(options.has("rope_type") ? "rope_type" : "type", names, "default");
  return { width, ...SCALINGS[aliases[name] ?? name](frequencies, options) };
}
