import { expect } from "chai";
import fc from "fast-check";
import { sizeOf } from "#lib/ir/shape.js";
import { broadcastView, contiguousView, permuteView, reshapeView, sliceView } from "#lib/ir/view.js";
import { decoded, encoded, expectClose, noise, onEachBackend } from "./card.js";
import { coordinatesOf, elementsOf, loadOf, offsetIn, sumKernel, viewed, whole } from "./kernels.js";

const LENGTHS = [1, 2, 3, 15, 16, 17, 32, 33, 40, 64, 70];
const shapes = fc
  .array(fc.constantFrom(...LENGTHS), { maxLength: 4 })
  .filter((shape) => sizeOf(shape) < 12_000);

/** A view of that shape in a buffer made to hold it: sliced, with steps, permuted, and perhaps reshaped. */
function accessesOf(slot, dtype, shape, mayRepeat) {
  const axis = fc.record({
    before: fc.constantFrom(0, 0, 0, 1, 16, 32),
    after: fc.constantFrom(0, 0, 5),
    step: fc.constantFrom(1, 1, 1, 1, -1, 2, ...(mayRepeat ? [0] : [])),
  });
  const inOrder = [...shape.keys()];
  const order = fc.oneof(fc.constant(inOrder), fc.shuffledSubarray(inOrder, { minLength: shape.length }));
  const cuts = fc.tuple(...shape.map(() => axis));
  const accesses = fc
    .tuple(cuts, order, fc.constantFrom("kept", "kept", "flat"))
    .map(([cuts, order, stored]) => {
      const spans = cuts.map(({ step }, axis) => Math.abs(step) * (shape[axis] - 1) + 1);
      const base = order.map((axis) => cuts[axis].before + spans[axis] + cuts[axis].after);
      let view = permuteView(
        contiguousView(base),
        inOrder.map((axis) => order.indexOf(axis)),
      );
      for (const [axis, { before, step }] of cuts.entries()) {
        view = sliceView(view, axis, before + (step < 0 ? spans[axis] - 1 : 0), shape[axis], step);
      }
      return { slot, buffer: { dtype, shape: stored === "flat" ? [sizeOf(base)] : base }, view };
    });
  return accesses.filter(({ buffer }) => sizeOf(buffer.shape) < 100_000);
}

/** Every bit pattern is as likely as another: NaN, denormals and all. */
function patternsFor({ buffer: { dtype, shape } }, seed) {
  const Patterns = dtype === "bf16" ? Uint16Array : Uint32Array;
  return Patterns.from({ length: sizeOf(shape) }, (_, at) => Math.imul(at + seed, 0x9e3779b1));
}

function copyOf(from, to) {
  return { shape: to.view.shape, body: loadOf(from), output: to };
}

function lookingUp(access, indices, axis, shape) {
  const [stride, length] = [access.view.strides[axis], access.view.shape[axis]];
  const view = { shape, strides: access.view.strides.with(axis, 0), offset: 0 };
  const along = { shape, strides: shape.map((_, other) => Number(other === axis)), offset: 0 };
  return { ...access, view, lookup: { indices: { ...indices, view: along }, stride, length } };
}

onEachBackend("Moving tiles", (card) => {
  for (const dtype of ["u32", "bf16"]) {
    it(`copies any ${dtype} view into any other, keeping every bit and touching nothing else`, async () => {
      const pairs = shapes.chain((shape) =>
        fc.tuple(accessesOf(0, dtype, shape, true), accessesOf(1, dtype, shape, false)),
      );
      const copies = fc.asyncProperty(pairs, async ([from, to]) => {
        const [source, target] = [patternsFor(from, 1), patternsFor(to, 1_000_000)];
        const actual = await card.run(copyOf(from, to), [source, target]);
        for (const at of coordinatesOf(to.view.shape))
          target[offsetIn(to.view, at)] = source[offsetIn(from.view, at)];
        expectClose(actual, target);
      });
      await fc.assert(copies, { seed: 1, numRuns: 25, endOnFailure: true });
    });
  }

  it("copies at rank 8 and at the rank 12 of its tile layout", async () => {
    for (const rank of [8, 12]) {
      const shape = new Array(rank).fill(2);
      const from = viewed(whole(0, "u32", [2 ** rank]), (view) =>
        permuteView(reshapeView(view, shape), [...shape.keys()].reverse()),
      );
      const to = viewed(whole(1, "u32", [2 ** rank]), (view) => reshapeView(view, shape));
      const source = patternsFor(from, 1);
      expectClose(await card.run(copyOf(from, to), [source]), elementsOf(source, from.view));
    }
  });

  for (const axis of [0, 1]) {
    const [table, shape] = [[50, 45], [50, 45].with(axis, 37)];
    const indices = Int32Array.from(
      { length: 37 },
      (_, at) => ((at * 7) % table[axis]) - (at % 2) * table[axis],
    );
    const placeOf = (at) =>
      offsetIn(contiguousView(table), at.with(axis, (indices[at[axis]] + table[axis]) % table[axis]));
    const gather = copyOf(
      lookingUp(whole(0, "u32", table), whole(1, "i32", [37]), axis, shape),
      whole(2, "u32", shape),
    );
    const source = patternsFor(whole(0, "u32", table), 1);

    it(`gathers along axis ${axis}`, async () => {
      const wanted = Array.from(coordinatesOf(shape), (at) => source[placeOf(at)]);
      expectClose(await card.run(gather, [source, indices]), wanted);
    });

    it(`scatters along axis ${axis}`, async () => {
      const scatter = copyOf(whole(2, "u32", shape), gather.body.operands[0]);
      const [values, wanted] = [patternsFor(whole(2, "u32", shape), 9000), source.slice()];
      for (const [index, at] of [...coordinatesOf(shape)].entries()) wanted[placeOf(at)] = values[index];
      expectClose(await card.run(scatter, [source, indices, values]), wanted);
    });

    it(`names an index that is out of range on axis ${axis}, and carries on`, async () => {
      for (const bad of [table[axis], -table[axis] - 1, -(2 ** 31)]) {
        const error = await card.run(gather, [source, indices.with(36, bad)]).catch((error) => error);
        expect(error.code).to.equal("OUT_OF_RANGE");
        expect(error.message).to.include(`received ${bad}`);
      }
      expect(card.backend.stats().liveBytes).to.equal(0);
      await card.run(gather, [source, indices]);
    });
  }

  it("brings bf16 and broadcast operands to the vector unit and back, NaN included", async () => {
    const cases = [
      [
        [3, 37, 70],
        [3, 37, 70],
      ],
      [[37, 70], [70]],
      [
        [37, 70],
        [37, 1],
      ],
      [[20, 33], []],
      [[5000], [5000]],
      [[5000], []],
      [[], []],
    ];
    for (const [shape, other] of cases) {
      const [x, y] = [noise(shape, 1).map((value) => Math.round(value * 8)), noise(other, 2).map(Math.round)];
      x.set([Number.NaN, Number.POSITIVE_INFINITY].slice(0, x.length - 1));
      const operands = [
        whole(0, "bf16", shape),
        viewed(whole(1, "bf16", other), (view) => broadcastView(view, shape)),
      ];
      const kernel = sumKernel(operands, whole(2, "bf16", shape));
      const actual = await card.run(kernel, [encoded(x, "bf16"), encoded(y, "bf16")]);
      expectClose(
        decoded(actual),
        elementsOf(y, operands[1].view).map((value, at) => value + x[at]),
      );
    }
  });
});
