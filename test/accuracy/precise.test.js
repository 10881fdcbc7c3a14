import { expect } from "chai";
import { PROMISED_ACCURACY } from "#lib/ir/reference/accuracy.js";
import { ulpError } from "#lib/ir/reference/ulp.js";
import { run, ulpJudge, worstOf } from "../../scripts/accuracy/measure.js";
import { sample } from "../../scripts/accuracy/samples.js";
import { isCard, useDevices } from "./support.js";

const F32_POINTS = 8192;

function expectAgreement(emulated, simulated, dtype) {
  const index = emulated.findIndex((value, at) => ulpError(value, simulated[at], dtype) > 1);
  expect(index, `the emulator gave ${emulated[index]} and the simulator ${simulated[index]}`).to.equal(-1);
}

describe("precise math", () => {
  const onEachDevice = useDevices();

  for (const op of PROMISED_ACCURACY) {
    for (const dtype of ["f32", "bf16", "f16"]) {
      const bound = dtype === "f32" ? op.ulps : 1;
      it(`${op.name} is within ${bound} ULP in ${dtype}`, async () => {
        const inputs = sample(dtype, F32_POINTS, op.focus);
        const results = new Map(
          await onEachDevice(async (device) => [device.name, await run(device, op.name, dtype, inputs)]),
        );
        for (const [device, values] of results) {
          const { error, where } = worstOf(inputs, values, ulpJudge(op.name, dtype, isCard(device)));
          expect(error, `${device}: ${op.name}${where}`).to.be.at.most(bound);
          const emulated = results.get(device.replace("simulator:", "emulator:"));
          if (emulated && emulated !== values) expectAgreement(emulated, values, dtype);
        }
      });
    }
  }

  it("div, reciprocal and sqrt are exact where the result is a float", async () => {
    const odd = Float32Array.from({ length: 2048 }, (_, index) => (2 * index + 1) * 2 ** ((index % 81) - 50));
    const others = odd.toReversed();
    const powers = Float32Array.from({ length: 253 }, (_, index) => 2 ** (index - 126));
    await onEachDevice(async (device) => {
      const products = odd.map((x, index) => x * others[index]);
      expect(await run(device, "div", "f32", [products, others])).to.deep.equal(odd);
      expect(await run(device, "sqrt", "f32", [odd.map((x) => x * x)])).to.deep.equal(odd);
      expect(await run(device, "reciprocal", "f32", [powers])).to.deep.equal(powers.toReversed());
    });
  });
});
