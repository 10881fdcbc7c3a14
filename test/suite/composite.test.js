// The ops of lib/tensor/composite/, under `strict`. The recorded values are from scripts/record-tensors.py.

import { expect } from "chai";
import * as tt from "tenstile";
import { DTYPES } from "#lib/ir/dtype.js";
import { elementsOf, expectElements, expectRejection, randomValues } from "../support/compare.js";
import { counted, countedAfterCollecting, onEachDevice, sharedDevice } from "../support/devices.js";
import { itGivesRecordedResults } from "../support/recorded.js";

onEachDevice("composite ops", (on) => {
  let device;
  before(async () => {
    device = await sharedDevice(on.name, { strict: true });
  });
  const tensor = (values, dtype, shape) => tt.tensor(values, { dtype, shape, device });

  // A view needs no program, so a card takes all of those.
  itGivesRecordedResults(on, "composite", {
    isFree: (op) => /split|squeeze/.test(op),
    bounds: { norm: { ulps: 4 } },
  });

  it("argmin takes the zeros of both signs for a tie", async () => {
    const zeros = [0, -0, 1, -0, 0, 1];
    await expectElements(tensor(zeros, "f32", [2, 3]).argmin(1), [0, 0]);
  });

  it("norm is exact where the answer is, and has an infinite p", async () => {
    const x = tensor([3, 4, 5, -12, 0, 0], "f32", [3, 2]);
    await expectElements(x.norm(1), [5, 13, 0]);
    await expectElements(x.norm(1, { p: Infinity }), [4, 12, 0]);
    await expectElements(x.mul(1e30).norm(1, { p: 500 }), [4e30, 12e30, 0], { ulps: 4 });
  });

  it("isFinite sees the overflow of a narrow float that is not stored yet", () =>
    expectElements(tensor([1, 300], "f16").powi(2).isFinite(), [1, 0]));

  it("tril uploads no mask", async () => {
    const side = on.isCard ? 256 : 2048;
    const corner = tt.ones([side, side], { device }).tril().slice([30, 34], [31, 33]);
    const { uploadedBytes } = await counted(device, () => expectElements(corner, [0, 0, 1, 0, 1, 1, 1, 1]));
    expect(uploadedBytes).to.be.at.most(32 * side);
  });

  it("scatters take more indices than a card compares at once", async () => {
    const indices = randomValues(1100, { low: -7, high: 7, whole: true });
    const values = indices.map((_, i) => i);
    const [sums, lasts] = [new Array(7).fill(1), new Array(7).fill(1)];
    for (const [i, index] of indices.entries()) {
      sums[(index + 7) % 7] += i;
      lasts[(index + 7) % 7] = i;
    }
    const x = await tt.ones([7], { device }).eval();
    const [at, from] = [tensor(indices, "i32").add(0), tensor(values, "f32")];
    await expectElements(x.scatterAdd(at, from), sums);
    await expectElements(x.scatter(at, from), lasts);
    await expectElements(x, new Array(7).fill(1));
  });

  it("scatter rejects an index that would reach the next row", () =>
    expectRejection(
      tt
        .zeros([2, 3], { device })
        .scatter(tensor([[2]], "i32").add(1), 1, 1)
        .data(),
      "OUT_OF_RANGE",
      /index/i,
    ));

  it("hold on to nothing but their results", async () => {
    const { liveBytes } = await countedAfterCollecting(device, async () => {
      const x = await tensor([3, 4, 5, 12], "f32", [2, 2]).eval();
      const y = await x.norm(1).eval();
      for (const held of [x, y]) held.dispose();
    });
    expect(liveBytes).to.equal(0);
  });

  it("run inside jit", async () => {
    const step = tt.jit((x) => tt.stack(x.tril().split(2).reverse()));
    for (const n of [1, 5]) await expectElements(step(tensor([n, 2, 3, 4], "f32", [2, 2])), [3, 4, n, 0]);
  });

  it("are known to supports", () => {
    const asked = [
      ["argmin", "u8"],
      ["norm", "bf16"],
      ["flip", "bool"],
      ["clamp", "c64"],
      ["einsum", "f64"],
    ];
    expect(asked.map((pair) => device.supports(...pair))).to.deep.equal([
      true,
      true,
      true,
      false,
      !on.isCard,
    ]);
  });

  if (on.isCard) return;

  for (const dtype of Object.keys(DTYPES)) {
    it(`take ${dtype}`, async () => {
      const x = tensor([1, 0, 1, 1], dtype, [2, 2]);
      const isComplex = dtype.startsWith("c");
      const results = [
        [x.any(0), "bool", [1, 1]],
        [x.all(0), "bool", [1, 0]],
        [x.isNaN(), "bool", [0, 0, 0, 0]],
        [x.isFinite(), "bool", [1, 1, 1, 1]],
        [x.triu(), dtype, [1, 0, 0, 1]],
        [x.tile([1, 2]), dtype, [1, 0, 1, 0, 1, 1, 1, 1]],
        [x.stack(x.flip()), dtype, [1, 0, 1, 1, 1, 1, 0, 1]],
        [x.scatter([[1, 1]], false), dtype, [1, 0, 0, 0]],
        [
          x.scatterAdd(
            [
              [0, 0],
              [0, 0],
            ],
            x,
          ),
          x.add(x).dtype,
          [3, 1, 1, 1],
        ],
        [x.einsum("ji"), dtype, [1, 1, 0, 1]],
        [x.einsum("ij->i"), x.matmul(x).dtype, [1, 2]],
        [x.einsum("ij,jk", x), x.matmul(x).dtype, [1, 0, 2, 1]],
        [x.slice(0).norm(), x.mean().abs().dtype, [1]],
        ...(isComplex
          ? []
          : [
              [x.argmin(), "i32", [1]],
              [x.clamp(true, Infinity), dtype, [1, 1, 1, 1]],
            ]),
      ];
      for (const [y, wanted, values] of results) {
        expect(y.dtype).to.equal(wanted);
        expect((await elementsOf(y.real())).map(Number)).to.deep.equal(values);
      }
    });
  }

  it("take rank 0, rank 8 and empty axes", async () => {
    const one = tensor(-3);
    const items = [
      one.argmin(),
      one.any(),
      one.norm(),
      one.flip(),
      one.squeeze(),
      one.tile([]),
      one.einsum(""),
    ];
    expect(await Promise.all(items.map((y) => y.toArray()))).to.deep.equal([0, true, 3, -3, -3, -3, -3]);
    await expectElements(tt.stack([one, one.abs()]), [-3, 3]);

    const twos = new Array(8).fill(2);
    const deep = tt.arange(256, { device }).reshape(twos).transpose();
    await expectElements(deep.tile(twos).slice(...twos.map(() => [2])), await elementsOf(deep));
    await expectElements(
      deep.einsum("abcdefgh,abcdefgh->abcdefg", deep),
      await elementsOf(deep.mul(deep).sum(-1)),
    );

    const none = tt.zeros([0, 2 ** 40], { device });
    const shapes = [
      none.tril(),
      none.tile(2),
      none.norm(1),
      none.all(1),
      none.any(1),
      none.flip(),
      ...none.split(1),
    ];
    expect(shapes.map(({ shape }) => shape.at(-1))).to.deep.equal([
      2 ** 40,
      2 ** 41,
      0,
      0,
      0,
      2 ** 40,
      2 ** 40,
    ]);
    await expectElements(tt.zeros([0], { device }).norm(null, { p: Infinity }), [0]);
    await expectElements(tensor([1, 2]).scatterAdd([], 5), [1, 2]);
    expect(none.scatter(tensor([], "i32", [0, 3]), 1, 1).shape).to.deep.equal(none.shape);
  });

  it("do not overflow or round on the way", async () => {
    await expectElements(tensor([3e300, 4e300, 3e-300, 4e-300], "f64", [2, 2]).norm(1), [5e300, 5e-300], {
      ulps: 2,
    });
    await expectElements(tensor([3 * 2 ** -149, 4 * 2 ** -149]).norm(), [5 * 2 ** -149]);
    await expectElements(tensor([3072, 4096], "f16").norm(), [5120]);
    await expectElements(tensor([-(2 ** 31)], "i32").norm(), [2 ** 31]);
    await expectElements(tensor([{ re: 3e30, im: 4e30 }]).norm(), [5e30], { ulps: 2 });
    await expectElements(
      tensor([
        { re: 1, im: NaN },
        { re: 1, im: Infinity },
      ]).isNaN(),
      [1, 0],
    );
    await expectElements(tensor([{ re: 1, im: Infinity }]).isFinite(), [0]);
    await expectElements(tensor([64], "f8e4m3").mul(64).clamp(-Infinity, 448), [448]);
    await expectElements(tensor([2 ** 31 - 1], "i32").clamp(0, Infinity), [2 ** 31 - 1]);
    await expectElements(tensor([1, 2]).clamp(NaN), [NaN, NaN]);
    await expectElements(tensor([256], "bf16").scatterAdd(new Int32Array(2000), 1), [2256]);
    const bytes = tensor([200, 200], "u8");
    await expectElements(tt.einsum("i,i,->", bytes, bytes, tensor(1)), [80_000]);
    await expectElements(tt.einsum("i->", tensor([2 ** 31 - 1, 1], "i32")), [-(2 ** 31)]);
  });

  it("give views only where NumPy does, but for einsum", async () => {
    const x = tt.zeros([1, 2], { device });
    for (const copy of [
      x.tile(1),
      x.tile([2, 1]),
      x.clamp(-Infinity),
      x.einsum("ij"),
      tt.stack([x]),
      x.scatter([[]], 1),
    ])
      copy.assign(9);
    for (const view of [x.flip().slice(0, 0), x.squeeze(), x.unsqueeze(0), x.split(2, 1)[0]])
      view.assign(1, { beta: 1 });
    await expectElements(x, [3, 3]);
  });
});
