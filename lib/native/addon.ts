import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf, TenstileError } from "../errors.js";

export const PACKAGE_ROOT: string = fileURLToPath(new URL("../..", import.meta.url));

/** Where the addon and the emulator's worker are. */
export function binaryPath(name: string): string {
  return join(PACKAGE_ROOT, "build", "Release", name);
}

let loaded: unknown;

/** The addon, seen as the part of it that the caller declares. It loads at first use. */
export function addon<Part>(): Part {
  try {
    loaded ??= createRequire(import.meta.url)(binaryPath("tenstile.node"));
  } catch (cause) {
    const reason = messageOf(cause).split("\n")[0];
    const repair = `node ${join(PACKAGE_ROOT, "scripts", "build-native.js")}`;
    throw new TenstileError("NOT_INSTALLED", `The addon did not load (${reason}). Build it with: ${repair}`, {
      cause,
    });
  }
  return loaded as Part;
}
