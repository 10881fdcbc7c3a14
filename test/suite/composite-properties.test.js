// Random shapes and views, against loops over plain arrays. The values are whole, so the order of a sum does not show.

import { expect } from "chai";
import fc from "fast-check";
import * as tt from "tenstile";
import { graphOf } from "tenstile/passes";
import { nodesOf } from "#lib/ir/node.js";
import { sizeOf } from "#lib/ir/shape.js";
import { expectElements, randomValues } from "../support/compare.js";
import { onEachDevice } from "../support/devices.js";
import { expectEach, indicesOf, positionOf, randomCases } from "../support/samples.js";

onEachDevice("random composite ops", (on) => {
  const { holds, sample } = randomCases(on);

  const length = fc.constantFrom(2, 3, 1, 4, 5);
  const shapes = (minLength) => fc.array(length, { minLength, maxLength: 4 });

  it("einsum is the sum of products over every label", () => {
    const letters = [..."abcde"];
    const term = fc.array(fc.constantFrom(...letters), { maxLength: 4 });
    const arbitraries = [
      fc.array(term, { minLength: 1, maxLength: on.isCard ? 2 : 5 }),
      fc.shuffledSubarray(letters),
      fc.array(length, { minLength: 5, maxLength: 5 }),
      fc.constantFrom("f32", ...(on.isCard ? [] : ["i32", "i64"])),
    ];
    return holds(arbitraries, (terms, wanted, lengths, dtype, seed) => {
      const used = [...new Set(terms.flat())];
      const output = wanted.filter((label) => used.includes(label));
      const shapeOf = (labels) => labels.map((label) => lengths[letters.indexOf(label)]);
      const samples = terms.map((labels, i) => sample(shapeOf(labels), seed + i, { dtype }));
      const sums = new Array(sizeOf(shapeOf(output))).fill(0);
      for (const index of indicesOf(shapeOf(used))) {
        const of = (labels) => labels.map((label) => index[used.indexOf(label)]);
        sums[positionOf(of(output), shapeOf(output))] += samples.reduce(
          (p, { at }, i) => p * at(of(terms[i])),
          1,
        );
      }
      const equation = `${terms.map((labels) => labels.join(""))}->${output.join("")}`;
      return expectEach(
        tt.einsum(equation, ...samples.map(({ x }) => x)),
        shapeOf(output),
        (_, i) => sums[i],
      );
    });
  });

  it("scatter and scatterAdd go through the indices in order", () =>
    holds([shapes(1), fc.nat(), length, fc.boolean()], (shape, choice, count, adds, seed) => {
      const axis = choice % shape.length;
      const written = shape.map((n) => n - (choice % 3 === 0 && n > 1 ? 1 : 0)).with(axis, count);
      const indices = sample(written, seed >> 1, { dtype: "i32", low: -shape[axis], high: shape[axis] });
      const [base, values] = [sample(shape, seed), sample(written, seed >> 2)];
      const result = indicesOf(shape).map(base.at);
      for (const index of indicesOf(written)) {
        const place = positionOf(index.with(axis, (indices.at(index) + shape[axis]) % shape[axis]), shape);
        result[place] = values.at(index) + (adds ? result[place] : 0);
      }
      const y = base.x[adds ? "scatterAdd" : "scatter"](indices.x, values.x, axis);
      return expectEach(y, shape, (_, i) => result[i]);
    }));

  it("tile, flip, tril and triu move or drop each element", () =>
    holds([shapes(2), fc.integer({ min: -6, max: 6 })], async (shape, k, seed) => {
      const { x, at } = sample(shape, seed);
      const counts = shape.map((_, axis) => 1 + ((seed >> axis) % 3));
      const tiled = shape.map((n, axis) => n * counts[axis]);
      await expectEach(x.tile(counts), tiled, (index) => at(index.map((i, axis) => i % shape[axis])));
      await expectEach(x.flip(0), shape, (index) => at(index.with(0, shape[0] - 1 - index[0])));
      await expectEach(x.tril(k), shape, (index) => (index.at(-1) - index.at(-2) <= k ? at(index) : 0));
      await expectEach(x.triu(k), shape, (index) => (index.at(-1) - index.at(-2) >= k ? at(index) : 0));
    }));

  it("stack undoes split and squeeze", () =>
    holds([shapes(1), fc.nat()], (shape, choice, seed) => {
      const [{ x, at }, axis] = [sample(shape, seed), (choice % shape.length) - shape.length];
      const layers = x.split(shape.at(axis), axis).map((part) => part.squeeze(axis));
      return expectEach(tt.stack(layers, axis), shape, at);
    }));

  it("argmin, any, all and norm fold each line", () =>
    holds([shapes(1), fc.integer({ min: -120, max: 120 })], async (shape, exponent, seed) => {
      const { x, at } = sample(shape, seed);
      const kept = shape.slice(0, -1);
      const each = (fold) => (index) =>
        fold(Array.from({ length: shape.at(-1) }, (_, i) => at([...index, i])));
      await expectEach(
        x.argmin(-1),
        kept,
        each((line) => line.indexOf(Math.min(...line))),
      );
      await expectEach(
        x.any(-1),
        kept,
        each((line) => line.some(Boolean)),
      );
      await expectEach(
        x.all(-1),
        kept,
        each((line) => line.every(Boolean)),
      );
      const scale = 2 ** exponent;
      await expectEach(
        x.mul(scale).norm(-1),
        kept,
        each((line) => Math.hypot(...line) * scale),
        { ulps: 2 },
      );
    }));
});

describe("einsum's plan", () => {
  const nodesFor = (equation, ...shapes) =>
    nodesOf(graphOf(tt.einsum(equation, ...shapes.map((shape) => tt.ones(shape, { device: "cpu" })))));
  const n = 1000;

  it("makes nothing larger than its operands where an order allows that", () => {
    for (const [equation, ...shapes] of [
      ["ij,jk->ik", [n, n], [n, n]],
      ["ia,aj,jb->ib", [n, 2], [2, n], [n, 2]],
      ["ai,ck,ib,kd,bc->ad", [2, n], [2, n], [n, 2], [n, 2], [2, 2]],
      ["i,j,k,i,j,k->", ...new Array(6).fill([n])],
      ["ij,kl->", [n, 2], [n, 2]],
    ]) {
      const largest = Math.max(...nodesFor(equation, ...shapes).map(({ shape }) => sizeOf(shape)));
      expect(largest, equation).to.equal(Math.max(...shapes.map(sizeOf)));
    }
  });

  it("is one matmul, of the precision asked for, and copies no operand", () => {
    const [q, k] = [0, 1].map((seed) =>
      tt.tensor(randomValues(120, { seed: seed + 1 }), { shape: [2, 3, 4, 5] }),
    );
    const nodes = nodesOf(graphOf(tt.einsum("bqhd,bkhd->bhqk", q, k, { precision: "low" })));
    const work = nodes.filter(({ op }) => op !== "input" && op !== "view");
    expect(work.map(({ op, precision }) => [op, precision])).to.deep.equal([["matmul", "low"]]);
  });

  it("takes more operands than it compares", () => {
    const x = tt.tensor([1, -1], { device: "cpu" });
    return expectElements(tt.einsum(`${new Array(101).fill("i")}->i`, ...new Array(101).fill(x)), [1, -1]);
  });
});
