import { expect } from "chai";
import { broadcastView, permuteView, reshapeView, sliceView } from "#lib/ir/view.js";
import { expectClose, largestOf, noise, onEachBackend } from "./card.js";
import { justAnchor, viewed, whole } from "./kernels.js";

const HEADS = 2;
const SCALE = 0.2;
/** Of the largest output. */
const BOUNDS = { highest: 1e-6, high: 4e-3, medium: 2e-2, low: 0.1 };

/** One of the `parts` of a `[tokens, parts * heads * width]` buffer, as `[heads, tokens, width]`. */
function headsOf(slot, { tokens, width }, part = 0, parts = 1) {
  return viewed(whole(slot, "f32", [tokens, parts * HEADS * width]), (view) => {
    const columns = sliceView(view, 1, part * HEADS * width, HEADS * width);
    return permuteView(reshapeView(columns, [tokens, HEADS, width]), [1, 0, 2]);
  });
}

/** Attention as a model has it: on one buffer of queries, keys and values, with the heads merged again. */
function kernelFor(problem) {
  const { tokens, width, mask, precision } = problem;
  const forEachHead = (slot, dtype, columns) =>
    viewed(whole(slot, dtype, [tokens, columns]), (view) => broadcastView(view, [HEADS, tokens, columns]));
  const [q, k, v] = [0, 1, 2].map((part) => headsOf(0, problem, part, 3));
  const extras = {
    ...(mask && { mask: forEachHead(3, "f32", tokens) }),
    keyStart: forEachHead(1, "i32", 1),
    keyEnd: forEachHead(2, "i32", 1),
  };
  const operands = [q, k, v, ...Object.values(extras)];
  const anchor = { op: "attention", operands, scale: SCALE, precision, extras: Object.keys(extras) };
  return {
    shape: [HEADS, tokens, width],
    anchor,
    body: justAnchor("f32"),
    output: headsOf(mask ? 4 : 3, problem),
  };
}

function attend({ tokens, width, start, end, mask }, packed) {
  const row = (token, part, head) => {
    const first = ((token * 3 + part) * HEADS + head) * width;
    return packed.subarray(first, first + width);
  };
  const outputOf = (query, head) => {
    const bias = (key) => mask?.(query, key) ?? 0;
    const keys = [...Array(tokens).keys()].filter(
      (key) => key >= start(query) && key < end(query) && bias(key) > -Infinity,
    );
    const dot = (key) =>
      row(query, 0, head).reduce((sum, value, at) => sum + value * row(key, 1, head)[at], 0);
    const weights = keys.map((key) => Math.exp(SCALE * dot(key) + bias(key)));
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    const mixed = (column) =>
      keys.reduce((sum, key, at) => sum + (weights[at] / total) * row(key, 2, head)[column], 0);
    return Array.from({ length: width }, (_, column) => mixed(column));
  };
  return Array.from({ length: tokens * HEADS }, (_, at) =>
    outputOf(Math.floor(at / HEADS), at % HEADS),
  ).flat();
}

onEachBackend("Attention", (card) => {
  async function check(problem, spoil = () => {}) {
    const { tokens, width, start, end, mask } = problem;
    const packed = noise([tokens, 3, HEADS, width]);
    spoil(packed);
    const bounds = [start, end].map((bound) =>
      Int32Array.from({ length: tokens }, (_, query) => bound(query)),
    );
    const masks = mask
      ? [Float32Array.from({ length: tokens ** 2 }, (_, at) => mask(Math.floor(at / tokens), at % tokens))]
      : [];
    const wanted = attend(problem, packed);
    const actual = await card.run(kernelFor(problem), [packed, ...bounds, ...masks]);
    const largest = largestOf(wanted);
    expectClose(actual, wanted, () => BOUNDS[problem.precision] * largest);
    return largestOf(wanted.map((value, at) => value - actual[at])) / largest;
  }

  const everything = { start: () => -5, end: () => 1e6 };
  const inSequencesOf = (length) => ({
    start: (query) => query - (query % length),
    end: (query) => query - (query % length) + length,
  });

  for (const precision of Object.keys(BOUNDS)) {
    it(`sees every key at ${precision} precision`, async function () {
      const error = await check({ precision, tokens: 70, width: 64, ...everything });
      this.test.title += `, off by ${error.toExponential(1)} of the largest output`;
    });
  }

  for (const precision of ["highest", "high"]) {
    describe(`at ${precision} precision`, () => {
      it("is causal, with heads that are no whole tile", () =>
        check({ precision, tokens: 70, width: 20, start: () => 0, end: (query) => query + 1 }));
      it("keeps packed sequences apart", () =>
        check({ precision, tokens: 100, width: 32, ...inSequencesOf(23) }));
      it("gives zeros to queries that see nothing", () =>
        check({ precision, tokens: 70, width: 32, start: (query) => (query < 40 ? 50 : 0), end: () => 9 }));

      it("ignores NaN and infinities among the keys and values that are not seen", () => {
        const mask = (query, key) => (key === 3 || query === 7 ? -Infinity : (query - key) / 16);
        return check({ precision, tokens: 45, width: 32, start: () => 0, end: () => 40, mask }, (packed) => {
          const hidden = HEADS * 32;
          for (const key of [3, 40, 44])
            packed.fill(key === 40 ? Infinity : NaN, (3 * key + 1) * hidden, (3 * key + 3) * hidden);
        });
      });
    });
  }

  it("refuses a head that is too wide for L1", () => {
    const kernel = kernelFor({ precision: "high", tokens: 1, width: 1025 });
    expect(() => card.backend.describe(kernel)).to.throw(/at most 1024 wide/);
  });
});
