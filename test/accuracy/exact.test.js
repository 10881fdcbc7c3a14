// The ops that have one right answer, on the values where the vector unit's own instructions go wrong.
import { expect } from "chai";
import * as tt from "tenstile";
import { castElement, roundFloat, wrapInteger } from "#lib/ir/element.js";
import { ELEMENTWISE, opsOn } from "#lib/ir/ops/elementwise.js";
import { sample } from "../../scripts/accuracy/samples.js";
import { useDevices } from "./support.js";

const EXACT_ON_FLOATS = opsOn("float").filter(
  (op) => op !== "complex" && ELEMENTWISE[op].accuracy === "exact",
);
const [UNARY, BINARY] = [1, 2].map((arity) =>
  EXACT_ON_FLOATS.filter((op) => ELEMENTWISE[op].arity === arity),
);
const ARRAYS = { f32: Float32Array, i32: Int32Array, u32: Uint32Array, bool: Uint8Array };

const isDenormal = (x) => x !== 0 && Math.abs(x) < 2 ** -126;
const pairsOf = (values) => [values.flatMap((x) => values.map(() => x)), values.flatMap(() => values)];

const INTEGERS = [
  0,
  1,
  2,
  3,
  7,
  31,
  32,
  127,
  128,
  255,
  2047,
  2048,
  32768,
  65535,
  2 ** 22 - 1,
  2 ** 24 + 1,
  2 ** 24 + 3,
]
  .concat([123456789, 2 ** 30, 2 ** 31 - 65, 2 ** 31 - 1, 2 ** 31, 2 ** 31 + 129, 0xdeadbeef])
  .flatMap((x) => [x, -x]);

/** Ties of every narrow float, and the floats on either side of them, from underflow to overflow. */
function nearTies() {
  const patterns = [];
  for (let exponent = 100; exponent < 162; exponent++) {
    for (const dropped of [13, 16, 20, 21, 22, 23]) {
      for (const kept of [0, 1, 2, 6, 2 ** (23 - dropped) - 1]) {
        const tie = exponent * 2 ** 23 + (kept + 0.5) * 2 ** dropped;
        patterns.push(tie - 1, tie, tie + 1, tie + 2 ** 31);
      }
    }
  }
  return [...new Float32Array(Uint32Array.from(patterns).buffer)];
}

/**
 * Checks several cases with few kernels, since each kernel takes a compile: the inputs are repeated for each case,
 * and a `where` picks that case's result, as `common`.
 */
async function check(device, dtype, inputs, common, cases) {
  const columns = inputs.map((values) => ARRAYS[dtype].from(values));
  const { length } = columns[0];
  const repeated = (values) =>
    ARRAYS[dtype].from({ length: cases.length * length }, (_, at) => values[at % length]);
  const results = await tt.scope(() => {
    const operands = columns.map((values) => tt.tensor(repeated(values), { dtype, device }));
    const selector = tt.tensor(
      Int32Array.from({ length: cases.length * length }, (_, at) => at / length),
      { device },
    );
    return cases
      .map(({ build }) => build(...operands).cast(common))
      .reduce((others, result, index) => tt.where(selector.equal(index), result, others))
      .data();
  });
  for (const [at, actual] of results.entries()) {
    const { name, meaning } = cases[Math.floor(at / length)];
    const operands = columns.map((values) => values[at % length]);
    const wanted = ARRAYS[common].of(Number(meaning(...operands)))[0];
    // Adding zero forgets a zero's sign.
    if (!Object.is(actual + 0, wanted + 0))
      expect(actual, `${device.name}: ${name}(${operands})`).to.equal(wanted);
  }
}

function opCases(names, meaningOf) {
  return names.map((name) => ({
    name,
    build: (a, b) => (ELEMENTWISE[name].arity === 1 ? a[name]() : a[name](b)),
    meaning: meaningOf(ELEMENTWISE[name]),
  }));
}

