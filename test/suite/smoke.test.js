import { expect } from "chai";
import { DEVICE_NAMES } from "../support/devices.js";
import { runNode } from "../support/process.js";

const CLI = "dist/cli/main.js";

describe("tenstile smoke", function () {
  this.timeout(600_000);

  for (const device of DEVICE_NAMES) {
    it(`passes on ${device}, and reports what it ran`, async () => {
      const { status, stdout } = await runNode([CLI, "smoke", "--device", device, "--json"]);
      const { ok, checks, device: name } = JSON.parse(stdout);
      expect([status, ok, name]).to.deep.equal([0, true, device]);
      expect(checks[0]).to.deep.include({ launches: 1, math: "precise", tileFunctions: [] });
      expect([checks[0].rewrites.exp2ToExp, checks[1].rewrites.log2ToLn]).to.deep.equal([1, 1]);
      expect(checks.flatMap(({ tileFunctions }) => tileFunctions)).to.deep.equal(
        device === "cpu" ? [] : ["exp_tile", "log_tile"],
      );
    });
  }

  it("exits with 1 on a mismatch", async () => {
    const skewedReference = "data:text/javascript,const { log } = Math; Math.log = (x) => log(x) + 1e-3;";
    const { status, stdout } = await runNode(["--import", skewedReference, CLI, "smoke", "--device", "cpu"]);
    expect(status).to.equal(1);
    expect(stdout)
      .to.match(/^ok .*exp2ToExp x1/)
      .and.match(/FAIL.*log2/)
      .and.match(/cpu: MISMATCH/);
  });

  it("exits with 1, and no stack trace, on a device that is missing", async () => {
    const { status, stderr } = await runNode([CLI, "smoke", "--device", "tt:999"]);
    expect(status).to.equal(1);
    expect(stderr)
      .to.match(/^tenstile: .*999/)
      .and.not.match(/\n\s+at /);
  });
});
