// The generation of TT-Metalium that the worker, the kernels and the emulator are written for.

/** The release that the tests run on, and the oldest that is accepted. */
export const SDK_VERSION = "0.81.1";

export function isOlder(version: string, than: string): boolean {
  return version.localeCompare(than, "en", { numeric: true }) < 0;
}
