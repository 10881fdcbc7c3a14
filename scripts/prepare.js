// Before packing: builds everything, and puts this platform's binaries where the package carries them.
import { cpSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./tools.js";

await import("./setup.js");
const { PREBUILT_FOLDER } = await import("../dist/addon/addon.js");

rmSync(PREBUILT_FOLDER, { recursive: true, force: true });
for (const name of ["tenstile.node", "tenstile-emulator"]) {
  const built = join(ROOT, "build", "Release", name);
  if (existsSync(built)) cpSync(built, join(PREBUILT_FOLDER, name));
}
