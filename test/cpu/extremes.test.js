// Values worked out apart from the reference, which could share a fault with the kernels.
import * as tt from "tenstile";
import { reference } from "tenstile/passes";
import { expectElements } from "../support/compare.js";
import { DEVICE_NAMES, onEachDevice } from "../support/devices.js";

async function expectBoth(y, wanted, bound) {
  await expectElements(tt.tensor(await reference(y), { dtype: y.dtype, device: y.device }), wanted, bound);
  await expectElements(y, wanted, bound);
}

onEachDevice(
  "extreme values",
  (on) => {
    const tensor = (values, dtype) => tt.tensor(values, { dtype, device: on.device });

    it("leave logSoftmax its smallest results, by every method", async () => {
      for (const dtype of ["f32", "f64"]) {
        for (const [distance, first] of [
          [18, -3.0459958e-8],
          [60, -2 * Math.exp(-60)],
        ]) {
          const row = [0, -distance, -distance];
          for (const x of [
            tensor([row], dtype),
            tensor(new Array(200).fill(row), dtype),
            tensor([[...row, ...new Array(97).fill(-Infinity)]], dtype),
          ])
            await expectBoth(x.logSoftmax().slice(0, 0).cast("f32"), [first], { ulps: 2 });
        }
        for (const count of [1, 200]) {
          const tied = tensor(new Array(count).fill([5, 5, -Infinity]), dtype).logSoftmax();
          await expectBoth(tied.slice(0), [-Math.LN2, -Math.LN2, -Infinity], { ulps: 1 });
        }
      }
    });

    it("of f64 have a deviation and norms", async () => {
      for (const scale of [2 ** -1060, 1e-200, 1e200, 2 ** 1021]) {
        const x = tensor(
          [1, 7, 1, 7].map((value) => value * scale),
          "f64",
        );
        await expectBoth(x.std(), [3 * scale], { ulps: 2 });
        await expectBoth(x.layerNorm({ epsilon: 0 }), [-1, 1, -1, 1], { ulps: 2 });
        await expectBoth(x.rmsNorm({ epsilon: 0 }), [0.2, 1.4, 0.2, 1.4], { ulps: 2 });
      }
    });

    it("keep the angle of a complex exp2", async () => {
      // From 500-digit arithmetic.
      for (const [dtype, im, cosine, sine] of [
        ["c128", 1e6, 0.30947305616333853, -0.9509082119263264],
        ["c128", -1e15, 0.28922163447834354, 0.9572621616619323],
        ["c64", 2 ** 100, -0.5552362092376004, 0.8316927028364861],
        ["c128", 1e300, 0.8594143636362207, -0.5112797195036685],
      ])
        await expectBoth(tensor([{ re: 1, im }], dtype).exp2(), [{ re: 2 * cosine, im: 2 * sine }], {
          ulps: 4,
        });
    });
  },
  DEVICE_NAMES.filter((name) => name === "cpu"),
);
