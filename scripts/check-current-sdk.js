// Checks our kernels and the Mesh adapter against today's TT-Metalium, as far as Tenstorrent's `ttnn` wheel
// allows: it has the kernel headers and libtt_metal.so, but no host headers and no compiler.
// Needs pip, unzip, nm, and the SDK that `tenstile sdk` installs.
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { store } from "#lib/sdk/store.js";
import { CHECKED_VERSION } from "#lib/sdk/tested.js";
import { runTool } from "#lib/sdk/tool.js";
import { checkExports } from "./current-sdk/exports.js";
import { checkKernels, checkVectorNames } from "./current-sdk/kernels.js";

const PARTS = [
  ...["hw", "tt-llk", "hostdevcommon", "api", "fabric", "tools", "impl"].map(
    (name) => `ttnn/tt_metal/${name}/*`,
  ),
  "ttnn/build/lib/libtt_metal.so",
];

async function unpackWheel(cwd) {
  const run = (tool, ...args) =>
    runTool(tool, args, { cwd, failure: "NOT_INSTALLED", ifMissing: "Install it" });
  const target = ["--only-binary=:all:", "--python-version=3.10", "--platform=manylinux_2_34_x86_64"];
  await run("python3", "-m", "pip", "download", "--no-deps", ...target, `ttnn==${CHECKED_VERSION}`);
  const [wheel] = await readdir(cwd);
  await run("unzip", "-q", wheel, ...PARTS);
  await rm(join(cwd, wheel));
}

const root = join(await store(`ttnn-${CHECKED_VERSION}`, unpackWheel), "ttnn");
for (const check of [checkExports, checkVectorNames, checkKernels]) {
  const { checked, problems } = await check(root);
  console.log(`${problems.length === 0 ? "ok" : "FAILED"} with ttnn ${CHECKED_VERSION}: ${checked}`);
  for (const problem of problems) console.error(`  ${problem}`);
  if (problems.length > 0) process.exitCode = 1;
}
