// Before packing: builds everything, and puts this platform's binaries where the package carries them.
import { cpSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./tools.js";

const BINARIES = ["tenstile.node", "tenstile-emulator"];

await import("./setup.js");
const { PREBUILT_FOLDER } = await import("../dist/addon/addon.js");
const folder = process.env.TENSTILE_BUILD_PORTABLE
  ? (await import("./build-portable.js")).buildPortable(BINARIES)
  : join(ROOT, "build", "Release");

rmSync(PREBUILT_FOLDER, { recursive: true, force: true });
for (const name of BINARIES) {
  const built = join(folder, name);
  if (existsSync(built)) cpSync(built, join(PREBUILT_FOLDER, name));
}
