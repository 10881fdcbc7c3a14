import { expect } from "chai";
import * as tt from "tenstile";
import { DTYPES } from "#lib/ir/dtype.js";
import { failureOf, sameBytes } from "./support.js";
import { device, expectReference, random, tensorOf } from "./tensors.js";

/** One of each size, and of each way of widening. */
const SAMPLES = ["bool", "i8", "bf16", "f32", "i64", "c128"];

const VIEWS = {
  "a length around a vector's and a block's": (make) =>
    [1, 15, 16, 17, 512, 513, 1040].map((length) => make([length])),
  "a transpose in patches": (make) => [make([130, 70]).transpose()],
  "a batch of transposes, with ragged patches": (make) => [make([2, 261, 83]).transpose(1, 2)],
  "a transpose of a part, and one run backwards": (make) => [
    make([140, 90]).slice([3], [5, 75]).transpose(),
    make([137, 70]).slice([null, null, -1]).transpose(),
  ],
  "transposes with a short side, either way": (make) =>
    [2, 3, 4, 5, 19].flatMap((side) => [
      make([side, 75]).transpose(),
      make([2, 75, side]).transpose(1, 2),
      make([37, side + 1])
        .slice([null, null, -1], [1])
        .transpose(),
    ]),
  "thin transposes of several patches": (make) => [make([3, 1410]).transpose(), make([1410, 3]).transpose()],
  "a permutation with short runs": (make) => [make([3, 5, 7, 2]).permute([2, 0, 3, 1])],
  "steps, backwards too": (make) => [
    make([9, 300]).slice([null, null, -2], [290, 3, -3]),
    make([4, 200]).slice([1], [5, 165]),
  ],
  broadcasts: (make) =>
    [
      [1, 3],
      [40, 1],
    ]
      .map((shape) => make(shape).broadcastTo([2, 40, 3]))
      .concat(make([3, 1]).broadcastTo([3, 600])),
  "rows by index": (make) => [
    make([6, 160]).gather([
      [5, -1],
      [0, -6],
    ]),
    make([6, 3]).gather([4, 4, 1]),
  ],
  "elements by index": (make) => [
    make([3, 50]).gather(
      Array.from({ length: 200 }, (_, i) => (i * 7) % 50),
      1,
    ),
  ],
};

describe("the CPU's ways through memory", () => {
  for (const [name, viewsOf] of Object.entries(VIEWS)) {
    it(`reads ${name}`, async () => {
      for (const dtype of SAMPLES) {
        for (const view of viewsOf((shape) => random(shape, dtype))) {
          await expectReference(
            tt.where(random(view.shape, "bool"), view, random([], dtype)),
            `${dtype} in an op`,
          );
          await expectReference(view, `${dtype} copied`);
        }
      }
    });
  }

  it("writes through views and indices, and leaves the rest alone", async () => {
    const writes = [
      (out, value) => tt.assign(out.slice([1, 7, 2], [3, 143]), value([3, 140])),
      (out, value) => tt.assign(out.slice([null], [null, null, -50]).transpose(), value([3, 8])),
      (out, value) => tt.assign(out, value([2, 150]), { indices: [6, -8] }),
      (out, value) => tt.assign(out, value([8, 3]), { indices: [149, 0, 77], axis: 1 }),
    ];
    for (const dtype of SAMPLES) {
      for (const write of writes) {
        const out = await random([8, 150], dtype).eval();
        write(out, (shape) => tt.where(random(shape, "bool"), random(shape, dtype), random([], dtype)));
        await expectReference(out, `${dtype} ${write}`);
      }
    }
  });

  it("copies every bit, of signalling NaNs too", async () => {
    for (const dtype of ["f8e5m2", "f16", "bf16", "f32"]) {
      const codes = Uint16Array.from({ length: 2 ** 16 }, (_, code) => code);
      const x = tt.fromBytes(codes, { dtype, shape: [2 ** 13 / DTYPES[dtype].bytes, 16], device });
      const turned = await tt.concat([x.transpose().slice([0, 5]), x.transpose().slice([5])]).eval();
      expect(sameBytes(await turned.transpose().bytes(), codes.buffer), dtype).to.equal(true);
    }
  });

  it("refuses an index that is computed to be outside its axis", async () => {
    for (const index of [4, -5, 2 ** 31 - 1, -(2 ** 31)]) {
      for (const width of [1, 64]) {
        const indices = tensorOf([0, index], "i32").mul(tensorOf([1, 1], "i32"));
        expect(await failureOf(random([4, width]).gather(indices).data()), `${index}`).to.equal(
          "OUT_OF_RANGE",
        );
      }
    }
  });

  it("runs the body on a product's blocks", async () => {
    for (const [rows, columns] of [
      [1, 700],
      [37, 45],
      [50, 256],
    ]) {
      const product = () => random([2, rows, 9]).matmul(random([9, columns]));
      await expectReference(product(), "bare", { absolute: 1e-5 });
      await expectReference(
        product()
          .add(random([columns]))
          .relu()
          .mul(random([rows, 1])),
        "fused",
        { absolute: 1e-5 },
      );
    }
    await expectReference(
      random([5, 9], "i64")
        .matmul(random([9, 20], "i64"))
        .add(1),
      "i64",
    );
    const [q, k, v] = [
      [2, 5, 8],
      [2, 9, 8],
      [2, 9, 20],
    ].map((shape) => random(shape, "bf16"));
    await expectReference(tt.attention(q, k, v, { causal: true, mask: random([5, 9]) }), "attention", {
      absolute: 1e-2,
    });
  });

  it("tilizes and untilizes", async () => {
    await expectReference(random([2, 37, 45], "f16").tilize(), "tilize");
    await expectReference(random([2, 64, 64]).untilize(37, 45), "untilize");
  });
});
