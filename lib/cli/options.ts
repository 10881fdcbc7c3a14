// Flags that several commands share, and the parsers of flags' values.
import { type Command, InvalidArgumentError, Option } from "commander";
import { MODEL_PRECISIONS, WEIGHT_DTYPES } from "../nn/weight-dtypes.js";
import { DEFAULT_LIMITS, type Limits } from "../server/limits.js";

export const DEVICE_HELP =
  "auto, cpu, tt:N, emulator:CHIP or simulator:CHIP (default: TENSTILE_DEVICE, else auto)";

export const REVISION_HELP = "a branch, tag or commit on the Hub (default: main)";

type Parser = (text: string) => number;

function numberParser(
  wanted: string,
  holds: (value: number) => boolean,
  least: number,
  most: number,
): Parser {
  return (text) => {
    const value = text.trim() === "" ? Number.NaN : Number(text);
    if (holds(value) && value >= least && value <= most) return value;
    throw new InvalidArgumentError(
      `Expected ${wanted} from ${least} ${most === Infinity ? "up" : `to ${most}`}.`,
    );
  };
}

function number(least: number, most = Infinity): Parser {
  return numberParser("a number", Number.isFinite, least, most);
}

export function wholeNumber(least: number, most = Infinity): Parser {
  return numberParser("a whole number", Number.isSafeInteger, least, most);
}

export function repeated(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

export function dtypeOption(): Option {
  const help = "of the weights (default: bf16 on a card, the file's on the CPU)";
  return new Option("--dtype <name>", help).choices(WEIGHT_DTYPES);
}

export function precisionOption(): Option {
  const help = "of the products; lower may be quicker (default: as suits the dtype)";
  return new Option("--precision <name>", help).choices(MODEL_PRECISIONS);
}

export function threadsOption(): Option {
  return new Option("--threads <n>", "of the CPU path (default: one for each processor)").argParser(
    wholeNumber(1),
  );
}

/** A command that runs one model. */
export function modelCommand(program: Command, name: string, defaultModel: string): Command {
  return program
    .command(name)
    .option("--model <id>", "a Hub id or a folder", defaultModel)
    .option("--device <name>", `repeatable with --split: tt:all, ${DEVICE_HELP}`, repeated)
    .option("--split <n>", "split the model over so many chips, which are the devices given", wholeNumber(1))
    .option("--revision <name>", REVISION_HELP)
    .addOption(dtypeOption())
    .addOption(precisionOption())
    .addOption(threadsOption())
    .option("--json", "print JSON");
}

export function sampling(command: Command): Command {
  return command
    .option("--max-tokens <n>", "the most tokens to generate (default: the model's, or 256)", wholeNumber(1))
    .option(
      "--temperature <x>",
      "0 takes the likeliest token each time (default: the model's, or 0)",
      number(0),
    )
    .option("--top-k <n>", "sample among this many of the likeliest tokens, or with 0 all", wholeNumber(0))
    .option("--top-p <x>", "sample among the likeliest tokens that add up to this", number(0, 1))
    .option(
      "--min-p <x>",
      "sample among the tokens at least this share as likely as the likeliest",
      number(0, 1),
    )
    .option("--repetition-penalty <x>", "above 1, make tokens that have come less likely", number(0))
    .option("--seed <n>", "make sampling repeatable", wholeNumber(0))
    .option("--stop <text>", "end before this text; repeatable", repeated);
}

export function takingTexts(command: Command): Command {
  return command
    .argument("[texts...]", "the texts (default: the lines of --file, else of stdin)")
    .option("--file <path>", "a file with a text on each line, or - for stdin")
    .option("--encoding <name>", "of the file, such as utf-16 or windows-1252 (default: utf-8)");
}

const LIMIT_HELP: Readonly<Record<keyof Limits, string>> = {
  maxBodyBytes: "of a request's body; past it, 413",
  maxInputs: "texts or prompts in a request; past it, 422",
  maxRequestTokens: "in all the inputs of a request; past it, 422",
  maxNewTokens: "of one answer, whatever a request asks for",
  maxQueue: "requests waiting, running or unread; past it, 429",
  maxBatchTokens: "in one batch of texts",
  maxGenerations: "at once on each replica",
};

export function limitOptions(): Option[] {
  return Object.entries(LIMIT_HELP).map(([name, help]) =>
    new Option(`--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)} <n>`, help)
      .argParser(wholeNumber(1))
      .default(DEFAULT_LIMITS[name as keyof Limits])
      .helpGroup("Limits:"),
  );
}
