import { expect } from "chai";
import * as tt from "tenstile";
import { firstMismatch, randomValues, useCpu } from "./support.js";

/** One head, as nested arrays. `biasOf` gives -Infinity for a key that a query does not see. */
function attend(queries, keys, values, scale, biasOf, softcap) {
  const capped = (x) => (softcap ? softcap * Math.tanh(x / softcap) : x);
  return queries.flatMap((query, i) => {
    const seen = [...keys.keys()].filter((j) => biasOf(i, j) > -Infinity);
    const scores = seen.map(
      (j) => capped(scale * query.reduce((sum, x, d) => sum + x * keys[j][d], 0)) + biasOf(i, j),
    );
    const peak = Math.max(...scores);
    const weights = scores.map((score) => Math.exp(score - peak));
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    return values[0].map((_, e) => seen.reduce((sum, j, n) => sum + (weights[n] / total) * values[j][e], 0));
  });
}

const seenIf = (isSeen) => (isSeen ? 0 : -Infinity);

/** Each token sees its own sentence. */
function packed(lengths) {
  const [keyStart, keyEnd] = [[], []];
  for (const length of lengths) {
    const start = keyStart.length;
    keyStart.push(...Array(length).fill(start));
    keyEnd.push(...Array(length).fill(start + length));
  }
  return { ranges: { keyStart, keyEnd }, biasOf: (i, j) => seenIf(j >= keyStart[i] && j < keyEnd[i]) };
}