function castCases(from, dtypes) {
  return dtypes.map((to) => ({
    name: `cast to ${to}`,
    build: (x) => x.cast(to),
    meaning: (x) => castElement(x, from, to),
  }));
}

function repeatedSquaring(x, n) {
  let power = 1;
  let base = n < 0 ? Math.fround(1 / x) : x;
  for (let rest = Math.abs(n); rest > 0; rest = Math.floor(rest / 2)) {
    if (rest % 2 === 1) power = Math.fround(power * base);
    base = Math.fround(base * base);
  }
  return power;
}

describe("exact ops", () => {
  const onEachDevice = useDevices();
  const floats = sample("f32", 256, [[-4, 4]])[0].filter((x) => !isDenormal(x));

  it("compares and orders floats, with infinities, NaN and both zeros", () => {
    const inputs = pairsOf([
      ...floats.slice(-20),
      0,
      -0,
      1,
      -1,
      2 ** -126,
      1.5 * 2 ** -126,
      Infinity,
      -Infinity,
      NaN,
    ]);
    const cases = opCases(BINARY, (op) => op.float);
    return onEachDevice((device) => check(device, "f32", inputs, "f32", cases));
  });

  it("rounds floats to whole numbers, and takes their signs", () => {
    const cases = opCases(UNARY, (op) => op.float);
    return onEachDevice((device) => check(device, "f32", [[...floats, ...nearTies()]], "f32", cases));
  });

  it("rounds floats to nearest even in each narrow dtype", () => {
    const cases = castCases("f32", ["bf16", "f16", "f8e4m3", "f8e5m2"]);
    return onEachDevice((device) => check(device, "f32", [[...floats, ...nearTies()]], "f32", cases));
  });

  it("truncates floats to integers, saturating", () => {
    const cases = castCases("f32", ["u8", "i8", "u16", "i16", "u32", "i32", "bool"]);
    return onEachDevice((device) => check(device, "f32", [[...floats, ...nearTies()]], "i32", cases));
  });

  for (const dtype of ["i32", "u32"]) {
    it(`wraps and orders ${dtype} over its whole range`, () => {
      const meaningOf = (op) => (a, b) => wrapInteger(BigInt(op.integer(BigInt(a), BigInt(b))), dtype);
      const cases = opCases(opsOn("integer"), meaningOf);
      return onEachDevice((device) => check(device, dtype, pairsOf(INTEGERS), dtype, cases));
    });

    it(`casts ${dtype} to the other dtypes`, () => {
      const cases = castCases(dtype, ["f32", "bf16", "f16", "u8", "i8", "u16", "i16", "bool"]);
      return onEachDevice((device) => check(device, dtype, [INTEGERS], "f32", cases));
    });

    it(`raises to a power of ${dtype} by repeated squaring`, async () => {
      const bases = [0, 1, -1, 2, -3, 0.7, -1.3, 1 - 2 ** -24, 1 + 2 ** -23, Infinity, NaN].map(Math.fround);
      const exponents = ARRAYS[dtype].of(
        0,
        1,
        2,
        3,
        13,
        50,
        1000003,
        2 ** 31 - 1,
        2 ** 31,
        -1,
        -2,
        -51,
        -1000003,
      );
      const wanted = bases.flatMap((x) =>
        Array.from(exponents, (n) => roundFloat(repeatedSquaring(x, n), "f32") + 0),
      );
      await onEachDevice(async (device) => {
        const powers = tt.powi(
          tt.tensor(bases, { shape: [bases.length, 1], device }),
          tt.tensor(exponents, { device }),
        );
        expect(
          Array.from(await powers.data(), (x) => x + 0),
          device.name,
        ).to.deep.equal(wanted);
      });
    });
  }

  it("has the truth tables of bool", () => {
    const cases = opCases(opsOn("bool"), (op) => (a, b) => op.bool(a === 1, b === 1));
    return onEachDevice((device) => check(device, "bool", pairsOf([0, 1]), "bool", cases));
  });
});
