import { expect } from "chai";
import * as tt from "tenstile";
import {
  expectElements,
  expectReference,
  expectRejection,
  expectThrow,
  randomTensor,
} from "../support/compare.js";
import { counted, onEachDevice } from "../support/devices.js";

onEachDevice("views and movement", (on) => {
  const tensor = (values, options) => tt.tensor(values, { device: on.device, ...options });
  const random = (shape, options) => randomTensor(shape, { device: on.device, ...options });

  const MOVES = {
    "a transpose": (x) => x.transpose(1, 2),
    "a reshape across tiles": (x) => x.reshape([45, -1]),
    "a reshape that must copy": (x) => x.permute([2, 0, 1]).reshape([-1, 5]),
    "whole tiles": (x) => x.slice(1, [32], [32]),
    "steps, forwards and back": (x) => x.slice([null, null, -1], [1, null, 3], [40, 2, -2]),
    "a broadcast": (x) => x.slice(null, [3, 4]).broadcastTo([2, 3, 33, 45]),
    "a concat": (x) => tt.concat([x, x.slice(null, [0, 0]), x.slice(null, [3, 9])], 1),
    "a concat of rows": (x) => x.concat(x.slice(null, null, [null, null, -7]), -1),
    padding: (x) =>
      x.pad(
        [
          [0, 1],
          [3, 30],
          [17, 1],
        ],
        1,
      ),
    "a gather of rows": (x) =>
      x.gather(
        [
          [36, 0, -1],
          [5, 5, 33],
        ],
        1,
      ),
    "a gather of columns": (x) =>
      x.transpose(0, 1).gather(tt.tensor(Int16Array.of(44, -45, 17), { device: x.device }), -1),
  };

  for (const [name, move] of Object.entries(MOVES)) {
    it(`${name} stays on the device`, async () => {
      for (const dtype of ["f32", "bf16", "i32"]) {
        const y = move(random([3, 37, 45], { dtype, low: -99, high: 99 }));
        const { cpuFallbacks, downloadedBytes } = await counted(on.device, () => y.reshape(y.shape).eval());
        expect([cpuFallbacks, downloadedBytes]).to.deep.equal([0, 0]);
        await expectReference(move(random([3, 37, 45], { dtype, low: -99, high: 99 })));
      }
    });
  }

  it("feeds strided views and gathers to a kernel with no copy", async () => {
    const x = random([37, 37]);
    const y = x
      .transpose()
      .sub(x.slice([null, null, -1]))
      .sub(x.gather([5]));
    expect(await counted(on.device, () => expectReference(y, { absolute: 3e-7 }))).to.include({
      launches: 1,
    });
  });

  it("refuses an index out of range at the call if it is known, and else when it is reached", async () => {
    const x = tensor([10, 20, 30]);
    expectThrow(() => x.gather([1, 3]), "OUT_OF_RANGE", /gather: index 3 is outside an axis of 3/);
    for (const indices of [tensor([0, 2], { dtype: "i32" }).add(1), tensor([0n, 2n ** 32n]).add(1)]) {
      await expectRejection(x.gather(indices).data(), "OUT_OF_RANGE", /index/i);
    }
    await expectElements(x.gather(tensor([-4, 1], { dtype: "i32" }).add(1)), [10, 30]);
  });
});
