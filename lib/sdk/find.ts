// Where TT-Metalium is.

import { existsSync, readFileSync } from "node:fs";
import { machine } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { TenstileError } from "../errors.js";
import { findStored } from "./store.js";
import { isTooOld, SDK_VERSION } from "./version.js";

export interface Sdk {
  readonly version: string;
  /** What `find_package` searches: it holds the host headers and libraries. */
  readonly prefix: string;
  /** The runtime root, which holds the kernel headers and the firmware. */
  readonly root: string;
}

/** The name in the cache of what scripts/test-sdk.js sets up. Its last part counts changes to that script. */
export const TEST_SDK: string = `test-sdk-${SDK_VERSION}-1`;
/** A runtime root with this file was changed for the simulator. native/metalium/main.cpp looks for it too. */
export const TEST_ROOT_MARKER = "NOT_FOR_CARDS";

export const INSTALL_ADVICE: string =
  `Install Tenstorrent's packages tt-metalium, tt-metalium-dev and tt-metalium-jit, ${SDK_VERSION} or later, and ` +
  "the sfpi that they ask for. Tenstorrent's tt-installer adds their repository. For an SDK in a folder of your " +
  "own, set TT_METAL_RUNTIME_ROOT. Then run: npx tenstile sdk";

const ROOT_IN_PREFIX = "libexec/tt-metalium";
const LIBRARY_FOLDERS = ["lib", "lib64", `lib/${machine()}-linux-gnu`];

function sdkAt(prefix: string, root = join(prefix, ROOT_IN_PREFIX)): Sdk | undefined {
  const versionFile = LIBRARY_FOLDERS.map((folder) =>
    join(prefix, folder, "cmake/tt-metalium/tt-metalium-config-version.cmake"),
  ).find(existsSync);
  if (!versionFile || !existsSync(join(root, "tt_metal"))) return undefined;
  const version = /PACKAGE_VERSION "([\d.]+)/.exec(readFileSync(versionFile, "utf8"))?.[1] ?? "0";
  return { version, prefix: resolve(prefix), root: resolve(root) };
}

function firstSdk(prefixes: readonly string[], root?: string): Sdk | undefined {
  return prefixes.map((prefix) => (prefix ? sdkAt(prefix, root) : undefined)).find(Boolean);
}

/** The user's own SDK: the one that the environment names, else the system's. */
export function findSdk(): Sdk | undefined {
  const { TT_METAL_RUNTIME_ROOT, TT_METAL_HOME, CMAKE_PREFIX_PATH = "" } = process.env;
  const prefixes = [...CMAKE_PREFIX_PATH.split(delimiter), "/usr/local", "/usr"];
  const root = TT_METAL_RUNTIME_ROOT || TT_METAL_HOME;
  if (!root) return firstSdk(prefixes);

  const sdk = firstSdk([join(root, "../.."), join(root, "build"), ...prefixes], root);
  if (sdk) return sdk;
  const variable = TT_METAL_RUNTIME_ROOT ? "TT_METAL_RUNTIME_ROOT" : "TT_METAL_HOME";
  throw new TenstileError(
    "NOT_INSTALLED",
    `${variable} is ${root}, which is not the root of a TT-Metalium with a CMake package. ` +
      `Add that package's prefix to CMAKE_PREFIX_PATH, or unset ${variable} and run: npx tenstile sdk`,
  );
}

export function findTestSdk(): Sdk | undefined {
  const prefix = findStored(TEST_SDK);
  return prefix ? sdkAt(prefix) : undefined;
}

/** A program of SFPI, the kernels' compiler, from where the SDK takes it. */
export function findSfpiTool({ root }: Sdk, name: string): string | undefined {
  return [join(root, "runtime/sfpi"), "/opt/tenstorrent/sfpi"]
    .map((sfpi) => join(sfpi, `compiler/bin/riscv-tt-elf-${name}`))
    .find(existsSync);
}

/** Refuses a missing SDK, and one that is too old. */
export function requireSdk(sdk: Sdk | undefined = findSdk()): Sdk {
  if (!sdk) throw new TenstileError("NOT_INSTALLED", `TT-Metalium was not found. ${INSTALL_ADVICE}`);
  if (!isTooOld(sdk.version)) return sdk;
  const problem = `tenstile needs TT-Metalium ${SDK_VERSION} or later, and the one in ${sdk.prefix} is ${sdk.version}`;
  throw new TenstileError("UNSUPPORTED", `${problem}. ${INSTALL_ADVICE}`);
}

export function requireSdkForCard(): Sdk {
  const sdk = requireSdk();
  if (!existsSync(join(sdk.root, TEST_ROOT_MARKER))) return sdk;
  const problem = `The TT-Metalium in ${sdk.prefix} was changed for the simulator, and must not drive a card`;
  throw new TenstileError("UNSUPPORTED", `${problem}. ${INSTALL_ADVICE}`);
}

/** Work that needs no card may also use the test SDK. */
export function requireSdkWithoutCard(): Sdk {
  return requireSdk(findSdk() ?? findTestSdk());
}
