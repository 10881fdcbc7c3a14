#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, Option } from "commander";
import { TenstileError } from "../support/errors.js";
import {
  DEVICE_HELP,
  dtypeOption,
  limitOptions,
  modelCommand,
  precisionOption,
  REVISION_HELP,
  repeated,
  sampling,
  takingTexts,
  threadsOption,
  wholeNumber,
} from "./options.js";

const { version, description } = createRequire(import.meta.url)("../../package.json");
const program = new Command("tenstile").description(description).version(version);

// Each command is imported when it runs, so that `doctor` works where little else does.

program
  .command("smoke")
  .description("run the whole path on a device and compare it with the reference")
  .option("--device <name>", DEVICE_HELP)
  .option("--full", "run every op and a tiny model, and write a report to send us")
  .option("--json", "print JSON")
  .action(async (options) => (await import("./smoke.js")).smoke(options));

program
  .command("doctor")
  .description("say what this machine has, and what to do about each thing missing")
  .option("--json", "print JSON")
  .action(async (options) => (await import("./doctor.js")).doctor(options));

program
  .command("sdk")
  .description("build the worker that drives cards, against the installed TT-Metalium")
  .option("--json", "print JSON")
  .action(async (options) => (await import("./sdk.js")).sdk(options));

program
  .command("inspect <model>")
  .description("say what an ONNX file would run where, and list all that it needs and tenstile lacks")
  .option("--device <name>", DEVICE_HELP)
  .option("--dim <name=length>", "of an axis that the model names; repeatable (default: 1)", repeated)
  .option("--json", "print JSON")
  .action(async (path, options) => (await import("./inspect.js")).inspect(path, options));

takingTexts(modelCommand(program, "embed", "sentence-transformers/all-MiniLM-L6-v2"))
  .description("print a vector for each text")
  .action(async (texts, options) => (await import("./embed.js")).embed(texts, options));

takingTexts(modelCommand(program, "rerank <query>", "cross-encoder/ms-marco-MiniLM-L6-v2"))
  .description("print texts by how well they answer a query, best first")
  .action(async (query, texts, options) => (await import("./rerank.js")).rerank(query, texts, options));

const GENERATOR = "HuggingFaceTB/SmolLM2-135M-Instruct";

sampling(modelCommand(program, "generate", GENERATOR))
  .description("continue a prompt, or answer it as a chat")
  .argument("[prompt]", "the text to continue (default: all of stdin)")
  .option("--chat", "send the prompt as a user's message, through the model's chat template")
  .action(async (prompt, options) => (await import("./generate.js")).generate(prompt, options));

sampling(modelCommand(program, "chat", GENERATOR))
  .description("talk with a model, a line at a time")
  .option("--system <text>", "the system message")
  .option("--encoding <name>", "of piped input, such as utf-16 or windows-1252 (default: utf-8)")
  .action(async (options) => (await import("./chat.js")).chat(options));

const serve = program
  .command("serve")
  .description("serve models over HTTP, with OpenAI's and text-embeddings-inference's routes")
  .requiredOption("--model <id>", "a Hub id or a folder; repeatable", repeated)
  .option("--device <name>", `one replica for each; repeatable: tt:all, ${DEVICE_HELP}`, repeated)
  .option("--split <n>", "make each replica of so many of the devices, in order (default: 1)", wholeNumber(1))
  .option("--served-name <name>", "what clients call a model; one for each --model, in order", repeated)
  .option("--revision <name>", `${REVISION_HELP}; one for each --model, in order`, repeated)
  .addOption(dtypeOption())
  .addOption(precisionOption())
  .addOption(threadsOption())
  .option(
    "--cache-bytes <n>",
    "of each generator's KV cache on a replica (default: 2 GiB a chip)",
    wholeNumber(1),
  )
  .option("--log-requests", "write a line of JSON to stderr for each request, with none of its text")
  .option("--host <address>", "where to listen", "127.0.0.1")
  .option("--port <n>", "0 takes a free one", wholeNumber(0, 65535), 8080)
  .addOption(new Option("--api-key <key>", "ask clients for this bearer token").env("TENSTILE_API_KEY"))
  .option("--no-truncate", "refuse a text that is longer than its model takes, rather than cut it")
  .option("--timeout-ms <n>", "give a card up for hung, and reload it, after this long", wholeNumber(1))
  .option("--json", "print JSON")
  .action(async (options) => (await import("./serve.js")).serve(options));
for (const option of limitOptions()) serve.addOption(option);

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
