// The inputs that errors are measured on. They are the same in every run.
import { Float16Array } from "@petamoriken/float16";
import { roundFloat } from "#lib/ir/element.js";

/** @typedef {import("#lib/ir/reference/accuracy.js").Interval} Interval */

const LARGEST = 3.4028234663852886e38;

/** Where functions change their nature, overflow or underflow. Each is also taken negated. */
const EDGES = [
  ...[
    0,
    2 ** -149,
    2 ** -127,
    2 ** -126,
    2 ** -125,
    3e-38,
    1e-25,
    1e-10,
    1e-4,
    0.5,
    1 - 2 ** -24,
    1,
    1 + 2 ** -23,
  ],
  ...[
    1.5,
    Math.PI / 2,
    2,
    2.5,
    3,
    Math.PI,
    13,
    87.33654,
    88.72283,
    88.72284,
    89.41598,
    91,
    126,
    127.99999,
    128,
  ],
  // The floats that come nearest to a multiple of pi / 2, of all and of the small ones.
  ...[16367173 * 2 ** 72, 252.89821],
  ...[1e6, 2 ** 23 - 0.5, 2 ** 23 + 1, 2 ** 24 - 1, 2 ** 24, 2 ** 31, 1e25, 2 ** 126, LARGEST, Infinity, NaN],
].flatMap((x) => [x, -x]);

/** Steps whose multiples spread evenly over 0 to 1, and independently for the two operands. */
const STRIDES = [0.7548776662466927, 0.5698402909980532];

/** @type {(count: number, operand: number) => number[]} */
const fractions = (count, operand) =>
  Array.from({ length: count }, (_, index) => ((index + 1) * STRIDES[operand]) % 1);

/** @type {(patterns: number[]) => number[]} */
const floatsOf = (patterns) => [...new Float32Array(Uint32Array.from(patterns).buffer)];

/** Evenly by bit pattern; all of them, for a half type. An odd multiplier shuffles the second operand's. */
function wholeRange(/** @type {string} */ dtype, /** @type {number} */ count, /** @type {number} */ operand) {
  if (dtype === "f32") return floatsOf(fractions(count, operand).map((fraction) => fraction * 2 ** 32));
  const patterns = Uint16Array.from({ length: 2 ** 16 }, (_, index) => index * (operand === 0 ? 1 : 40503));
  if (dtype === "f16") return [...new Float16Array(patterns.buffer)];
  return floatsOf(Array.from(patterns, (pattern) => pattern * 2 ** 16));
}

/** Evenly by value, or by magnitude if the interval spans many. */
function within(
  /** @type {Interval} */ [low, high],
  /** @type {number} */ count,
  /** @type {number} */ operand,
) {
  const byMagnitude = low > 0 && high / low > 1e6;
  return fractions(count, operand).map((t) =>
    byMagnitude ? low * (high / low) ** t : low + t * (high - low),
  );
}

/** Every edge, or every pair of them. */
function edges(/** @type {number} */ arity, /** @type {number} */ operand) {
  if (arity === 1) return EDGES;
  return EDGES.flatMap((first) => EDGES.map((second) => (operand === 0 ? first : second)));
}

/**
 * An array for each operand: the edges, `count` points over the whole range, and as many in each box.
 * @type {(dtype: string, count: number, ...boxes: Interval[][]) => Float32Array[]}
 */
export function sample(dtype, count, ...boxes) {
  const arity = boxes[0].length;
  return Array.from({ length: arity }, (_, operand) => {
    const isExhaustive = dtype !== "f32" && arity === 1;
    const chosen = [edges(arity, operand), ...boxes.map((box) => within(box[operand], count, operand))];
    const rounded = isExhaustive ? [] : chosen.flat().map((x) => roundFloat(x, dtype));
    return Float32Array.from(wholeRange(dtype, count, operand).concat(rounded));
  });
}
