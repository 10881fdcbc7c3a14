import { expect } from "chai";
import { isCard } from "#lib/runtime/open.js";
import { tinyModel } from "../models/tiny.js";
import { DEVICE_NAMES } from "../support/devices.js";
import { runScript } from "../support/process.js";

// This process may hold a card, so that no script can open it.
// A script of its own has no other openings, and shows that nothing keeps the process alive.
describe("a device's name in place of a device", () => {
  for (const name of DEVICE_NAMES.filter((other) => !isCard(other))) {
    it(`stands for one opening of ${name}, until that is closed`, async function () {
      this.timeout(900_000);
      const { status, stdout, stderr } = await runScript(
        `const device = "${name}";
        const a = tt.tensor([1], { device });
        const byDefault = tt.tensor([2]);
        const moved = tt.tensor([3], { device: "cpu" }).to(device);
        console.log(a.device.name, a.device === moved.device, ...(await tt.concat([a, byDefault, moved]).data()));

        tt.setDefaultDevice(device);
        await Promise.all([a.device.close(), byDefault.device.close()]);
        console.log(await a.data().catch((error) => error.code), await tt.tensor([4]).eval().then((x) => x.item()));`,
        { TENSTILE_DEVICE: name },
      );
      expect([status, stdout], stderr).to.deep.equal([0, `${name} true 1 2 3\nDEVICE_CLOSED 4\n`]);
    });
  }

  it("is taken by a model's loader", async () => {
    const { status, stdout, stderr } = await runScript(
      `import { loadEmbedder } from "tenstile/models";
      const model = await loadEmbedder(${JSON.stringify(await tinyModel("bert"))}, { device: "cpu" });
      console.log(model.device.name, (await model.embed(["a"]))[0].length);`,
      { TENSTILE_DEVICE: "emulator:wormhole" },
    );
    expect([status, stdout], stderr).to.deep.equal([0, "cpu 64\n"]);
  });
});