describe("CPU attention", () => {
  const cpu = useCpu();

  /** Operands are `[heads, length, width]`. */
  async function check([q, k, v], { scale = 0.7, tolerance = 2e-6, ...options } = {}, biasOf = () => 0) {
    const [queries, keys, values] = await Promise.all([q, k, v].map((x) => x.toArray()));
    const expected = queries.flatMap((rows, head) => {
      const shared = Math.floor((head * keys.length) / queries.length);
      return attend(rows, keys[shared], values[shared], scale, biasOf, options.softcap);
    });
    const actual = await tt.attention(q, k, v, { scale, ...options }).data();
    expect(firstMismatch(actual, expected, () => tolerance)).to.equal(undefined);
  }

  const operands = (queries, keys, depth = 16, width = depth, dtype = "f32") =>
    Promise.all([
      cpu.random([2, queries, depth]),
      cpu.random([2, keys, depth], dtype),
      cpu.random([2, keys, width], dtype),
    ]);

  for (const [queries, keys, depth, width] of [
    [1, 1, 1, 1],
    [1, 203, 64, 64],
    [1, 30, 3, 21],
    [2, 5, 19, 3],
    [70, 203, 32, 21],
    [260, 9, 8, 16],
  ]) {
    for (const dtype of ["f32", "bf16", "f8e5m2"]) {
      it(`takes ${queries} queries of width ${depth} and ${keys} ${dtype} values of width ${width}`, async () =>
        check(await operands(queries, keys, depth, width, dtype)));
    }
  }

  it("reads interleaved heads, transposed keys and values, and keys that heads share", async () => {
    for (const queries of [1, 20]) {
      const q = (await cpu.random([queries, 6, 24])).transpose(0, 1);
      const [k, v] = [await cpu.random([2, 24, 100]), await cpu.random([2, 10, 100], "f16")];
      await check([q, k.transpose(1, 2), v.transpose(1, 2)]);
    }
  });

  it("is causal", async () =>
    check(await operands(100, 130), { causal: true }, (i, j) => seenIf(j <= i + 30)));

  it("keeps packed sentences apart", async () => {
    const { ranges, biasOf } = packed([10, 1, 1, 17, 200, 2, 69]);
    await check(await operands(300, 300), ranges, biasOf);
  });

  it("clamps ranges, and gives zeros for an empty one", async () => {
    const [keyStart, keyEnd] = [
      [-5, 3, 4, 9, 2, 2 ** 31 - 1],
      [2 ** 31 - 1, 6, 4, 2, 5, -(2 ** 31)],
    ];
    await check(await operands(6, 10), { keyStart, keyEnd }, (i, j) =>
      seenIf(j >= keyStart[i] && j < keyEnd[i]),
    );
  });

  it("adds a mask, which may hide whole rows and whole chunks", async () => {
    for (const queries of [1, 21]) {
      const isHidden = (bias, at) => bias < -0.5 || at % 230 < 110 || Math.floor(at / 230) === 3;
      const biases = randomValues(queries * 230).map((bias, at) =>
        isHidden(bias, at) ? -Infinity : 4 * bias,
      );
      const mask = cpu.tensor(biases, { shape: [queries, 230] });
      await check(await operands(queries, 230), { mask }, (i, j) => biases[i * 230 + j]);
    }
  });

  it("caps the scores before it hides any", async () => {
    for (const queries of [1, 20])
      await check(await operands(queries, 120), { scale: 3, softcap: 2, keyEnd: 110 }, (_, j) =>
        seenIf(j < 110),
      );
  });

  it("survives scores far too large for exp", async () => {
    await check(await operands(1, 200), { scale: 200, tolerance: 2e-4 });
    await check(await operands(9, 200), { scale: 200, tolerance: 2e-4 });
  });

  it("lets a NaN reach only the queries that see it", async () => {
    const spoiled = () =>
      cpu.tensor(randomValues(20 * 16).fill(NaN, 12 * 16, 13 * 16), { shape: [1, 20, 16] });
    const [q, k, v] = await Promise.all([0, 1, 2].map(() => cpu.random([1, 20, 16])));
    const hidden = Float32Array.from({ length: 20 }, (_, j) => seenIf(j !== 12));
    for (const keysAndValues of [
      [spoiled(), v],
      [k, spoiled()],
    ]) {
      await check([q, ...keysAndValues], { causal: true }, (i, j) => seenIf(j <= i));
      await check([q, ...keysAndValues], { mask: cpu.tensor(hidden) }, (_, j) => hidden[j]);
    }
  });

  it("gives NaN where every score that a query sees is -Infinity, and zeros where it sees none", async () => {
    const [keys, finiteFrom] = [230, 200];
    const k = cpu.tensor(new Float32Array(keys).fill(-Infinity).fill(1, finiteFrom), { shape: [keys, 1] });
    const v = cpu.tensor(new Float32Array(keys).fill(2), { shape: [keys, 1] });
    const cases = [
      { sees: [0, finiteFrom], result: NaN },
      { sees: [3, 4], result: NaN },
      { sees: [0, finiteFrom + 1], result: 2 },
      { sees: [5, 5], result: 0 },
    ];
    for (const queries of [...cases.map((one) => [one]), cases, Array(9).fill(cases).flat()]) {
      const q = cpu.tensor(queries.map(() => [1]));
      const [keyStart, keyEnd] = [0, 1].map((side) => queries.map(({ sees }) => sees[side]));
      const mask = cpu.tensor(
        queries.map((_, i) =>
          Array.from({ length: keys }, (_, j) => seenIf(j >= keyStart[i] && j < keyEnd[i])),
        ),
      );
      for (const options of [{ keyStart, keyEnd }, { mask }]) {
        const actual = await tt.attention(q, k, v, options).data();
        expect([...actual]).to.eql(queries.map(({ result }) => result));
      }
    }
  });

  describe("with a block table", () => {
    const TABLE = [5, 6, 2, 0, 7, 8, 9];
    const KEYS = 32 * TABLE.length;
    const rowsOf = (table) => table.flatMap((block) => Array.from({ length: 32 }, (_, i) => 32 * block + i));

    for (const dtype of ["f32", "bf16"]) {
      it(`gives what gathering ${dtype} keys would`, async () => {
        for (const queries of [1, 3, 70]) {
          const q = await cpu.random([6, queries, 24]);
          const pools = [await cpu.random([2, 320, 24], dtype), await cpu.random([2, 320, 70], dtype)];
          const gathered = pools.map((pool) => pool.gather(rowsOf(TABLE), 1));
          const mask = (await cpu.random([6, queries, KEYS])).greater(-0.5);
          for (const options of [
            {},
            { causal: true },
            { keyStart: 37, keyEnd: 201 },
            { mask, keyStart: 3 },
          ]) {
            const actual = await tt.attention(q, ...pools, { ...options, blockTable: TABLE }).data();
            const expected = await tt.attention(q, ...gathered, options).data();
            expect(firstMismatch(actual, expected, () => 2e-6)).to.equal(undefined);
          }
        }
      });
    }

    it("gives a query the same bits alone as among others", async () => {
      const [q, k, v] = [
        await cpu.random([6, 150, 64]),
        await cpu.random([2, 320, 64]),
        await cpu.random([2, 320, 64]),
      ];
      const keyEnd = Array.from({ length: 150 }, (_, i) => 70 + i);
      for (const keyStart of [keyEnd.map(() => 0), keyEnd.map((end) => Math.max(end - 120, 0))]) {
        const together = tt.attention(q, k, v, { keyStart, keyEnd, blockTable: TABLE });
        const [starts, ends] = [keyStart, keyEnd].map((bounds) => bounds.map((bound) => [[bound]]));
        const each = q.transpose(0, 1).reshape([150, 6, 1, 64]);
        const alone = tt.attention(each, k, v, { keyStart: starts, keyEnd: ends, blockTable: TABLE });
        expect(await alone.data()).to.deep.equal(await together.transpose(0, 1).data());
      }
    });
  });

  it("takes more tokens than a score matrix could hold", async () => {
    const [length, sentences] = [10, 40_000];
    const x = await cpu.random([length * sentences, 4]);
    const all = await tt
      .attention(x, x, x, { scale: 1, ...packed(Array(sentences).fill(length)).ranges })
      .data();
    const last = await x.slice([-length, null]).toArray();
    const expected = attend(last, last, last, 1, () => 0);
    expect(firstMismatch(all.subarray(-expected.length), expected, () => 2e-6)).to.equal(undefined);
  });
});
