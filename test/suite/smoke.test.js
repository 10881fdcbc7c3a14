import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { scratchFolder } from "../models/tiny.js";
import { DEVICE_NAMES } from "../support/devices.js";
import { CLI, runNode } from "../support/process.js";

async function fullReportOf(device) {
  const cwd = scratchFolder();
  const enter = `data:text/javascript,process.chdir(${JSON.stringify(cwd)})`;
  const { status, stderr } = await runNode(["--import", enter, CLI, "smoke", "--full", "--device", device]);
  const [file, ...others] = readdirSync(cwd);
  expect([others, stderr.includes(file)]).to.deep.equal([[], true]);
  return { status, report: JSON.parse(readFileSync(join(cwd, file), "utf8")) };
}

describe("tenstile smoke", function () {
  this.timeout(600_000);

  for (const device of DEVICE_NAMES) {
    it(`passes on ${device}, and reports what it ran`, async () => {
      const { status, stdout } = await runNode([CLI, "smoke", "--device", device, "--json"]);
      const { ok, checks, device: name } = JSON.parse(stdout);
      expect([status, ok, name]).to.deep.equal([0, true, device]);
      expect(checks[0]).to.deep.include({ launches: 1, math: "precise", tileFunctions: [] });
      expect([checks[0].rewrites.exp2ToExp, checks[1].rewrites.log2ToLn]).to.deep.equal([1, 1]);
      const called = (math) =>
        checks.filter((check) => check.math === math).flatMap((check) => check.tileFunctions);
      expect(called("precise")).to.deep.equal([]);
      expect([...new Set(called("native"))]).to.deep.equal(
        device === "cpu" ? [] : ["exp_tile", "log_tile", "tanh_tile", "gelu_tile"],
      );
      for (const { bound } of checks) expect(bound).to.match(/^exact$|, (as|the promise)/);
    });
  }

  it("writes one report of every op, with versions and timings", async () => {
    const { status, report } = await fullReportOf("cpu");
    expect([status, report.ok, report.versions.node]).to.deep.equal([0, true, process.version]);
    expect(report.doctor.map(({ name }) => name)).to.include.members(["SDK", "kernel driver", "cards"]);
    expect(report.checks.map(({ name }) => name)).to.include.members([
      "pow",
      "softmax",
      "a transformer of two layers",
    ]);
    for (const check of report.checks) expect(Math.min(check.firstMs, check.againMs)).to.be.above(0);
  });

  it("writes a report of a device that does not open, too", async () => {
    const { status, report } = await fullReportOf("tt:999");
    expect([status, report.ok, report.error.code]).to.deep.equal([1, false, "DEVICE_NOT_FOUND"]);
  });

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
