// Installs the package as users do, into empty projects outside the checkout, and tries each.
// Further Node executables to try the same binary with can be given as arguments.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT } from "./tools.js";

const scratch = mkdtempSync(join(tmpdir(), "tenstile-install-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

function attempt(cwd, command, ...args) {
  return spawnSync(command, args, { cwd, encoding: "utf8", timeout: 900_000 });
}

function succeed(cwd, command, ...args) {
  const { status, stdout, stderr } = attempt(cwd, command, ...args);
  assert.equal(status, 0, `${command} ${args.join(" ")} failed:\n${stdout}${stderr}`);
  return stdout.trim();
}

function install(name, ...args) {
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), '{ "private": true, "type": "module" }');
  succeed(project, "npm", "install", "--no-audit", "--no-fund", ...args);
  for (const device of ["cpu", "emulator:wormhole"])
    succeed(project, "npx", "--no", "tenstile", "smoke", "--device", device);
  console.log(`ok: installed ${name}, and the smoke test passes`);
  return project;
}

function checkLoading(project, node) {
  const use = "tt.tensor([1, 2]).sum().toArray().then(console.log)";
  assert.equal(
    succeed(
      project,
      node,
      "--input-type=commonjs",
      "-e",
      `const tt = require("tenstile"); require("tenstile/models"); ${use}`,
    ),
    "3",
  );
  assert.equal(
    succeed(project, node, "--input-type=module", "-e", `import * as tt from "tenstile"; ${use}`),
    "3",
  );
  succeed(project, node, "node_modules/.bin/tenstile", "smoke", "--device", "emulator:blackhole");
  console.log(`ok: Node ${succeed(project, node, "--version")} loads it by import and by require`);
}

function checkTypes(project) {
  const source = `import * as tt from "tenstile";
import { loadEmbedder } from "tenstile/models";
import { exp2ToExp, graphOf } from "tenstile/passes";
const y: tt.Tensor = tt.tensor([1]).exp().var(0, { correction: 1 });
export const used = [exp2ToExp(graphOf(y)), loadEmbedder];
// @ts-expect-error
y.cast("float32");`;
  writeFileSync(join(project, "use.ts"), source);
  const options = [
    "--noEmit",
    "--strict",
    "--module",
    "nodenext",
    "--types",
    "node",
    "--typeRoots",
    join(ROOT, "node_modules/@types"),
  ];
  succeed(project, join(ROOT, "node_modules/.bin/tsc"), ...options, "use.ts");
  console.log("ok: its types check");
}

/** @param {string} trace A file that only the expected tool leaves in the build folder. */
function checkRepair(project, trace) {
  const installed = join(project, "node_modules/tenstile");
  for (const folder of ["prebuilds", "build"])
    rmSync(join(installed, folder), { recursive: true, force: true });
  const { status, stderr } = attempt(project, "npx", "--no", "tenstile", "smoke", "--device", "cpu");
  const script = /Build it with: node (.*)/.exec(stderr)?.[1];
  assert.ok(status === 1 && script, stderr);
  succeed(project, process.execPath, script);
  assert.ok(existsSync(join(installed, "build", trace)), `The build left no ${trace}`);
  succeed(project, "npx", "--no", "tenstile", "smoke", "--device", "emulator:wormhole");
  console.log(`ok: with no binary, the error gives a command that builds one (${trace})`);
}

function hideCmake() {
  writeFileSync(join(scratch, "cmake"), "#!/bin/sh\nexit 127\n", { mode: 0o755 });
  process.env.PATH = scratch + delimiter + process.env.PATH;
}

const tarball = join(scratch, succeed(ROOT, "npm", "pack", "--pack-destination", scratch).split("\n").at(-1));
install("from the tarball", tarball);
const project = install("from the tarball with no scripts", "--ignore-scripts", tarball);
for (const node of [process.execPath, ...process.argv.slice(2)]) checkLoading(project, node);
checkTypes(project);
// The tarball's binary shows that CMake builds every instruction set.
process.env.TENSTILE_BUILD_ISA = "baseline";
checkRepair(project, "CMakeCache.txt");
install("from git", `git+${pathToFileURL(ROOT)}`);
delete process.env.TENSTILE_BUILD_ISA;
hideCmake();
checkRepair(project, "config.gypi");
