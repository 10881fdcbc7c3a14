import { expect } from "chai";
import * as tt from "tenstile";
import { TILE_FUNCTIONS } from "#lib/backends/tenstorrent/codegen/tile-functions.js";
import { PROMISED_ACCURACY } from "#lib/ir/reference/accuracy.js";
import { recordJudge, run, ulpJudge, worstOf } from "../../scripts/accuracy/measure.js";
import { sample } from "../../scripts/accuracy/samples.js";
import { isCard, useDevices } from "./support.js";

const F32_POINTS = 4096;

describe("native math", () => {
  const onEachCard = useDevices({ math: "native" }, isCard);

  for (const { name, focus } of PROMISED_ACCURACY.filter((op) => op.name in TILE_FUNCTIONS)) {
    const tileFunction = TILE_FUNCTIONS[name];
    // Rounding to a half type is the same for all of them.
    for (const dtype of name === "exp" || name === "log" ? ["f32", "bf16", "f16"] : ["f32"]) {
      it(`${tileFunction.name} stays within its recorded error in ${dtype}`, async () => {
        const inputs = sample(dtype, F32_POINTS, focus, tileFunction.domain);
        await onEachCard(async (device) => {
          const results = await run(device, name, dtype, inputs);
          const { error, where } = worstOf(inputs, results, recordJudge(name, dtype, tileFunction));
          expect(error, `${device.name}: ${name}${where}`).to.be.at.most(1);
        });
      });
    }
  }

  it("calls the tile function, and says how far off it may be", () =>
    onEachCard(async (device) => {
      const explanation = await tt.explain(tt.tensor([1, 2], { device }).exp());
      expect(explanation.kernels[0].sources.join("\n")).to.contain("exp_tile(0);");
      expect(String(explanation)).to.contain("exp_tile errs by up to");
    }));

  it("uses precise math for an op with no tile function, and says so", () =>
    onEachCard(async (device) => {
      const inputs = sample("f32", F32_POINTS, [[-5, 5]]);
      const results = await run(device, "sinh", "f32", inputs);
      expect(worstOf(inputs, results, ulpJudge("sinh", "f32", true)).error).to.be.at.most(4);
      const explanation = await tt.explain(tt.tensor([1, 2], { device }).sinh());
      expect(String(explanation)).to.contain("sinh uses precise math");
    }));
});
