import { expect } from "chai";
import { tilize, untilize } from "#lib/addon/layout.js";
import { DTYPES } from "#lib/ir/dtype.js";
import { failureOf, sameBytes } from "./support.js";

/** Where an element lies among the tiles, from the layout's definition. */
function tiledPosition([rows, columns], batch, row, column) {
  const [down, across] = [Math.ceil(rows / 32), Math.ceil(columns / 32)];
  const tile = (batch * down + (row >> 5)) * across + (column >> 5);
  const face = 2 * ((row >> 4) & 1) + ((column >> 4) & 1);
  return tile * 1024 + face * 256 + (row & 15) * 16 + (column & 15);
}

function noise(bytes) {
  return Uint8Array.from({ length: bytes }, (_, i) => 1 + ((Math.imul(i, 2654435761) >>> 8) % 255));
}

function everyPattern(dtype) {
  const Codes = DTYPES[dtype].bytes === 1 ? Uint8Array : Uint16Array;
  const codes = Codes.from({ length: 256 ** DTYPES[dtype].bytes }, (_, code) => code);
  return { bytes: codes.buffer, type: { dtype, shape: [codes.length / 16, 16] } };
}

async function widened(codes, dtype, stored, Stored) {
  const tiles = await tilize(codes.buffer, { dtype, shape: [1, codes.length] }, { stored });
  return [...new Stored(tiles, 0, codes.length)];
}

describe("the tile layout of host bytes", () => {
  for (const dtype of ["u8", "f16", "f32", "i64", "c128"]) {
    it(`places each ${dtype} element, pads with zeros, and is undone`, async () => {
      const size = DTYPES[dtype].bytes;
      for (const shape of [
        [1, 1, 1],
        [1, 37, 45],
        [2, 6, 40],
        [1, 32, 64],
        [2, 33, 1100],
      ]) {
        const [batches, rows, columns] = shape;
        const source = noise(batches * rows * columns * size);
        const wanted = new Uint8Array(batches * Math.ceil(rows / 32) * Math.ceil(columns / 32) * 1024 * size);
        for (let i = 0; i < batches * rows * columns; i++) {
          const row = Math.floor(i / columns);
          const position = tiledPosition([rows, columns], Math.floor(row / rows), row % rows, i % columns);
          wanted.set(source.subarray(i * size, (i + 1) * size), position * size);
        }
        const into = new Uint8Array(wanted.length).fill(255);
        const tiles = await tilize(source, { dtype, shape }, { threads: 3, into });
        expect(sameBytes(tiles, wanted), `tiles of ${shape}`).to.equal(true);
        expect(sameBytes(await untilize(tiles, { dtype, shape }), source), `rows of ${shape}`).to.equal(true);
      }
    });
  }

  const WIDENINGS = {
    f32: ["f16", "bf16", "f8e4m3", "f8e5m2"],
    bf16: ["f8e4m3", "f8e5m2"],
    i32: ["bool", "u8", "i8", "u16", "i16"],
  };
  for (const [stored, dtypes] of Object.entries(WIDENINGS)) {
    it(`keeps every bit pattern of ${dtypes.join(", ")} through ${stored}`, async () => {
      for (const dtype of dtypes) {
        const { bytes, type } = everyPattern(dtype);
        const back = await untilize(await tilize(bytes, type, { stored }), type, { stored });
        expect(sameBytes(back, bytes), dtype).to.equal(true);
      }
    });
  }

  it("widens to the same values", async () => {
    const halves = Uint16Array.of(0x3c00, 0x8001, 0x7bff, 0xfc00, 0x7c01);
    expect(await widened(halves, "f16", "f32", Float32Array)).to.eql([1, -(2 ** -24), 65504, -Infinity, NaN]);
    const bytes = Uint8Array.of(0x01, 0x7e, 0xfc, 0x7f);
    expect(await widened(bytes, "f8e4m3", "f32", Float32Array)).to.eql([2 ** -9, 448, -384, NaN]);
    expect(await widened(bytes, "f8e5m2", "f32", Float32Array)).to.eql([2 ** -16, NaN, -Infinity, NaN]);
    expect(await widened(bytes, "i8", "i32", Int32Array)).to.eql([1, 126, -4, 127]);
    expect(await widened(bytes, "u8", "u32", Uint32Array)).to.eql([1, 126, 252, 127]);
  });

  it("takes an empty tensor", async () => {
    expect((await tilize(new ArrayBuffer(0), { dtype: "f32", shape: [3, 0, 5] })).byteLength).to.equal(0);
  });

  it("refuses a low rank, a wrong size and a narrower store", async () => {
    const bytes = new ArrayBuffer(16);
    expect(await failureOf(tilize(bytes, { dtype: "f32", shape: [4] }))).to.equal("INVALID_SHAPE");
    expect(await failureOf(tilize(bytes, { dtype: "f32", shape: [4, 4] }))).to.equal("INVALID_SHAPE");
    expect(await failureOf(untilize(bytes, { dtype: "f32", shape: [2, 2] }))).to.equal("INVALID_SHAPE");
    expect(await failureOf(tilize(bytes, { dtype: "f32", shape: [2, 2] }, { stored: "bf16" }))).to.equal(
      "INVALID_DTYPE",
    );
  });
});
