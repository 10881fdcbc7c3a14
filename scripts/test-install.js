// Installs the package as users do, into empty projects outside the checkout, and tries each.
// Further Node executables to try the same binary with can be given as arguments.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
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

async function checkModels(project) {
  const cli = join(project, "node_modules/.bin/tenstile");
  const { embedding } = JSON.parse(succeed(project, cli, "embed", "--device=cpu", "--json", "A sentence."));
  assert.equal(embedding.length, 384);
  assert.ok(Math.abs(Math.hypot(...embedding) - 1) < 1e-5);

  const flags = [
    "serve",
    "--device=cpu",
    "--port=0",
    "--json",
    "--model=HuggingFaceTB/SmolLM2-135M-Instruct",
  ];
  const server = spawn(cli, flags, { cwd: project, stdio: ["ignore", "pipe", "inherit"], timeout: 900_000 });
  try {
    const { value: ready } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
    const messages = [{ role: "user", content: "What is the capital of France?" }];
    const response = await fetch(`${JSON.parse(ready).url}/v1/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ messages, temperature: 0, max_tokens: 10 }),
    });
    assert.match((await response.json()).choices[0].message.content, /Paris/);
  } finally {
    server.kill();
  }
  console.log("ok: it embeds a sentence, and serves a chat");
}

function checkTypes(project) {
  const source = `import * as tt from "tenstile";
import { loadEmbedder } from "tenstile/models";
import { InferenceSession } from "tenstile/onnx";
import { exp2ToExp, graphOf } from "tenstile/passes";
const y: tt.Tensor = tt.tensor([1]).exp().var(0, { correction: 1 });
export const used = [exp2ToExp(graphOf(y)), loadEmbedder, InferenceSession.create];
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

const tarball = join(
  scratch,
  succeed(ROOT, "npm", "run", "-s", "pack:portable", "--", "--pack-destination", scratch).split("\n").at(-1),
);
install("from the tarball", tarball);
const project = install("from the tarball with no scripts", "--ignore-scripts", tarball);
for (const node of [process.execPath, ...process.argv.slice(2)]) checkLoading(project, node);
checkTypes(project);
await checkModels(project);
// The tarball's binary shows that CMake builds every instruction set.
process.env.TENSTILE_BUILD_ISA = "baseline";
checkRepair(project, "CMakeCache.txt");
await checkModels(install("from git", `git+${pathToFileURL(ROOT)}`));
delete process.env.TENSTILE_BUILD_ISA;
hideCmake();
checkRepair(project, "config.gypi");
