// Builds the addon and the emulator into build/Release.
import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const cmakeJs = createRequire(import.meta.url).resolve("cmake-js/bin/cmake-js");
const { status } = spawnSync(process.execPath, [cmakeJs, "build", "--log-level=warn"], {
  cwd: root,
  stdio: "inherit",
});
process.exit(status ?? 1);
