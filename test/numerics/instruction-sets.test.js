import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { expect } from "chai";
import { instructionSets } from "#lib/addon/instruction-sets.js";

const MOCHA = createRequire(import.meta.url).resolve("mocha/bin/mocha.js");
const FILES = ["math", "matmul", "attention"].map((name) =>
  fileURLToPath(new URL(`${name}.test.js`, import.meta.url)),
);

describe("CPU math, matmul and attention on the other instruction sets", () => {
  const { available, active } = instructionSets();

  for (const name of available.filter((other) => other !== active)) {
    it(name, () => {
      const options = ["--no-config", "--reporter=dot", "--timeout=120000", "--fail-zero"];
      const env = { ...process.env, TENSTILE_ISA: name };
      const { status, stdout, stderr } = spawnSync(process.execPath, [MOCHA, ...options, ...FILES], { env });
      expect(status).to.equal(0, `${stdout}${stderr}`);
    });
  }
});
