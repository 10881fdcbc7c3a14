import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { PACKAGE_ROOT } from "#lib/addon/addon.js";
import { instructionSets } from "#lib/addon/instruction-sets.js";
import { KERNEL_TESTS, runAlone, runNode } from "./support.js";

const { available, active } = instructionSets();

function sharedSymbolsOf(name) {
  const folder = join(PACKAGE_ROOT, "build", "CMakeFiles", `${name}.dir`);
  const objects = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith(".o"));
  expect(objects).not.to.eql([]);
  const listing = execFileSync("nm", ["--defined-only", ...objects], { cwd: folder, encoding: "utf8" });
  const ownNamespace = `3cpu${name.length}${name}`;
  return listing
    .split("\n")
    .filter((line) => / [TW] _Z|_GLOBAL__sub_I/.test(line) && !line.includes(ownNamespace));
}

describe("the builds for each instruction set", () => {
  for (const name of available.filter((other) => other !== active)) {
    it(`pass the kernels' tests as ${name}`, async () => {
      const mocha = new URL(import.meta.resolve("mocha/bin/mocha.js")).pathname;
      const report = await runNode([mocha, "--no-config", "--timeout=0", ...KERNEL_TESTS], {
        TENSTILE_ISA: name,
      });
      expect(report).to.match(/\d+ passing/);
    });
  }

  it("can each be forced, and one that is not available is an error", async () => {
    const script =
      'import("#lib/addon/instruction-sets.js").then((found) => console.log(found.instructionSets().active))';
    for (const name of available)
      expect(await runNode(["-e", script], { TENSTILE_ISA: name })).to.equal(name);
    const open = (tt) => tt.openDevice("cpu").catch(({ code, message }) => ({ code, message }));
    const { code, message } = await runAlone(open, {
      TENSTILE_ISA: process.arch === "x64" ? "neon" : "avx2",
    });
    expect(code).to.equal("UNSUPPORTED");
    expect(message).to.include(available.join(", "));
  });

  it("share no code that the linker could mix up, and run none at load", function () {
    const isBuilt = (name) => existsSync(join(PACKAGE_ROOT, "build", "CMakeFiles", `${name}.dir`));
    const built = ["baseline", "avx2", "avx512", "neon"].filter(isBuilt);
    if (built.length < 2) this.skip();
    for (const name of built) expect(sharedSymbolsOf(name), name).to.eql([]);
  });
});
