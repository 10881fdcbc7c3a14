// Where TT-Metalium is.

import { existsSync, readFileSync } from "node:fs";
import { machine } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { TenstileError } from "../../../support/errors.js";
import { findStored } from "./store.js";
import { isOlder, SDK_VERSION } from "./version.js";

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
  `Install Tenstorrent's packages tt-metalium, tt-metalium-dev and tt-metalium-jit, ${SDK_VERSION} or later, with ` +
  "the sfpi of that release and openmpi-ulfm. Tenstorrent's tt-installer adds the repository of all but the last, " +
  "which is a release of its project tenstorrent/ompi. For an SDK in a folder of your own, set " +
  "TT_METAL_RUNTIME_ROOT. Then run: npx tenstile sdk";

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

  // The SDK no longer reads TT_METAL_HOME, so it may name the sources of some other release than the packages'.
  const sdk =
    firstSdk([join(root, "../.."), join(root, "build")], root) ??
    (TT_METAL_RUNTIME_ROOT ? undefined : firstSdk(prefixes)) ??
    firstSdk(prefixes, root);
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

/** The release of SFPI that an SDK was made for, if it says. */
export function sfpiVersionOf({ root }: Sdk): string | undefined {
  const file = join(root, "tt_metal/sfpi-version");
  return existsSync(file) ? /^sfpi_version='(.+)'/m.exec(readFileSync(file, "utf8"))?.[1] : undefined;
}

export function sfpiAdvice(sdk: Sdk): string {
  return `Install Tenstorrent's package sfpi ${sfpiVersionOf(sdk) ?? "of that release"}`;
}

/** The SDK's packages can be installed without it. */
export function requireSfpi(sdk: Sdk): void {
  if (findSfpiTool(sdk, "g++")) return;
  const problem = `TT-Metalium ${sdk.version} has no compiler for its kernels`;
  throw new TenstileError("NOT_INSTALLED", `${problem}. ${sfpiAdvice(sdk)}`);
}

/** Whether the root or the libraries and headers are the test SDK's. */
export function isTestSdk({ prefix, root }: Sdk): boolean {
  return [root, join(prefix, ROOT_IN_PREFIX)].some((folder) => existsSync(join(folder, TEST_ROOT_MARKER)));
}

/** Refuses a missing SDK, and one that is too old. */
export function requireSdk(sdk: Sdk | undefined = findSdk()): Sdk {
  if (!sdk) throw new TenstileError("NOT_INSTALLED", `TT-Metalium was not found. ${INSTALL_ADVICE}`);
  if (!isOlder(sdk.version, SDK_VERSION)) return sdk;
  const problem = `tenstile needs TT-Metalium ${SDK_VERSION} or later, and the one in ${sdk.prefix} is ${sdk.version}`;
  throw new TenstileError("UNSUPPORTED", `${problem}. ${INSTALL_ADVICE}`);
}

export function requireSdkForCard(): Sdk {
  const sdk = requireSdk();
  if (!isTestSdk(sdk)) return sdk;
  const problem = `The TT-Metalium in ${sdk.prefix} was changed for the simulator, and must not drive a card`;
  throw new TenstileError("UNSUPPORTED", `${problem}. ${INSTALL_ADVICE}`);
}

/** Work that needs no card may also use the test SDK. */
export function requireSdkWithoutCard(): Sdk {
  return requireSdk(findSdk() ?? findTestSdk());
}
