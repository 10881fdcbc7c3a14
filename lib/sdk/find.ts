// Where TT-Metalium is.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { machine } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { TenstileError } from "../errors.js";
import { findStored } from "./store.js";

export interface Sdk {
  readonly version: string;
  /** What `find_package` searches: it holds the host headers and libraries. */
  readonly prefix: string;
  /** The runtime root, which holds the kernel headers and the firmware. */
  readonly root: string;
}

/** The name in the cache of the SDK that `tenstile sdk` installs. */
export const OWN_SDK = "tt-metalium-0.59.0";

const ROOT_IN_PREFIX = "libexec/tt-metalium";
const LIBRARY_FOLDERS = ["lib", "lib64", `lib/${machine()}-linux-gnu`];

/** A build from sources with no Git tags, such as conda-forge's, tells CMake that its version is 0.0. */
function condaVersion(prefix: string): string | undefined {
  const records = join(prefix, "conda-meta");
  return existsSync(records)
    ? /^tt-metalium-([\d.]+)-/m.exec(readdirSync(records).join("\n"))?.[1]
    : undefined;
}

function sdkAt(prefix: string, root = join(prefix, ROOT_IN_PREFIX)): Sdk | undefined {
  const versionFile = LIBRARY_FOLDERS.map((folder) =>
    join(prefix, folder, "cmake/tt-metalium/tt-metalium-config-version.cmake"),
  ).find(existsSync);
  if (!versionFile || !existsSync(join(root, "tt_metal"))) return undefined;
  const stated = /PACKAGE_VERSION "([\d.]+)/.exec(readFileSync(versionFile, "utf8"))?.[1] ?? "";
  const version = /[1-9]/.test(stated) ? stated : (condaVersion(prefix) ?? "unknown");
  return { version, prefix: resolve(prefix), root: resolve(root) };
}

function firstSdk(prefixes: readonly (string | undefined)[], root?: string): Sdk | undefined {
  return prefixes.map((prefix) => (prefix ? sdkAt(prefix, root) : undefined)).find(Boolean);
}

/** The SDK that the environment names, else the one in the cache, else the system's. */
export function findSdk(): Sdk | undefined {
  const { TT_METAL_RUNTIME_ROOT, TT_METAL_HOME, CMAKE_PREFIX_PATH = "" } = process.env;
  const listed = CMAKE_PREFIX_PATH.split(delimiter);
  const system = ["/usr/local", "/usr"];
  const root = TT_METAL_RUNTIME_ROOT || TT_METAL_HOME;
  if (!root) return firstSdk([...listed, findStored(OWN_SDK), ...system]);

  const sdk = firstSdk([join(root, "../.."), join(root, "build"), ...listed, ...system], root);
  if (sdk) return sdk;
  const variable = TT_METAL_RUNTIME_ROOT ? "TT_METAL_RUNTIME_ROOT" : "TT_METAL_HOME";
  throw new TenstileError(
    "NOT_INSTALLED",
    `${variable} is ${root}, which is not the root of a TT-Metalium with a CMake package. ` +
      `Add that package's prefix to CMAKE_PREFIX_PATH, or unset ${variable} and run: npx tenstile sdk`,
  );
}

export function requireSdk(): Sdk {
  const sdk = findSdk();
  if (sdk) return sdk;
  throw new TenstileError(
    "NOT_INSTALLED",
    "TT-Metalium was not found. Point TT_METAL_RUNTIME_ROOT at your own if you have one, then run: npx tenstile sdk",
  );
}

/** Whether the SDK is 0.59, whose firmware, compiler flags and simulator protocol differ from today's. */
export function isVersion059({ version }: Sdk): boolean {
  return version.startsWith("0.59.");
}
