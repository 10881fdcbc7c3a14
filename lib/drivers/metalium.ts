// Drivers that run on the real TT-Metalium: for cards, and for Tenstorrent's simulator.

import { randomUUID } from "node:crypto";
import { requireSdk, type Sdk } from "../sdk/find.js";
import { claimKernelCache } from "../sdk/kernel-cache.js";
import { prepareSimulator, requireTtsim } from "../sdk/simulator.js";
import { digest } from "../sdk/store.js";
import { requireWorker } from "../sdk/worker-build.js";
import type { WorkerCommand } from "./connection.js";
import type { Chip, Driver, DriverOptions } from "./driver.js";
import { openWorkerDriver } from "./worker.js";

/** The simulator is thousands of times slower than a card. */
const SIMULATOR_TIMEOUT_MS = 1_800_000;

async function openMetalium(sdk: Sdk, chip: Chip, worker: WorkerCommand & DriverOptions): Promise<Driver> {
  const cache = await claimKernelCache(`${chip}-${digest(sdk.root, sdk.version)}`);
  const env = {
    TT_METAL_HOME: sdk.root,
    TT_METAL_RUNTIME_ROOT: sdk.root,
    TT_METAL_CACHE: cache.folder,
    TT_METAL_LOGGER_LEVEL: process.env.TT_METAL_LOGGER_LEVEL ?? "Error",
    TT_LOGGER_LEVEL: process.env.TT_LOGGER_LEVEL ?? "error",
    ...worker.env,
  };
  try {
    return await openWorkerDriver({ ...worker, env, locks: [cache.lock, ...(worker.locks ?? [])] });
  } finally {
    cache.lock.release();
  }
}

export async function openSimulatorDriver(chip: Chip, options: DriverOptions = {}): Promise<Driver> {
  const library = requireTtsim(chip);
  const sdk = requireSdk();
  const command = requireWorker(sdk);
  const { root, path } = await prepareSimulator(sdk, chip, library);
  return openMetalium({ ...sdk, root }, chip, {
    command,
    args: ["simulator", library],
    timeoutMs: options.timeoutMs ?? SIMULATOR_TIMEOUT_MS,
    env: {
      TT_METAL_SIMULATOR: path,
      TT_METAL_SLOW_DISPATCH_MODE: "1",
      TT_METAL_DISABLE_SFPLOADMACRO: "1",
      // SDK 0.59 names its socket after these two.
      USER: "tenstile",
      NNG_SOCKET_NAME: randomUUID(),
    },
  });
}
