// The emulator loses precision where a card does. simulator.test.js checks the same units against ttsim.
import { expect } from "chai";
import {
  bitsOf,
  CHIPS,
  COPY,
  exactInput,
  floatsOf,
  MATMUL,
  OUTPUT,
  runCompute,
  runVector,
  tileOf,
  useEmulator,
} from "./harness.js";

const DENORMAL = 0x00000001;
const NAN = 0x7fc00000;
const INFINITY = 0x7f800000;
const MINUS_ZERO = 0x80000000;
const first = (words, count) => [...words.subarray(0, count)];

for (const chip of CHIPS) {
  describe(`the emulator's precision: ${chip}`, () => {
    const emulator = useEmulator(chip);
    const isWormhole = chip === "wormhole";

    const copy = (input, output) => runCompute(emulator.driver, COPY, [input], { output, common: [0, 0] });

    /** `r` for each row of bits of `a`, `b` and `c`. */
    async function evaluate(statement, rows) {
      const operands = [0, 1, 2].map((index) => tileOf(rows.map((row) => row[index] ?? 0)));
      const [results] = await runVector(emulator.driver, [statement], operands);
      return first(results, rows.length);
    }

    /** An element of the product of two tiles, each filled with one number. */
    async function product(left, right, fidelity) {
      const inputs = [left, right].map((value) => ({ format: "f32", data: tileOf(bitsOf([value])) }));
      return floatsOf(await runCompute(emulator.driver, MATMUL, inputs, { fidelity, common: [1, 0, 0] }))[0];
    }

    it("keeps every bit of an f32 that unpacks straight to DST", async () => {
      const words = [DENORMAL, NAN, MINUS_ZERO, 0x3f800001];
      expect(first(await copy(exactInput(tileOf(words)), "f32"), 4)).to.deep.equal(words);
    });

    it("cuts any other f32 to TF32, with no denormal and no NaN", async () => {
      const data = tileOf([0x00400000, NAN, MINUS_ZERO, 0x3f803fff]);
      expect(first(await copy({ format: "f32", data }, "f32"), 4)).to.deep.equal([
        0,
        INFINITY,
        0,
        0x3f802000,
      ]);
    });

    it("packs bf16 with halves rounded away from zero, and NaN as infinity", async () => {
      const packed = await copy(exactInput(tileOf([0x3f808000, 0xbf807fff, NAN, 0x00400000])), "bf16");
      expect(first(new Uint16Array(packed.buffer), 4)).to.deep.equal([0x3f81, 0xbf80, 0x7f80, 0]);
    });

    it("gives a row of bfp8_b one exponent", async () => {
      const packed = await copy(exactInput(tileOf(bitsOf([64, -3.25, 0.25, 1]))), "bfp8_b");
      const unpacked = await copy({ format: "bfp8_b", data: packed }, "f32");
      expect(first(floatsOf(unpacked), 4)).to.deep.equal([64, -3, 0, 1]);
    });

    it("flushes denormals in a multiply-add, which is only partly fused", async () => {
      const [one, tiny, half, above] = bitsOf([1, 2 ** -126, 0.5, 1 + 2 ** -23]);
      const rows = [
        [DENORMAL, one, 0],
        [tiny, half, 0],
        [above, above, bitsOf([-1 - 2 ** -22])[0]],
        [MINUS_ZERO, one, MINUS_ZERO],
      ];
      const results = await evaluate("r = __builtin_rvtt_sfpmad(a.get(), b.get(), c.get(), 0);", rows);
      // Fused, the third would be 2^-46; unfused, 0.
      expect(results).to.deep.equal([0, 0, bitsOf([2 ** -26])[0], isWormhole ? 0 : MINUS_ZERO]);
    });

    it("compares in a way that is wrong on special values and distant integers", async () => {
      const holds = async (condition, row) =>
        (await evaluate(`v_if (${condition}) { r = 1.0f; } v_endif;`, [row]))[0] !== 0;
      expect(await holds("a < b", bitsOf([1, 2]))).to.equal(true);
      expect(await holds("a == b", [NAN, NAN])).to.equal(true);
      expect(await holds("a == b", [MINUS_ZERO, 0])).to.equal(false);
      expect(await holds("a < b", [INFINITY, INFINITY])).to.equal(isWormhole);
      expect(await holds("a < b", [MINUS_ZERO, 0])).to.equal(!isWormhole);
      expect(await holds("i < j", [0x7fffffff, -1])).to.equal(true);
    });

    it("multiplies as many bits as the fidelity has phases", async () => {
      const left = 1 + 2 ** -8 + 2 ** -11;
      const right = 1 + 2 ** -6 + 2 ** -10;
      expect(await product(left, right, "LoFi")).to.equal(32);
      expect(await product(left, right, "HiFi2")).to.equal(32 * (1 + 2 ** -6));
      expect(await product(left, right, "HiFi3")).to.equal(32 * (1 + 2 ** -6 + 2 ** -8));
      expect(await product(left, right, "HiFi4")).to.equal(32 * (1 + 2 ** -6) * (1 + 2 ** -8));
    });

    it("reads an f32 operand as TF32, whatever the format at start-up", async () => {
      const inputs = [
        { format: "f32", data: tileOf(bitsOf([1 + 2 ** -9])) },
        { format: "bf16", data: tileOf([0x3f80], Uint16Array) },
      ];
      const after = async (startUpOn) =>
        floatsOf(await runCompute(emulator.driver, MATMUL, inputs, { common: [1, 0, startUpOn] }))[0];
      expect(await after(OUTPUT)).to.equal(32.0625);
      expect(await after(0)).to.equal(32.0625);
    });

    it("has no NaN on the matrix unit", async () => {
      expect(await product(0, Number.NaN, "HiFi4")).to.equal(0);
      expect(await product(1, Number.NaN, "HiFi4")).to.equal(Number.POSITIVE_INFINITY);
    });
  });
}
