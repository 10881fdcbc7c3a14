import { expect } from "chai";
import * as tt from "tenstile";
import { checkGraph, graphOf, reference } from "tenstile/passes";
import { formatInfoOf } from "#lib/ir/storage-formats.js";
import { expectElements, expectRejection } from "../support/compare.js";
import { countedAfterCollecting, sharedDevice } from "../support/devices.js";

const MEDIUM = { precision: "medium" };

/** Blocks of many sizes, with values of many sizes in each. */
function matrix(shape, device, dtype = "f32") {
  const values = Float32Array.from(
    { length: shape.reduce((size, length) => size * length) },
    (_, at) => Math.sin(at * at) * 2 ** ((at % 3) + (Math.floor(at / 29) % 7) - 6),
  );
  return tt.tensor(values, { shape, dtype, device });
}

for (const [format, bits] of Object.entries({ q8: 8, q4: 4 })) {
  describe(`${format} on the CPU`, () => {
    let device;
    before(async () => {
      device = await sharedDevice("cpu");
    });

    it("has the reference's values, for any dtype and view", async () => {
      for (const dtype of ["f32", "bf16", "f8e4m3"]) {
        const source = matrix([2, 19, 70], device, dtype);
        for (const view of [source, source.transpose(1, 2).slice(null, [3]), source.slice(1, 2)]) {
          const quantized = view.quantize(format);
          expect(quantized).to.deep.include({ dtype: "f32", shape: view.shape });
          checkGraph(graphOf(quantized));
          await expectElements(quantized, await reference(quantized));
        }
      }
    });

    it("keeps each value to within its step at any scale, and spreads a NaN over its block alone", async () => {
      const block = Array.from({ length: 32 }, (_, i) => Math.cos(i * i));
      const scales = [1, -1e-30, 1e30, 1e37, 0];
      const rows = [
        ...scales.map((scale) => block.map((x) => x * scale)),
        block.with(5, NaN),
        block.with(9, -Infinity),
      ];
      const quantized = tt
        .tensor(
          rows.map((row) => [...row, 0.5]),
          { device },
        )
        .quantize(format);
      await expectElements(quantized, await reference(quantized));
      for (const [index, row] of (await quantized.toArray()).entries()) {
        expect(row[32]).to.be.closeTo(0.5, 0.002);
        for (const [k, x] of rows[index].entries()) {
          if (index >= scales.length) expect(row[k]).to.be.NaN;
          else expect(row[k]).to.be.closeTo(x, Math.abs(scales[index]) * 2 ** (2 - bits));
        }
      }
    });

    it("keeps a small column as well as its neighbours", async () => {
      const sizes = tt.tensor(
        Array.from({ length: 64 }, (_, column) => (column % 4 ? 1 : 1 / 6)),
        { device },
      );
      const w = tt.randn([200, 64], { seed: 1, device }).mul(sizes);
      const misses = await w.quantize(format).sub(w).abs().mean(0).div(sizes).toArray();
      expect(Math.max(...misses) / Math.min(...misses)).to.be.below(1.6);
    });

    it("takes half a bit more than its name says, and a scale for each column", async () => {
      const packed = await tt.scope(() => matrix([64, 128], device).quantize(format).eval());
      const { liveBytes } = await countedAfterCollecting(device, () => packed.dispose());
      expect(-liveBytes).to.equal((64 * 128 * (bits + 0.5)) / 8 + 128 * 4);
    });

    it("is its values to every other op", async () => {
      const packed = await matrix([40, 64], device).quantize(format).eval();
      const plain = tt.tensor(await packed.data(), { shape: packed.shape, device });
      const ids = tt.tensor(
        [
          [39, 0, 99],
          [-2, 7, 99],
        ],
        { dtype: "i32", device },
      );
      const uses = [
        (w) => w.transpose().add(1),
        (w) => w.gather(ids.slice(null, [0, 2])),
        (w) => w.slice(null, [60, 3, -7]).gather([5, 5, 1]).mul(2),
        (w) => w.slice([8, 20]).gather([11, 0]),
        (w) => w.gather([63, 1], 1),
        (w) => w.softmax(-1),
        (w) => w.matmul(w.transpose()),
        (w) => w.slice([1, 9]).matmul(w.slice([2]).transpose(), MEDIUM),
        (w) => tt.jit((x) => x.neg())(w),
      ];
      for (const use of uses) {
        const wanted = await use(plain).data();
        expect(await use(packed).data(), String(use)).to.deep.equal(wanted);
        expect(await use(packed).take(new Float32Array(wanted.length)), String(use)).to.deep.equal(wanted);
      }
      await expectRejection(packed.gather(ids).data(), "OUT_OF_RANGE", /99/);
      const fresh = matrix([40, 64], device).quantize(format);
      expect(await fresh.take(new Float32Array(40 * 64))).to.deep.equal(await plain.data());
    });

    it("is multiplied in integers, to within the rounding of the other operand", async () => {
      for (const [rows, depth, columns] of [
        [1, 96, 300],
        [2, 33, 130],
        [3, 5, 1],
        [9, 160, 64],
        [70, 64, 290],
      ]) {
        const source = matrix([columns, depth], device);
        const scales = tt.tensor(formatInfoOf(format).columnScales(await source.toArray()), { device });
        const w = await source.quantize(format).eval();
        for (const x of [
          matrix([rows, depth], device),
          matrix([depth, 2, rows], device, "bf16").permute([1, 2, 0]),
        ]) {
          for (const [precision, steps] of Object.entries({ medium: 253, high: 65_000 })) {
            const product = x.matmul(w.transpose(), { precision });
            expect((await tt.explain(product)).kernels.flatMap(({ sources }) => sources).join())
              .to.include("matmul in integers")
              .and.not.include("dequantize");
            const half = x.mul(scales).abs().max(-1, { keepDims: true }).div(steps).broadcastTo(x.shape);
            const slack = half.matmul(w.div(scales).abs().transpose());
            const miss = product.sub(x.matmul(w.transpose())).abs();
            expect(
              await miss.lessEqual(slack).all().item(),
              `${precision} ${[rows, depth, columns]}`,
            ).to.equal(true);
          }
        }
      }
    });

    it("is multiplied a little more roughly at low precision, and never overflows", async () => {
      const w = await tt.randn([48, 256], { seed: 1, device }).sign().quantize(format).eval();
      const normal = tt.randn([9, 256], { seed: 2, device });
      for (const x of [normal, normal.abs().neg(), w.slice([0, 9]), tt.ones([1, 256], { device })]) {
        const exact = x.matmul(w.transpose());
        const miss = x.matmul(w.transpose(), { precision: "low" }).sub(exact);
        expect(await miss.norm().div(exact.norm()).item()).to.be.below(0.02);
      }
    });

    it("multiplies exactly where no rounding is needed, at the largest sums too", async () => {
      const w = await tt
        .tensor(
          [1, -1].map((sign) => Array(64).fill(sign).with(1, -sign)),
          { device },
        )
        .quantize(format)
        .eval();
      const x = tt.tensor(
        [1, -1].map((sign) => Array(64).fill(sign)),
        { device },
      );
      const [actual, wanted] = await Promise.all(
        [MEDIUM, {}].map((how) => x.matmul(w.transpose(), how).data()),
      );
      for (const [i, value] of wanted.entries()) expect(actual[i]).to.be.closeTo(value, 1e-4);
    });

    it("gives a row the same bits among any others, and keeps a NaN to its own", async () => {
      const w = await matrix([200, 96], device).quantize(format).eval();
      const x = matrix([67, 96], device);
      tt.assign(x.slice(1, [40, 41]), NaN);
      const layer = (rows) => rows.matmul(w.transpose(), MEDIUM).add(1).toArray();
      const together = await layer(x);
      expect(together.map((row) => row.filter(Number.isNaN).length)).to.deep.equal(
        together.map((_, row) => (row === 1 ? 200 : 0)),
      );
      for (const range of [
        [0, 1],
        [65, 67],
        [2, 7],
      ])
        expect(await layer(x.slice(range))).to.deep.equal(together.slice(...range));
    });
  });
}
