// The texts of `embed` and `rerank`: from arguments, a file or stdin, in batches, with progress and a summary.
import { createReadStream, existsSync, fstatSync, openSync } from "node:fs";
import type { Tokens } from "../models/tokenizer.js";
import { messageOf, TenstileError } from "../support/errors.js";
import { withProgressBar } from "../support/progress.js";
import { checkEncoding, type Line, readLines } from "./lines.js";

export interface TextFlags {
  readonly file?: string;
  readonly encoding?: string;
}

interface Group {
  readonly lines: Line[];
  /** The bytes that had been read by its end. */
  readonly position: number;
}

export interface Source {
  /** What a text's number counts. */
  readonly unit: "line" | "argument";
  /** The size, of a file. */
  readonly bytes?: number;
  read(): AsyncIterable<Group>;
}

export interface Row extends Line {
  readonly tokens: Tokens;
  readonly truncated: boolean;
}

const STDIN = 0;
const LINES_AT_ONCE = 128;

/** Fails at once on a file that cannot be read, before any model is loaded. */
export function openSource(texts: readonly string[], { file, encoding }: TextFlags): Source {
  checkEncoding(encoding);
  if (texts.length === 0 || (texts.length === 1 && texts[0] === "-" && file === undefined))
    return openStream(file, encoding);
  if (file !== undefined) throw new TenstileError("INVALID_ARGUMENT", "Give texts or --file, not both");
  if (texts.length === 1 && existsSync(texts[0]))
    console.error(`tenstile: "${texts[0]}" is taken as a text. To read that file, put --file before it`);
  return {
    unit: "argument",
    async *read() {
      yield { lines: texts.map((text, index) => ({ number: index + 1, text })), position: 0 };
    },
  };
}

function openStream(file: string | undefined, encoding: string | undefined): Source {
  if (file === undefined && process.stdin.isTTY)
    throw new TenstileError("INVALID_ARGUMENT", "Give texts as arguments, with --file, or on stdin");
  const path = file === "-" ? undefined : file;
  const descriptor = path === undefined ? STDIN : openFile(path);
  const status = fstatSync(descriptor);
  if (status.isDirectory()) throw new TenstileError("IO_ERROR", `${path ?? "stdin"} is a folder, not a file`);
  return {
    unit: "line",
    bytes: status.isFile() ? status.size : undefined,
    async *read() {
      const stream = path === undefined ? process.stdin : createReadStream(path, { fd: descriptor });
      let position = 0;
      async function* counted(): AsyncGenerator<Buffer> {
        for await (const chunk of stream) {
          position += chunk.length;
          yield chunk;
        }
      }
      for await (const lines of readLines(path ?? "stdin", counted(), encoding)) yield { lines, position };
    },
  };
}

function openFile(path: string): number {
  try {
    return openSync(path, "r");
  } catch (cause) {
    throw new TenstileError("IO_ERROR", `Cannot read ${path}: ${messageOf(cause)}`, { cause });
  }
}

/** Counts the texts that something happened to, and remembers the first few. */
class Tally {
  static readonly #SHOWN = 5;
  readonly #first: number[] = [];
  #count = 0;

  add(number: number): void {
    if (++this.#count <= Tally.#SHOWN) this.#first.push(number);
  }

  report(unit: string, what: string): void {
    if (this.#count === 0) return;
    const more = this.#count > Tally.#SHOWN ? ` and ${this.#count - Tally.#SHOWN} more` : "";
    console.error(`tenstile: ${what}: ${unit}${this.#count > 1 ? "s" : ""} ${this.#first.join(", ")}${more}`);
  }
}

/**
 * A file's batches do not depend on where its chunks end, so neither do the last digits of its results. A pipe's
 * lines do not wait for more.
 */
async function* inBatches(source: Source): AsyncGenerator<Group> {
  let waiting: Line[] = [];
  let before = 0;
  for await (const { lines, position } of source.read()) {
    for (const [index, line] of lines.entries()) {
      const isDue = source.bytes === undefined && index === lines.length - 1;
      if (waiting.push(line) < LINES_AT_ONCE && !isDue) continue;
      yield { lines: waiting, position: before + ((position - before) * (index + 1)) / lines.length };
      waiting = [];
    }
    before = position;
  }
  yield { lines: waiting, position: before };
}

/** Hands the tokenized texts to `handle`, a batch at a time. Then it names the blank lines and the texts that were cut. */
export async function forEachBatch(
  source: Source,
  {
    tokenize,
    showsProgress,
  }: { tokenize: (texts: string[]) => AsyncIterable<Tokens>; showsProgress: boolean },
  handle: (rows: Row[]) => Promise<void>,
): Promise<void> {
  const [blank, cut] = [new Tally(), new Tally()];
  async function toRows(lines: readonly Line[]): Promise<Row[]> {
    const isBlank = ({ text }: Line): boolean => source.unit === "line" && text.trim() === "";
    for (const { number } of lines.filter(isBlank)) blank.add(number);
    const kept = lines.filter((line) => !isBlank(line));
    const rows: Row[] = [];
    for await (const tokens of tokenize(kept.map(({ text }) => text))) {
      const [line, truncated] = [kept[rows.length], tokens.fullLength > tokens.ids.length];
      if (truncated) cut.add(line.number);
      rows.push({ ...line, tokens, truncated });
    }
    return rows;
  }

  let texts = 0;
  await withProgressBar(async (bar) => {
    const show = (position: number): void => {
      if (showsProgress) bar.show(`${texts} texts`, position, source.bytes);
    };
    show(0);
    for await (const { lines, position } of inBatches(source)) {
      const rows = await toRows(lines);
      await handle(rows);
      texts += rows.length;
      show(position);
    }
  });
  blank.report(source.unit, "skipped as blank");
  cut.report(source.unit, "cut to the model's length");
  if (texts === 0) console.error("tenstile: the input holds no text");
}
