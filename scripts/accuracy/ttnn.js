// Runs ops in TT-NN, Tenstorrent's own library, on the same simulator and runtime root as ours.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { requireSdkWithoutCard } from "#lib/backends/tenstorrent/sdk/find.js";
import { prepareSimulator, requireTtsim } from "#lib/backends/tenstorrent/sdk/simulator.js";
import { store } from "#lib/backends/tenstorrent/sdk/store.js";
import { SDK_VERSION } from "#lib/backends/tenstorrent/sdk/version.js";
import { ROOT, run } from "../tools.js";

const DEADLINE_MS = 3_600_000;

async function installPython() {
  const folder = await store(`ttnn-${SDK_VERSION}`, async (parent) => {
    const prefix = join(parent, "python");
    run("micromamba", [
      "create",
      "--yes",
      "--quiet",
      "--channel=conda-forge",
      "--prefix",
      prefix,
      "python=3.12",
      "pip",
    ]);
    run(join(prefix, "bin/python"), ["-m", "pip", "install", "--quiet", `ttnn==${SDK_VERSION}`]);
  });
  return join(folder, "python/bin/python");
}

/**
 * Runs a Python script of this package in `cwd`, where TT-NN also keeps its kernels.
 * @type {(chip: string, cwd: string, script: string, args: string[]) => Promise<void>}
 */
export async function runWithTtnn(chip, cwd, script, args) {
  const [python, sdk] = [await installPython(), requireSdkWithoutCard()];
  const env = {
    ...process.env,
    PYTHONDONTWRITEBYTECODE: "1",
    TT_METAL_RUNTIME_ROOT: sdk.root,
    TT_METAL_CACHE: cwd,
    TT_METAL_SIMULATOR: await prepareSimulator(sdk, chip, requireTtsim(chip)),
    TT_METAL_DISABLE_SFPLOADMACRO: "1",
    TT_METAL_INSPECTOR_RPC: "0",
    TT_METAL_SHM_TRACKING_DISABLED: "1",
    OMPI_MCA_btl: "self",
  };
  const options = { cwd, env, timeout: DEADLINE_MS, maxBuffer: Infinity };
  await promisify(execFile)(python, [join(ROOT, script), ...args], options);
}

/** @type {(chip: string, cases: { name: string, inputs: Float32Array[] }[]) => Promise<Float32Array[]>} */
export async function runInTtnn(chip, cases) {
  const cwd = mkdtempSync(join(tmpdir(), "tenstile-ttnn-"));
  try {
    for (const { name, inputs } of cases) {
      mkdirSync(join(cwd, name));
      for (const [index, values] of inputs.entries()) writeFileSync(join(cwd, name, `${index}.in`), values);
    }
    const names = cases.map(({ name }) => name);
    await runWithTtnn(chip, cwd, "scripts/accuracy/run_ttnn.py", names);
    return names.map((name) => new Float32Array(new Uint8Array(readFileSync(join(cwd, name, "out"))).buffer));
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
