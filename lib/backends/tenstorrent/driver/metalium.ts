// Drivers that run on the real TT-Metalium: for cards, and for Tenstorrent's simulator.

import { join } from "node:path";
import { messageOf, TenstileError } from "../../../support/errors.js";
import { requireSdkForCard, requireSdkWithoutCard, requireSfpi, type Sdk } from "../sdk/find.js";
import { blameFullDisk, claimKernelCache, distrust } from "../sdk/kernel-cache.js";
import { prepareSimulator, requireTtsim, TWO_BLACKHOLES } from "../sdk/simulator.js";
import { digest } from "../sdk/store.js";
import { requireWorker } from "../sdk/worker-build.js";
import { openOnBoard, type StartWorker } from "./boards.js";
import { type Board, findCards, isPartOfBoard } from "./cards.js";
import { Connection, type WorkerCommand } from "./connection.js";
import type { Chip, Driver, DriverOptions } from "./driver.js";
import { attachDriver, type WorkerDriver } from "./worker.js";

const CARD_TIMEOUT_MS = 60_000;
/** The simulator is thousands of times slower than a card. */
const SIMULATOR_TIMEOUT_MS = 1_800_000;

/** The SDK pastes its folders, unquoted, into shell commands. */
const SAFE_IN_SHELL = /^[\p{L}\p{N}_/.+@=,:-]+$/u;

/** What the compiler says, and what the SDK says of code that does not fit. */
const KERNEL_AT_FAULT = /error:|overflow|too large/;

const cacheFolders = new WeakMap<Connection, string>();

function checkFolder(folder: string): string {
  if (SAFE_IN_SHELL.test(folder)) return folder;
  throw new TenstileError(
    "UNSUPPORTED",
    `TT-Metalium cannot work in ${JSON.stringify(folder)}. Keep it and TENSTILE_CACHE in folders with no spaces or symbols`,
  );
}

async function startWorker(
  sdk: Sdk,
  chip: Chip,
  worker: Omit<WorkerCommand, "command">,
): Promise<Connection> {
  const command = requireWorker(sdk);
  requireSfpi(sdk);
  const cache = await claimKernelCache(`${chip}-${digest(sdk.root, sdk.version)}`);
  try {
    const env = {
      TT_METAL_HOME: checkFolder(sdk.root),
      TT_METAL_RUNTIME_ROOT: sdk.root,
      TT_METAL_CACHE: checkFolder(cache.folder),
      TT_METAL_LOGS_PATH: cache.folder,
      TMPDIR: cache.temporary,
      // Its debugging server would listen on a port, and the same one in every worker.
      TT_METAL_INSPECTOR_RPC: process.env.TT_METAL_INSPECTOR_RPC ?? "0",
      TT_METAL_LOGGER_LEVEL: process.env.TT_METAL_LOGGER_LEVEL ?? "Error",
      TT_LOGGER_LEVEL: process.env.TT_LOGGER_LEVEL ?? "error",
      // Its MPI would listen on every interface, and its memory statistics would stay in /dev/shm.
      OMPI_MCA_btl: "self",
      TT_METAL_SHM_TRACKING_DISABLED: "1",
      // What stands in for a card is never the environment's choice.
      TT_METAL_SIMULATOR: undefined,
      TT_METAL_MOCK_CLUSTER_DESC_PATH: undefined,
      TT_METAL_EMULE_MODE: undefined,
      TT_METAL_SLOW_DISPATCH_MODE: undefined,
      // Our kernels read what the packer wrote without invalidating Blackhole's L1 cache, which is off by default.
      TT_METAL_ENABLE_L1_DATA_CACHE_RISCVS: undefined,
      // A worker has one board, whatever mesh the machine's other programs use.
      TT_VISIBLE_DEVICES: undefined,
      TT_MESH_GRAPH_DESC_PATH: undefined,
      TT_MESH_ID: undefined,
      TT_MESH_HOST_RANK: undefined,
      ...worker.env,
    };
    const connection = new Connection({
      ...worker,
      command,
      env,
      locks: [cache.lock, ...(worker.locks ?? [])],
    });
    cacheFolders.set(connection, cache.folder);
    return connection;
  } finally {
    await cache.lock.release();
  }
}

