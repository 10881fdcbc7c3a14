import { expect } from "chai";
import * as tt from "tenstile";
import { DTYPES } from "#lib/ir/dtype.js";
import { expectElements, randomValues } from "../support/compare.js";
import { onEachDevice } from "../support/devices.js";

/** The layout as its definition reads: tiles row by row, each as four faces, each face row by row. */
function tiledBytes(bytes, [batch, rows, columns], width) {
  const tiled = [];
  for (let matrix = 0; matrix < batch; matrix++)
    for (let top = 0; top < rows; top += 32)
      for (let left = 0; left < columns; left += 32)
        for (const [down, across] of [
          [0, 0],
          [0, 16],
          [16, 0],
          [16, 16],
        ])
          for (let row = top + down; row < top + down + 16; row++)
            for (let column = left + across; column < left + across + 16; column++) {
              const start = ((matrix * rows + row) * columns + column) * width;
              const isReal = row < rows && column < columns;
              tiled.push(...(isReal ? bytes.subarray(start, start + width) : new Uint8Array(width)));
            }
  return Buffer.from(tiled);
}

onEachDevice("the tile layout", (on) => {
  for (const [dtype, { bytes: width }] of Object.entries(DTYPES)) {
    it(`keeps every bit of ${dtype}`, async () => {
      const shape = [2, 37, 45];
      const bytes = Uint8Array.from(
        randomValues(2 * 37 * 45 * width, { low: 0, high: dtype === "bool" ? 2 : 256 }),
      );
      const tiled = tt.fromBytes(bytes, { dtype, shape, device: on.device }).tilize();
      expect(tiled.shape).to.deep.equal([2, 64, 64]);
      expect(tiledBytes(bytes, shape, width).equals(await tiled.bytes()), "tilize").to.equal(true);
      expect(Buffer.from(bytes).equals(await tiled.untilize(37, 45).bytes()), "untilize").to.equal(true);
    });
  }

  it("pads the last two axes to whole tiles", () => {
    const tiledShape = (shape, dtype) => tt.zeros(shape, { dtype, device: on.device }).tilize().shape;
    expect(tiledShape([37, 45])).to.deep.equal([64, 64]);
    expect(tiledShape([2, 6, 40], "f16")).to.deep.equal([2, 32, 64]);
    expect(tiledShape([0, 33])).to.deep.equal([0, 64]);
  });

  it("takes views and work that is still to be done", async () => {
    const x = tt.arange(64 * 32, { device: on.device }).reshape([64, 32]);
    const y = x.transpose().add(1).tilize().untilize(32, 64).transpose().sub(1);
    await expectElements(y, [...Array(64 * 32).keys()]);
  });
});
