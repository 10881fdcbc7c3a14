// Runs ops in TT-NN, Tenstorrent's own library, on the same simulator and runtime root as ours.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { requireSdkWithoutCard } from "#lib/sdk/find.js";
import { prepareSimulator, requireTtsim } from "#lib/sdk/simulator.js";
import { store } from "#lib/sdk/store.js";
import { SDK_VERSION } from "#lib/sdk/version.js";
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

/** @type {(chip: string, cases: { name: string, inputs: Float32Array[] }[]) => Promise<Float32Array[]>} */
export async function runInTtnn(chip, cases) {
  const [python, sdk] = [await installPython(), requireSdkWithoutCard()];
  const cwd = mkdtempSync(join(tmpdir(), "tenstile-ttnn-"));
  const env = {
    ...process.env,
    TT_METAL_RUNTIME_ROOT: sdk.root,
    TT_METAL_CACHE: cwd,
    TT_METAL_SIMULATOR: await prepareSimulator(sdk, chip, requireTtsim(chip)),
    TT_METAL_DISABLE_SFPLOADMACRO: "1",
    TT_METAL_INSPECTOR_RPC: "0",
    TT_METAL_SHM_TRACKING_DISABLED: "1",
    OMPI_MCA_btl: "self",
  };
  try {
    for (const { name, inputs } of cases) {
      mkdirSync(join(cwd, name));
      for (const [index, values] of inputs.entries()) writeFileSync(join(cwd, name, `${index}.in`), values);
    }
    const args = [join(ROOT, "scripts/accuracy/run_ttnn.py"), ...cases.map(({ name }) => name)];
    await promisify(execFile)(python, args, { cwd, env, timeout: DEADLINE_MS, maxBuffer: Infinity });
    return cases.map(
      ({ name }) => new Float32Array(new Uint8Array(readFileSync(join(cwd, name, "out"))).buffer),
    );
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
