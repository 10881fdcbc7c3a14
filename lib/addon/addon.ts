import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type ErrorCode, messageOf, TenstileError } from "../support/errors.js";

export const PACKAGE_ROOT: string = fileURLToPath(new URL("../..", import.meta.url));

export const PREBUILT_FOLDER: string = join(PACKAGE_ROOT, "prebuilds", `${process.platform}-${process.arch}`);

/** Where the addon and the emulator's worker are: as built on this machine, or else as the package carries them. */
export function binaryPath(name: string): string {
  const built = join(PACKAGE_ROOT, "build", "Release", name);
  return existsSync(built) ? built : join(PREBUILT_FOLDER, name);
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

/** The addon's errors are plain ones with a `code`. */
export function asTenstileError(error: unknown): TenstileError {
  if (error instanceof TenstileError) return error;
  return new TenstileError((error as { code?: ErrorCode }).code ?? "INTERNAL", messageOf(error));
}

/** Makes a call into the addon, which then fails only with a TenstileError. */
export function callAddon<Part, Result>(call: (part: Part) => Result): Result {
  try {
    return call(addon<Part>());
  } catch (error) {
    throw asTenstileError(error);
  }
}

/** The same, for a call that starts a job off the event loop. */
export async function runJob<Part>(start: (part: Part) => Promise<void>): Promise<void> {
  try {
    await start(addon<Part>());
  } catch (error) {
    throw asTenstileError(error);
  }
}
