import { expect } from "chai";
import fc from "fast-check";
import * as tt from "tenstile";
import { checkGraph, graphOf, reference } from "tenstile/passes";
import { expectElements, expectRejection, expectThrow } from "../support/compare.js";
import { counted, onEachDevice, sharedDevice } from "../support/devices.js";
import { itGivesRecordedResults } from "../support/recorded.js";
import { expectEach, indicesOf, randomCases } from "../support/samples.js";

const range = (length) => [...Array(length).keys()];

onEachDevice("sorting and running totals", (on) => {
  const { holds, sample } = randomCases(on);
  const tensor = async (values, dtype) =>
    tt.tensor(values, { dtype, device: await sharedDevice(on.name, { strict: true }) });
  const shapes = fc
    .array(fc.constantFrom(3, 1, 2, 7, 33), { minLength: 1, maxLength: 3 })
    .filter((shape) => shape.filter((length) => length > 7).length < 2);
  const dtypes = fc.constantFrom("f32", "i32", "bf16", ...(on.isCard ? [] : ["i8", "f64", "i64", "f16"]));

  itGivesRecordedResults(on, "ordering");

  it("sort, argsort and topK agree with a stable sort of each line", () =>
    holds([shapes, fc.nat(), fc.nat(), dtypes], async (shape, turn, some, dtype, seed) => {
      const axis = turn % shape.length;
      const k = 1 + (some % shape[axis]);
      const { x, at } = sample(shape, seed, { dtype });
      const placeIn = (sign) => (index) =>
        range(shape[axis]).sort((a, b) => sign * (at(index.with(axis, a)) - at(index.with(axis, b))))[
          index[axis]
        ];
      const valueIn = (sign) => (index) => at(index.with(axis, placeIn(sign)(index)));
      const { values, indices } = x.topK(k, axis);
      checkGraph(graphOf(values, indices));
      expect(await reference(indices)).to.deep.equal(indicesOf(indices.shape).map(placeIn(-1)));
      await expectEach(values, shape.with(axis, k), valueIn(-1));
      await expectEach(indices, shape.with(axis, k), placeIn(-1));
      await expectEach(x.sort(axis), shape, valueIn(1));
      await expectEach(x.argsort(axis - shape.length), shape, placeIn(1));
    }));

  it("cumsum is the sum of all that comes before", () =>
    holds([shapes, fc.nat(), dtypes], async (shape, turn, dtype, seed) => {
      const axis = turn % shape.length;
      const { x, at } = sample(shape, seed, { dtype });
      const total = (index) => range(index[axis] + 1).reduce((sum, i) => sum + at(index.with(axis, i)), 0);
      const y = x.cumsum(axis);
      checkGraph(graphOf(y));
      expect((await reference(y)).map(Number)).to.deep.equal(indicesOf(shape).map(total));
      await expectEach(y, shape, total);
    }));

  it("computes both of topK's results at once, and inside jit", async () => {
    const x = await tensor([[1, 9, 4, 7]], "f32");
    const { values, indices } = x.topK(2);
    await expectElements(values, [9, 7]);
    expect((await counted(x.device, () => expectElements(indices, [1, 3]))).launches).to.equal(0);

    const best = tt.jit((y) => {
      const top = y.topK(2);
      return top.values.add(top.indices);
    });
    await expectElements(best(x), [10, 10]);
    await expectElements(best(await tensor([[5, 1, 2, 0]], "f32")), [5, 4]);
  });

  it("refuses a running total of integers that overflows, even if the last one fits", async () => {
    for (const [dtype, terms] of [
      ["i32", [2 ** 31 - 1, 1, -5]],
      ["i32", [-(2 ** 31), -1, 5]],
      ["u32", [2 ** 32 - 1, 1, 0]],
    ])
      await expectRejection(
        (await tensor(terms, dtype)).cumsum(0).data(),
        "OUT_OF_RANGE",
        /cumsum: a result does not fit/,
      );
  });

  it("does not round a narrow float's running total on the way", async () => {
    const totals = await (await tensor(new Array(600).fill(1), "bf16")).cumsum(0).data();
    expect([totals[255], totals[511], totals[599]]).to.deep.equal([256, 512, 600]);
  });
});

describe("sorting and running totals", () => {
  it("name what is wrong with their arguments", () => {
    const x = tt.zeros([2, 3]);
    for (const k of [4, -1, 1.5, undefined, "2"])
      expectThrow(() => x.topK(k), "OUT_OF_RANGE", /topK: expected k from 0 to 3/);
    expectThrow(() => x.sort(2), "INVALID_SHAPE", /sort: expected an axis/);
    expectThrow(() => x.sort(-1, { descending: true }), "INVALID_ARGUMENT", /no further argument/);
    expectThrow(() => x.cast("c64").argsort(), "INVALID_DTYPE", /argsort is not defined on complex/);
    expectThrow(() => x.cumsum(-3), "INVALID_SHAPE", /cumsum: expected an axis/);
  });

  it("take empty tensors", async () => {
    const x = tt.zeros([0, 3]);
    const results = [x.sort(0), x.topK(2).indices, x.cumsum(0), x.cumsum()];
    expect(results.map(({ shape }) => shape)).to.deep.equal([[0, 3], [0, 2], [0, 3], [0]]);
    for (const y of results) expect(await y.data()).to.have.length(0);
  });
});
