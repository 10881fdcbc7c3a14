// Runs the device tests through the real SDK on ttsim, with the two chips side by side. Arguments, if any, go to
// mocha in place of the usual files.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fail, ROOT } from "./tools.js";

/** Ends a run that hangs in a way that the tests' own deadlines miss. */
const DEADLINE_MS = 2 * 60 * 60 * 1000;

const DEVICE_TESTS = [
  ...["suite", "tenstorrent", "faults"].map((folder) => `test/${folder}/*.test.js`),
  ...["driver/metalium", "emulator/simulator", "models/pretrained", "onnx/ops"].map(
    (name) => `test/${name}.test.js`,
  ),
];

/** @param {string} chip */
async function passesOn(chip) {
  const [simulator, emulator] = [`simulator:${chip}`, `emulator:${chip}`];
  if (process.argv.length > 2) return runMocha(chip, [simulator], process.argv.slice(2));
  // With the emulator beside it, the accuracy tests also hold the two to within 1 ULP of each other.
  const isAccurate = await runMocha(chip, [simulator, emulator], ["test/accuracy/*.test.js"]);
  return (await runMocha(chip, [simulator], DEVICE_TESTS)) && isAccurate;
}

/** @param {string} chip @param {string[]} devices @param {string[]} chosen */
async function runMocha(chip, devices, chosen) {
  const options = ["--no-config", "--reporter=spec", "--timeout=900000", "--fail-zero"];
  const mocha = spawn(join(ROOT, "node_modules", ".bin", "mocha"), [...options, ...chosen], {
    cwd: ROOT,
    env: { ...process.env, TENSTILE_TEST_DEVICES: devices.join(",") },
    stdio: ["ignore", "pipe", "inherit"],
    timeout: DEADLINE_MS,
  });
  const closed = once(mocha, "close");
  for await (const line of createInterface(mocha.stdout)) console.log(`${chip.padEnd(9)} |${line}`);
  const [status] = await closed;
  return status === 0;
}

if (!process.env.TENSTILE_TTSIM)
  fail("Set TENSTILE_TTSIM to the folder of libttsim_wh.so and libttsim_bh.so.");
const passed = await Promise.all(["wormhole", "blackhole"].map(passesOn));
process.exitCode = passed.every(Boolean) ? 0 : 1;
