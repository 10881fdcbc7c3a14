// Attention's ways of dividing its work: jobs of several tiles, groups of heads, crews and block tables.
import { expect } from "chai";
import * as tt from "tenstile";
import { reference } from "tenstile/passes";
import { sizeOf } from "#lib/ir/shape.js";
import { randomTensor } from "../support/compare.js";
import { counted, onEachCard } from "../support/devices.js";
import { expectClose, largestOf } from "./card.js";

const BOUNDS = { highest: 1e-6, high: 4e-3, medium: 2e-2 };

const listOf = (length, valueAt) => Array.from({ length }, (_, at) => valueAt(at));

/** The same on every run, and in no order. */
const scrambled = (at, most) => (Math.imul(at + 1, 2654435761) >>> 8) % most;

/** Each is the shapes of q and k, and options. */
const CASES = {
  "many sequences end to end": [
    [10, 500, 4],
    [10, 500, 4],
    { keyStart: listOf(500, (at) => at - (at % 210)), keyEnd: listOf(500, (at) => at - (at % 210) + 210) },
  ],
  "ranges in no order, some of them empty": [
    [17, 160, 4],
    [17, 450, 4],
    {
      keyStart: listOf(160, (at) => scrambled(at >> 5, 450) + (at % 3)),
      keyEnd: listOf(160, (at) => scrambled(9 + (at >> 5), 500) + (at % 5)),
    },
  ],
  "groups of heads after earlier keys": [[24, 70, 4], [6, 260, 4], { causal: true }],
  "one query for each head of a group": [[8, 1, 40], [2, 1000, 40], { keyEnd: 901 }],
  "fewer keys than there are cores to split them": [
    [3, 5, 40],
    [3, 1000, 40],
    { keyStart: 500, keyEnd: 540 },
  ],
  "sequences of their own lengths in a pool": [
    [3, 4, 1, 8],
    [2, 640, 8],
    {
      blockTable: listOf(3, (sequence) => [
        [listOf(16, (at) => (at < 3 ? at + 7 * sequence : scrambled(at, 20)))],
      ]),
      keyEnd: [[[500]], [[0]], [[70]]],
    },
  ],
  "a block that no query sees, between two that some do": [
    [2, 8],
    [64, 8],
    { blockTable: [1, -7, 0], keyStart: [3, 64], keyEnd: [32, 90] },
  ],
  "a scale that is negative": [[2, 9, 8], [2, 230, 8], { scale: -0.5 }],
};

onEachCard("Flash attention", (on) => {
  const random = (shape, seed, dtype) =>
    randomTensor(shape, { device: on.device, seed, dtype, low: -2, high: 2 });

  async function check(precision, [queries, keys, options]) {
    const result = tt.attention(random(queries, 1), random(keys, 2), random(keys, 3), {
      ...options,
      precision,
    });
    const wanted = await reference(result);
    const largest = largestOf(wanted);
    expectClose(await result.data(), wanted, () => BOUNDS[precision] * largest);
  }

  for (const [name, each] of Object.entries(CASES)) it(`takes ${name}`, () => check("high", each));
  it("takes shorter weights at medium precision", () =>
    check("medium", CASES["groups of heads after earlier keys"]));
  for (const name of ["one query for each head of a group", "sequences of their own lengths in a pool"])
    it(`takes ${name} in true f32`, () => check("highest", CASES[name]));
  it("keeps tiles that see different keys in order, in true f32", () =>
    check("highest", [
      [33, 70, 2],
      [33, 70, 2],
      { keyStart: listOf(70, (at) => 66 - at), keyEnd: listOf(70, (at) => 70 - at) },
    ]));

  it("gives NaN for a mask of NaN, and takes no notice of the lowest number in a whole row", async () => {
    const rows = [
      [0, -Number.NaN],
      [0, Infinity],
      [-3e38, -3e38],
      [-Infinity, -Infinity],
    ];
    const mask = tt.tensor(rows, { device: on.device });
    const [q, k] = [
      [4, 1],
      [2, 1],
    ].map((shape) => tt.zeros(shape, { device: on.device }));
    const result = tt.attention(q, k, tt.tensor([[1], [3]], { device: on.device }), {
      mask,
      precision: "high",
    });
    expectClose(await result.data(), [NaN, NaN, 2, 0], () => 1e-6);
  });

  if (on.isSimulator) return;

  const zeros = (shape) => tt.zeros(shape, { dtype: "bf16", device: on.device }).eval();
  const readings = {
    "an encoder": [[8, 12, 384, 64], [8, 12, 384, 64], {}],
    "grouped decode": [[32, 1, 64], [8, 1024, 64], { keyEnd: 1024 }],
  };
  for (const [name, [queries, keys, options]] of Object.entries(readings)) {
    it(`reads the operands of ${name} once`, async () => {
      const operands = [await zeros(queries), await zeros(keys), await zeros(keys)];
      const { dramReadBytes } = await counted(on.device, () =>
        tt.attention(...operands, { ...options, precision: "low" }).eval(),
      );
      expect(
        dramReadBytes / operands.reduce((bytes, { shape }) => bytes + 2 * sizeOf(shape), 0),
      ).to.be.within(1, 1.01);
    });
  }

  it("is modelled with the keys that are really seen", async () => {
    const [q, k] = [await zeros([64, 32, 64]), await zeros([64, 4096, 64])];
    const modelFor = async (keyEnd) => (await tt.explain(tt.attention(q, k, k, { keyEnd }))).kernels.at(-1);
    const integers = (value) => tt.tensor([value], { dtype: "i32", device: on.device });
    const bounds = [
      integers(1024),
      await integers(1024).eval(),
      integers(1023).add(1),
      integers(1024).cumsum(0),
    ];
    const all = (await modelFor(undefined)).model.seconds["matrix unit"];
    const shares = [];
    for (const bound of bounds) shares.push((await modelFor(bound)).model.seconds["matrix unit"] / all);
    expect(shares).to.deep.equal([0.25, 0.25, 0.25, 1]);
    expect((await modelFor(bounds[3])).notes.join()).to.match(/counts every key/);
  });
});