/** Where the SDK puts what it compiles for a driver. */
export function kernelCacheOf({ connection }: WorkerDriver): string | undefined {
  return cacheFolders.get(connection);
}

/** The SDK loads a cached kernel unchecked. A build that fails, but not in the compiler, may have met a damaged one. */
async function guardCache(opening: Promise<WorkerDriver>): Promise<Driver> {
  // Opening compiles the firmware.
  const driver = await opening.catch((error) => Promise.reject(blameFullDisk(error)));
  const build = driver.build.bind(driver);
  const folder = kernelCacheOf(driver);
  driver.build = (program) =>
    build(program).catch((error) => {
      const suspect =
        error.code === "DEVICE_LOST" ||
        (error.code === "COMPILE_FAILED" && !KERNEL_AT_FAULT.test(messageOf(error)));
      if (suspect && folder) distrust(folder);
      throw blameFullDisk(error);
    });
  return driver;
}

/** A driver for each chip of one worker. */
async function openWithoutCard(
  sdk: Sdk,
  chip: Chip,
  env: WorkerCommand["env"],
  { timeoutMs = SIMULATOR_TIMEOUT_MS }: DriverOptions,
  chips = 1,
): Promise<Driver[]> {
  const connection = await startWorker(sdk, chip, { args: [String(chips)], env });
  const drivers: Driver[] = [];
  while (drivers.length < chips)
    drivers.push(await guardCache(attachDriver(connection, drivers.length, { timeoutMs })));
  return drivers;
}

async function simulate(
  chip: Chip,
  library: string,
  options: DriverOptions,
  chips?: number,
): Promise<Driver[]> {
  const sdk = requireSdkWithoutCard();
  // Before anything is stored for it.
  requireWorker(sdk);
  const env = {
    TT_METAL_SIMULATOR: await prepareSimulator(sdk, chip, library),
    // ttsim lacks this instruction, which some of the SDK's tile functions would use.
    TT_METAL_DISABLE_SFPLOADMACRO: "1",
  };
  return openWithoutCard(sdk, chip, env, options, chips);
}

export async function openSimulatorDriver(chip: Chip, options: DriverOptions = {}): Promise<Driver> {
  return (await simulate(chip, requireTtsim(chip), options))[0];
}

/** The two chips of a simulated p300, which share a worker as those of a real one do. */
export async function openSimulatedBoard(): Promise<Driver[]> {
  return simulate("blackhole", requireTtsim("blackhole", TWO_BLACKHOLES), {}, 2);
}

/** The SDK's mock of the board that a cluster descriptor describes. It compiles programs as for that board, and runs none. */
export async function openMockDriver(chip: Chip, clusterDescriptor: string): Promise<Driver> {
  const env = { TT_METAL_MOCK_CLUSTER_DESC_PATH: clusterDescriptor };
  return (await openWithoutCard(requireSdkWithoutCard(), chip, env, {}))[0];
}

/** The SDK knows no mesh that is one chip of a larger board, and must be told to take it for a board of one. */
function meshOf(sdk: Sdk, board: Board): string | undefined {
  if (!isPartOfBoard(board)) return undefined;
  const model = board.endpoints[0].chip === "wormhole" ? "n150" : "p150";
  return join(sdk.root, `tt_metal/fabric/mesh_graph_descriptors/${model}_mesh_graph_descriptor.textproto`);
}

/** `standIn` is for tests: the variables that put the SDK's mock in the board's place. */
export function boardWorker(sdk: Sdk, board: Board, standIn?: WorkerCommand["env"]): StartWorker {
  const { endpoints, chips } = board;
  const args = [String(chips), ...endpoints.map(({ path }) => path)];
  const env = {
    TT_VISIBLE_DEVICES: endpoints.map(({ address }) => address).join(),
    TT_MESH_GRAPH_DESC_PATH: meshOf(sdk, board),
    ...standIn,
  };
  return (locks) => startWorker(sdk, endpoints[0].chip, { args, env, locks });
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
  return guardCache(openOnBoard(card, boardWorker(requireSdkForCard(), card.board), { timeoutMs }));
}
