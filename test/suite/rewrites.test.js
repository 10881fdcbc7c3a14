import { expect } from "chai";
import * as tt from "tenstile";
import {
  expectElements,
  expectReference,
  expectRejection,
  randomTensor,
  randomValues,
} from "../support/compare.js";
import { deviceWithTarget, onEachDevice } from "../support/devices.js";

onEachDevice("rewrites between the bases", (on) => {
  const random = (options) => randomTensor([5, 40], { device: on.device, ...options });
  const rewritesOf = async (y) => (await tt.explain(y)).rewrites;

  it("gives exp's accuracy where rounding the product would lose it", async () => {
    const values = Float32Array.from(randomValues(200, { low: 60, high: 80 }));
    const y = tt.tensor(values, { device: on.device }).mul(Math.LOG2E).exp2();
    expect(await rewritesOf(y)).to.deep.equal({ exp2ToExp: 1, log2ToLn: 0, expToExp2: 0, lnToLog2: 0 });
    await expectElements(y, Array.from(values, Math.exp), { ulps: 2 });
  });

  it("gives log for log2 times ln 2", async () => {
    const y = tt.mul(Math.LN2, random({ low: 0.01, high: 50 }).log2());
    expect(await rewritesOf(y)).to.include({ log2ToLn: 1 });
    await expectReference(y, { ulps: 2 });
  });

  it("keeps an intermediate that something else uses", async () => {
    const x = random({ low: 1, high: 2 });
    const [scaled, logarithm] = [x.mul(Math.LOG2E), x.log2()];
    const y = scaled.exp2().add(scaled).add(logarithm.mul(Math.LN2)).add(logarithm);
    expect(await rewritesOf(y)).to.include({ exp2ToExp: 1, log2ToLn: 1 });
    await expectReference(y, { ulps: 4 });
    await expectReference(scaled, { ulps: 1 });
  });

  it("keeps the shape that the constant's broadcast gave", async () => {
    const y = random()
      .mul(tt.full([3, 1, 1], Math.LOG2E, { device: on.device }))
      .exp2();
    expect(await rewritesOf(y)).to.include({ exp2ToExp: 1 });
    expect(y.shape).to.deep.equal([3, 5, 40]);
    await expectReference(y, { ulps: 2 });
  });

  describe("on a target that has only base 2", () => {
    function base2Device(allowBase2) {
      return deviceWithTarget(on.name, (target) => ({
        allowBase2,
        cost: (op, computeType) => (op === "exp" || op === "log" ? undefined : target.cost(op, computeType)),
      }));
    }

    it("computes exp and log in base 2 when that is allowed, and does not turn them back", async () => {
      const device = base2Device(true);
      const x = random({ device, low: 1.5, high: 4 });
      const y = x.exp().add(x.log()).add(x.mul(Math.LOG2E).exp2());
      const { rewrites, kernels } = await tt.explain(y);
      expect(rewrites).to.deep.equal({ exp2ToExp: 0, log2ToLn: 0, expToExp2: 1, lnToLog2: 1 });
      expect(kernels[0].summary)
        .to.match(/exp2\(.*log2\(/)
        .and.not.to.match(/exp\(|log\(/);
      await expectReference(y, { ulps: 8 });
      await device.close();
    });

    it("refuses them when it is not", async () => {
      const device = base2Device(false);
      await expectRejection(random({ device }).exp().data(), "UNSUPPORTED", /no exp for f32/);
      await device.close();
    });
  });
});
