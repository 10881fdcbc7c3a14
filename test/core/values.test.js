import { Float16Array, f16round } from "@petamoriken/float16";
import { expect } from "chai";
import * as tt from "tenstile";
import { decodeNarrow, encodeNarrow, NARROW_FLOATS } from "#lib/ir/narrow-float.js";
import { ulpError } from "#lib/ir/reference/ulp.js";
import { randomValues } from "../support/compare.js";

describe("making and reading tensors", () => {
  it("infers the dtype and the shape", () => {
    const made = [
      3,
      [[1], [2]],
      [true],
      [1n],
      [{ re: 1, im: 2 }],
      Int8Array.of(1),
      [Float64Array.of(1, 2)],
      Float16Array.of(1),
      [[], []],
    ];
    expect(made.map((values) => String(tt.tensor(values)).split(" ")[1])).to.deep.equal([
      "f32[]",
      "f32[2,1]",
      "bool[1]",
      "i64[1]",
      "c64[1]",
      "i8[1]",
      "f64[1,2]",
      "f16[1]",
      "f32[2,0]",
    ]);
  });

  it("gives each dtype in its own kind of array", async () => {
    const arrays = {
      f32: "Float32",
      f16: "Float16",
      bf16: "Float32",
      f8e4m3: "Float32",
      bool: "Uint8",
      u64: "BigUint64",
      c128: "Float64",
    };
    for (const [dtype, kind] of Object.entries(arrays)) {
      const data = await tt.tensor([0, 1], { dtype }).data();
      expect([data.constructor.name, Number(data.at(dtype === "c128" ? 2 : 1))]).to.deep.equal([
        `${kind}Array`,
        1,
      ]);
    }
  });

  it("gives nested arrays, of rank 0 and with empty axes too", async () => {
    expect(await tt.tensor(2.5).toArray()).to.equal(2.5);
    expect(await tt.zeros([2, 0, 3]).toArray()).to.deep.equal([[], []]);
    expect(
      await tt
        .tensor([[1, 2]])
        .greater(1)
        .toArray(),
    ).to.deep.equal([[false, true]]);
    expect(await tt.full([1], 2n ** 63n - 1n).toArray()).to.deep.equal([2n ** 63n - 1n]);
  });

  it("counts with arange", async () => {
    expect(await tt.arange(3).toArray()).to.deep.equal([0, 1, 2]);
    expect(await tt.arange(5, 0, -2, { dtype: "i8" }).data()).to.deep.equal(Int8Array.of(5, 3, 1));
    expect(tt.arange(3, 1).shape).to.deep.equal([0]);
  });

  it("takes bytes at any offset", async () => {
    const bytes = Buffer.from([9, 0, 0, 0x80, 0x3f]).subarray(1);
    expect(await tt.fromBytes(bytes, { dtype: "f32" }).toArray()).to.deep.equal([1]);
    expect(await tt.fromBytes(bytes, { dtype: "bool" }).cast("i32").toArray()).to.deep.equal([0, 0, 1, 1]);
  });
});

describe("promotion", () => {
  const RULES = [
    ["add", "bf16", 0.1, "bf16"],
    ["add", "i8", 1, "i8"],
    ["add", "i8", 0.5, "f32"],
    ["add", "i64", "f16", "f16"],
    ["add", "f16", "bf16", "f32"],
    ["add", "f8e4m3", "bf16", "bf16"],
    ["add", "bool", "bool", "i32"],
    ["add", "c64", "f64", "c128"],
    ["div", "u8", 300, "f32"],
    ["less", "f64", "i32", "bool"],
    ["pow", "i32", "i32", "f32"],
    ["logicalOr", "f32", "i8", "bool"],
  ];
  for (const [op, left, right, result] of RULES) {
    it(`${op} of ${left} and ${right} is ${result}`, () => {
      const operand = (given) => (typeof given === "string" ? tt.ones([1], { dtype: given }) : given);
      expect(tt[op](operand(left), operand(right)).dtype).to.equal(result);
      expect(tt[op](operand(right), operand(left)).dtype).to.equal(result);
    });
  }
});

describe("narrow floats", () => {
  it("encode every pattern that they decode", () => {
    for (const [dtype, { exponentBits, mantissaBits }] of Object.entries(NARROW_FLOATS)) {
      const patterns = [...Array(2 ** (1 + exponentBits + mantissaBits)).keys()];
      const changed = patterns.filter((bits) => encodeNarrow(decodeNarrow(bits, dtype), dtype) !== bits);
      expect(
        changed.filter((bits) => !Number.isNaN(decodeNarrow(bits, dtype))),
        dtype,
      ).to.deep.equal([]);
    }
  });

  it("round a double to f16 as another library does", () => {
    const values = Array.from(randomValues(20000, { low: -30, high: 17 }), (exponent) => 2 ** exponent);
    expect(values.filter((x) => decodeNarrow(encodeNarrow(x, "f16"), "f16") !== f16round(x))).to.deep.equal(
      [],
    );
  });
});

describe("the measure of error", () => {
  it("counts units in the last place, and forgives no wrong NaN or infinity", () => {
    const errors = [
      [1 + 2 ** -22, 1],
      [0, 2 ** -148],
      [NaN, NaN],
      [Infinity, 1e39],
      [NaN, 1],
      [1, NaN],
      [3e38, Infinity],
    ];
    expect(errors.map(([actual, exact]) => ulpError(actual, exact, "f32"))).to.deep.equal([
      2,
      2,
      0,
      0,
      Infinity,
      Infinity,
      Infinity,
    ]);
    expect(ulpError(1.0078125, 1, "bf16")).to.equal(1);
    expect(ulpError(Infinity, 1, "f32")).to.be.above(1e40);
  });
});
