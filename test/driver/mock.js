// Builds and drives mock-worker.cpp.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { PACKAGE_ROOT } from "#lib/addon/addon.js";
import { openWorkerDriver } from "#lib/backends/tenstorrent/driver/worker.js";

const NO_WORDS = new Uint32Array();
export const NO_ARGUMENTS = { buffers: [], common: NO_WORDS, perCore: NO_WORDS };

export function mockPath() {
  const native = join(PACKAGE_ROOT, "native");
  const files = readdirSync(join(native, "worker")).map((name) => join(native, "worker", name));
  files.push(fileURLToPath(new URL("mock-worker.cpp", import.meta.url)));
  const hash = createHash("sha256").update(Buffer.concat(files.map((file) => readFileSync(file))));
  const path = join(PACKAGE_ROOT, "build", "Release", `mock-worker-${hash.digest("hex").slice(0, 8)}`);
  if (!existsSync(path)) {
    const sources = files.filter((file) => file.endsWith(".cpp"));
    const input = sources.map((file) => `#include ${JSON.stringify(file)}\n`).join("");
    const flags = ["-std=c++20", "-pthread", "-D_GLIBCXX_ASSERTIONS", "-I", native];
    // Test files that run side by side may each build it.
    const own = `${path}.${process.pid}`;
    execFileSync(process.env.CXX ?? "c++", [...flags, "-xc++", "-", "-o", own], { input });
    renameSync(own, path);
  }
  return path;
}

export function openMock(options) {
  return openWorkerDriver({ command: mockPath(), ...options });
}

export function buildAction(driver, action) {
  const layout = { cores: driver.info.grid, circularBuffers: [], semaphores: 0 };
  return driver.build({ ...layout, reader: action, writer: "" });
}

export async function perform(driver, action) {
  driver.launch(await buildAction(driver, action), { reader: NO_ARGUMENTS, writer: NO_ARGUMENTS });
  await driver.wait();
}

/** Sends bytes to the device, adds `amount` to each there, and reads them back. */
export async function addOnDevice(driver, program, bytes, amount) {
  const buffer = driver.allocate(bytes.length, 1);
  await driver.write(buffer, bytes);
  const reader = { buffers: [buffer], common: Uint32Array.of(amount), perCore: NO_WORDS };
  driver.launch(program, { reader, writer: NO_ARGUMENTS });
  const result = Buffer.alloc(bytes.length);
  await driver.read(buffer, result);
  driver.free(buffer);
  return result;
}
