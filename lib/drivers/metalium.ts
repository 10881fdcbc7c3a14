// Drivers that run on the real TT-Metalium: for cards, and for Tenstorrent's simulator.

import { randomUUID } from "node:crypto";
import { messageOf, TenstileError } from "../errors.js";
import { isVersion059, requireSdk, type Sdk } from "../sdk/find.js";
import { blameFullDisk, claimKernelCache, distrust } from "../sdk/kernel-cache.js";
import { prepareSimulator, requireTtsim } from "../sdk/simulator.js";
import { digest } from "../sdk/store.js";
import { requireWorker } from "../sdk/worker-build.js";
import { openOnBoard, type StartWorker } from "./boards.js";
import { type Board, findCards, findEndpoints } from "./cards.js";
import { Connection, type WorkerCommand } from "./connection.js";
import type { Chip, Driver, DriverOptions } from "./driver.js";
import { attachDriver, type WorkerDriver } from "./worker.js";

const CARD_TIMEOUT_MS = 60_000;
/** The simulator is thousands of times slower than a card. */
const SIMULATOR_TIMEOUT_MS = 1_800_000;

/** The SDK pastes its folders, unquoted, into shell commands. */
const SAFE_IN_SHELL = /^[\p{L}\p{N}_/.+@=,:-]+$/u;

const cacheFolders = new WeakMap<Connection, string>();

function checkFolder(folder: string): string {
  if (SAFE_IN_SHELL.test(folder)) return folder;
  throw new TenstileError(
    "UNSUPPORTED",
    `TT-Metalium cannot work in ${JSON.stringify(folder)}. Keep it and TENSTILE_CACHE in folders with no spaces or symbols`,
  );
}

async function startWorker(sdk: Sdk, chip: Chip, worker: WorkerCommand): Promise<Connection> {
  const cache = await claimKernelCache(`${chip}-${digest(sdk.root, sdk.version)}`);
  try {
    const env = {
      TT_METAL_HOME: checkFolder(sdk.root),
      TT_METAL_RUNTIME_ROOT: sdk.root,
      TT_METAL_CACHE: checkFolder(cache.folder),
      TT_METAL_LOGS_PATH: cache.folder,
      // Its debugging server would listen on a port, and the same one in every worker.
      TT_METAL_INSPECTOR_RPC: process.env.TT_METAL_INSPECTOR_RPC ?? "0",
      TT_METAL_LOGGER_LEVEL: process.env.TT_METAL_LOGGER_LEVEL ?? "Error",
      TT_LOGGER_LEVEL: process.env.TT_LOGGER_LEVEL ?? "error",
      ...worker.env,
    };
    const connection = new Connection({ ...worker, env, locks: [cache.lock, ...(worker.locks ?? [])] });
    cacheFolders.set(connection, cache.folder);
    return connection;
  } finally {
    cache.lock.release();
  }
}

/** The SDK loads a cached kernel unchecked. A build that fails, but not in the compiler, may have met a damaged one. */
async function guardCache(opening: Promise<WorkerDriver>): Promise<Driver> {
  // Opening compiles the firmware.
  const driver = await opening.catch((error) => Promise.reject(blameFullDisk(error)));
  const build = driver.build.bind(driver);
  const folder = cacheFolders.get(driver.connection);
  driver.build = (program) =>
    build(program).catch((error) => {
      const suspect =
        error.code === "DEVICE_LOST" || (error.code === "COMPILE_FAILED" && !/error:/.test(messageOf(error)));
      if (suspect && folder) distrust(folder);
      throw blameFullDisk(error);
    });
  return driver;
}

export async function openSimulatorDriver(chip: Chip, options: DriverOptions = {}): Promise<Driver> {
  const library = requireTtsim(chip);
  const sdk = requireSdk();
  const command = requireWorker(sdk);
  const { root, path } = await prepareSimulator(sdk, chip, library);
  const env = {
    TT_METAL_SIMULATOR: path,
    TT_METAL_SLOW_DISPATCH_MODE: "1",
    TT_METAL_DISABLE_SFPLOADMACRO: "1",
    TT_VISIBLE_DEVICES: undefined,
    // SDK 0.59 names its socket after these two.
    USER: "tenstile",
    NNG_SOCKET_NAME: randomUUID(),
  };
  const connection = await startWorker({ ...sdk, root }, chip, {
    command,
    args: ["simulator", library],
    env,
  });
  return guardCache(attachDriver(connection, 0, { timeoutMs: options.timeoutMs ?? SIMULATOR_TIMEOUT_MS }));
}

function cardWorker(board: Board, system: string): StartWorker {
  const sdk = requireSdk();
  const command = requireWorker(sdk);
  if (isVersion059(sdk) && findEndpoints(system).length > board.endpoints.length) {
    throw new TenstileError(
      "UNSUPPORTED",
      "TT-Metalium 0.59 takes over every board that it finds, and there are several. " +
        "Use a current SDK, or a container that is given one board",
    );
  }
  const env = {
    TT_VISIBLE_DEVICES: board.endpoints.map(({ address }) => address).join(),
    TT_METAL_SIMULATOR: undefined,
    TT_METAL_SLOW_DISPATCH_MODE: undefined,
  };
  const args = ["card", String(board.chips)];
  return (locks) => startWorker(sdk, board.endpoints[0].chip, { command, args, env, locks });
}

/** `system` is the folder that holds `dev` and `sys`. */
export async function openCardDriver(
  index: number,
  options: DriverOptions = {},
  system = "/",
): Promise<Driver> {
  const cards = findCards(system);
  const card = cards[index];
  if (!card) {
    const found =
      cards.length === 0 ? "no Tenstorrent card" : `only ${cards.map((_, at) => `tt:${at}`).join(", ")}`;
    throw new TenstileError(
      "DEVICE_NOT_FOUND",
      `There is no tt:${index}: found ${found}. To learn why, run: npx tenstile doctor`,
    );
  }
  const timeoutMs = options.timeoutMs ?? CARD_TIMEOUT_MS;
  return guardCache(openOnBoard(card, cardWorker(card.board, system), { timeoutMs }));
}
