#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import { TenstileError } from "../errors.js";

const { version, description } = createRequire(import.meta.url)("../../package.json");
const program = new Command("tenstile").description(description).version(version);

// Each command is imported when it runs, so that `doctor` works where little else does.

program
  .command("smoke")
  .description("run the whole path on a device and compare it with the reference")
  .option(
    "--device <name>",
    "auto, cpu, tt:N, emulator:CHIP or simulator:CHIP (default: TENSTILE_DEVICE, else auto)",
  )
  .option("--json", "print JSON")
  .action(async (options) => (await import("./smoke.js")).smoke(options));

program
  .command("doctor")
  .description("say what this machine has, and what to do about each thing missing")
  .option("--json", "print JSON")
  .action(async (options) => (await import("./doctor.js")).doctor(options));

program
  .command("sdk")
  .description("install TT-Metalium unless there is one, and build the worker against it")
  .option("--json", "print JSON")
  .action(async (options) => (await import("./sdk.js")).sdk(options));

// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof TenstileError)) throw error;
  const { code, message } = error;
  if (process.argv.includes("--json")) console.log(JSON.stringify({ ok: false, error: { code, message } }));
  console.error(`tenstile: ${message}`);
  process.exitCode = 1;
}
