// Every op on floats against the f64 reference, with a row of operands at each scale.
import * as tt from "tenstile";
import { reference } from "tenstile/passes";
import { ELEMENTWISE } from "#lib/ir/ops/elementwise.js";
import { NORMALIZATIONS } from "#lib/ir/ops/normalize.js";
import { REDUCTIONS } from "#lib/ir/ops/reduce.js";
import { expectElements, expectReference, randomValues } from "../support/compare.js";
import { DEVICE_NAMES, onEachDevice } from "../support/devices.js";

const SCALES = [1e-30, 1e-20, 1e-15, 1e-10, 1e-5, 1, 30, 300, 1e5, 1e10, 1e15, 1e20, 1e30];
const F64_SCALES = [1e-300, 1e-170, ...SCALES, 1e150, 1e170, 1e308];
const DEVICES = DEVICE_NAMES.filter((name) => ["cpu", "emulator:wormhole"].includes(name));
const LENGTH = 48;

for (const [dtype, scales, devices] of [
  ["f32", SCALES, DEVICES],
  ["f64", F64_SCALES, DEVICES.filter((name) => name === "cpu")],
]) {
  onEachDevice(
    `${dtype} at extreme scales`,
    (on) => {
      const unit = dtype === "f32" ? 2 ** -23 : 2 ** -52;
      const tensor = (values, shape) => tt.tensor(values, { shape, dtype, device: on.device });
      /** `scaleAt` gives the number of an element's scale. */
      function rows(range, scaleAt = (i) => Math.floor(i / LENGTH)) {
        const values = randomValues(scales.length * LENGTH, range).map((x, i) => x * scales[scaleAt(i)]);
        return tensor(values, [scales.length, LENGTH]);
      }
      /** Where terms cancel, the error is judged beside the sum of their magnitudes. */
      async function expectSum(y, magnitudes) {
        const absolute = (await reference(magnitudes)).map((total) => 16 * unit * total);
        await expectReference(y, { absolute });
      }

      for (const [op, { arity }] of Object.entries(ELEMENTWISE).filter(
        ([op, { float }]) => float && op !== "complex",
      )) {
        it(op, async () => {
          // The second operand takes every scale along each row.
          const operands = [rows({ seed: 1 }), rows({ seed: 2 }, (i) => i % scales.length)].slice(0, arity);
          await expectReference(tt[op](...operands), { ulps: 4 });
        });
      }

      it("powi", () => expectReference(rows({ low: 0.5 }).powi(-3), { ulps: 4 }));

      for (const op of Object.keys(REDUCTIONS)) {
        it(op, async () => {
          // A sum of the largest f64 overflows, as it does in NumPy.
          const isSum = op === "sum" || op === "mean";
          const x = rows({ low: isSum ? 0.001 : -1, high: isSum ? 0.01 : 1 });
          await expectReference((op === "prod" ? x.slice(null, [0, 2]) : x)[op](1), { ulps: 16 });
        });
      }

      for (const op of Object.keys(NORMALIZATIONS)) {
        it(op, async () => {
          if (op.endsWith("Norm")) {
            for (const epsilon of [0, 1e-5]) {
              const y = rows()[op]({ epsilon });
              await expectSum(y, y.abs().max(1, { keepDims: true }).broadcastTo(y.shape));
            }
            return;
          }
          // Subtracting the largest rounds, and the power multiplies that error by the distance, which is up to 88.
          await expectReference(rows()[op](), { ulps: 64 });
          await expectReference(rows().transpose()[op](0), { ulps: 64 });
        });
      }

      it("gives constant rows no spread", async () => {
        const x = tensor(
          scales.flatMap((scale) => new Array(LENGTH).fill(0.7 * scale)),
          [scales.length, LENGTH],
        );
        for (const y of [x.var(1), x.std(1), x.layerNorm().abs().max(1)])
          await expectElements(
            y,
            scales.map(() => 0),
          );
      });

      it("matmul", async () => {
        const [a, b] = [
          rows(),
          tensor(randomValues(LENGTH * 5, { low: -0.01, high: 0.01, seed: 2 }), [LENGTH, 5]),
        ];
        await expectSum(a.matmul(b), a.abs().matmul(b.abs()));
      });

      if (dtype === "f64") return;
      it("attention", async () => {
        // Each batch has queries and values of one scale, and keys of the opposite one.
        const [q, v] = [1, 2].map((seed) => rows({ seed }).reshape([-1, 6, 8]));
        const k = tensor(
          randomValues(scales.length * LENGTH, { seed: 3 }).map((x, i) => x / scales[Math.floor(i / LENGTH)]),
          q.shape,
        );
        await expectSum(tt.attention(q, k, v), tt.attention(q, k, v.abs()));
      });
    },
    devices,
  );
}
