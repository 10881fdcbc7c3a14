// Rotary position embedding (RoPE): elements i and i + width/2 of a head turn together, by position times frequency.
import { assign, concat, type Tensor, where, zeros } from "../index.js";
import { expected } from "../support/errors.js";
import { type Attend, splitHeads } from "./attention.js";
import type { RopeOptions } from "./rope-scalings.js";
import type { Weights } from "./weights.js";

/** Given the tokens' positions, makes an attention turn its queries and keys first. */
export type Rope = (tokens: {
  readonly positions: Tensor;
  readonly isLong?: Tensor;
}) => (attend: Attend) => Attend;

const WIDEST = 2 ** 22;

/** The values turn too, by an angle of 0, so that one launch serves all the heads and one more stores them. */
export function rope(weights: Weights, options: RopeOptions, heads: number, kvHeads: number): Rope {
  const { width, frequencies, long, gain = 1 } = options;
  const allHeads = heads + 2 * kvHeads;
  if (allHeads * width > WIDEST)
    throw expected("config.json", `heads of at most ${WIDEST} in all`, allHeads * width, "INVALID_FILE");
  const byHead = (turning: readonly number[], still: number): Tensor =>
    weights.constant(
      Array.from({ length: allHeads }, (_, head) =>
        head < heads + kvHeads ? turning : turning.map(() => still),
      ).flat(),
    );
  // The first half takes its partner's sine negated, and a negated angle gives just that.
  const signed = (half: readonly number[]): Tensor =>
    byHead([...half.map((frequency) => -frequency), ...half], 0);
  const [usual, slower] = [signed(frequencies), long && signed(long.frequencies)];
  const gains = gain === 1 ? undefined : byHead([gain], 1);
  const inPairs = (x: Tensor): Tensor => x.reshape([allHeads, 2, 1, -1]);

  return ({ positions, isLong }) => {
    const chosen =
      slower && isLong
        ? where(isLong.reshape([-1, 1]).greater(0), inPairs(slower), inPairs(usual))
        : inPairs(usual);
    const angles = positions.cast("f32").reshape([-1, 1]).mul(chosen);
    const [cosines, sines] = [angles.cos(), angles.sin()].map((x) =>
      gains ? x.mul(gains.reshape([-1, 1, 1, 1])) : x,
    );
    function turn(x: Tensor): Tensor {
      const { device, dtype, shape } = x;
      const turned = splitHeads(zeros([shape[1], allHeads * width], { device, dtype }), allHeads);
      const partners = inHalves(x).slice(null, [null, null, -1]);
      assign(inHalves(turned), inHalves(x).mul(cosines).add(partners.mul(sines)));
      return turned;
    }
    return (attend) => (qkv, _, scoring) => {
      const turned =
        width === qkv.shape[2]
          ? turn(qkv)
          : concat([turn(qkv.slice(null, null, [0, width])), qkv.slice(null, null, [width])], 2);
      return attend(turned, kvHeads, scoring);
    };
  };
}

/** `[heads, 2, tokens, headDim / 2]`. With tokens as the rows, a card moves each half as whole tiles. */
function inHalves(x: Tensor): Tensor {
  return x.reshape([...x.shape.slice(0, -1), 2, -1]).transpose(1, 2);
}
