// Builds native/metalium/ against an SDK. The result is kept under a hash of its sources and of that SDK.

import { readdirSync, readFileSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../../addon/addon.js";
import { TenstileError } from "../../../support/errors.js";
import { isTestSdk, type Sdk } from "./find.js";
import { digest, findStored, store } from "./store.js";
import { runTool } from "./tool.js";

const PROGRAM = "tenstile-metalium";
const NATIVE = join(PACKAGE_ROOT, "native");

function storedName({ prefix, version }: Sdk): string {
  const sources = ["worker", "metalium"]
    .flatMap((folder) => readdirSync(join(NATIVE, folder), { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();
  return `worker-${digest(prefix, version, ...sources.map((path) => readFileSync(path, "utf8")))}`;
}

export function findWorker(sdk: Sdk): string | undefined {
  const folder = findStored(storedName(sdk));
  return folder && join(folder, PROGRAM);
}

export function requireWorker(sdk: Sdk): string {
  const worker = findWorker(sdk);
  if (worker) return worker;
  const problem = `The worker for TT-Metalium ${sdk.version} is not built`;
  throw new TenstileError("NOT_INSTALLED", `${problem}. Build it with: ${buildCommand(sdk)}`);
}

export function buildCommand(sdk: Sdk): string {
  return isTestSdk(sdk) ? "npm run sdk:test" : "npx tenstile sdk";
}

/** The SDK's library calls functions of MPI that Ubuntu's own build lacks. */
function blameMpi(error: TenstileError): never {
  if (!/undefined reference to .MPIX?_/.test(error.message)) throw error;
  const advice = "Install openmpi-ulfm, which is a release of Tenstorrent's project tenstorrent/ompi";
  throw new TenstileError("NOT_INSTALLED", `TT-Metalium lacks its MPI. ${advice}.\n${error.message}`);
}

export async function buildWorker(sdk: Sdk): Promise<string> {
  const folder = await store(storedName(sdk), async (destination) => {
    const build = join(destination, "build");
    const options = { failure: "COMPILE_FAILED", ifMissing: "Install CMake 3.18 or later" } as const;
    const settings = [`-DCMAKE_PREFIX_PATH=${sdk.prefix}`, `-DSDK_VERSION=${sdk.version}`];
    await runTool("cmake", ["-S", join(NATIVE, "metalium"), "-B", build, ...settings], options);
    await runTool("cmake", ["--build", build, "--parallel", "2"], options).catch(blameMpi);
    await rename(join(build, PROGRAM), join(destination, PROGRAM));
    await rm(build, { recursive: true });
  });
  return join(folder, PROGRAM);
}
