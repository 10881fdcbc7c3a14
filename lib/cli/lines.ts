// From a stream of bytes to numbered lines, in bounded memory.
import iconv from "iconv-lite";
import { expected, TenstileError } from "../support/errors.js";

export interface Line {
  /** From 1, blank lines counted. */
  readonly number: number;
  readonly text: string;
}

const LONGEST_LINE = 1_000_000;

/** LF, CRLF or CR. A CR at the very end may yet be followed by an LF, and CRLF saved again on Windows has two. */
const LINE_END = /\r{0,2}\n|\r(?!\r?$)/;

export function checkEncoding(encoding: string | undefined): void {
  if (encoding !== undefined && !iconv.encodingExists(encoding))
    throw expected("--encoding", "an encoding such as utf-8, utf-16le or windows-1252", encoding);
}

export async function* decode(chunks: AsyncIterable<Buffer>, encoding = "utf-8"): AsyncGenerator<string> {
  const decoder = iconv.getDecoder(encoding as iconv.Encoding);
  for await (const chunk of chunks) yield decoder.write(chunk);
  yield decoder.end() ?? "";
}

/**
 * Refuses what a wrong encoding leaves in a text, since a model would take it without complaint. With an encoding
 * given, U+FFFD is trusted to be the text's own.
 */
function checkDecoded(where: string, text: string, encoding: string | undefined): void {
  const hasNul = text.includes("\0");
  if (!hasNul && (encoding !== undefined || !text.includes("\ufffd"))) return;
  const problem = `is not text in ${encoding ?? "UTF-8"}${hasNul ? ": it has a NUL" : ""}`;
  const advice = "Name its encoding, such as --encoding utf-16 or --encoding windows-1252";
  const otherwise = hasNul ? "" : ", or utf-8 to take it as it is";
  throw new TenstileError("INVALID_FILE", `${where} ${problem}. ${advice}${otherwise}`);
}

/** Gives the lines that each chunk completes, so that a slow source's lines are answered as they come. */
export async function* readLines(
  name: string,
  chunks: AsyncIterable<Buffer>,
  encoding?: string,
): AsyncGenerator<Line[]> {
  let count = 0;
  const checkLength = (number: number, text: string): void => {
    if (text.length <= LONGEST_LINE) return;
    throw new TenstileError(
      "INVALID_FILE",
      `${name}: line ${number} is over ${LONGEST_LINE} characters long`,
    );
  };
  const toLine = (text: string): Line => {
    checkDecoded(`${name}: line ${++count}`, text, encoding);
    checkLength(count, text);
    // Files that were joined have a mark at the start of each.
    return { number: count, text: text.replace(/^\ufeff/, "") };
  };

  let rest = "";
  for await (const text of decode(chunks, encoding)) {
    const texts = (rest + text).split(LINE_END);
    rest = texts.pop() as string;
    yield texts.map(toLine);
    checkLength(count + 1, rest);
  }
  if (rest !== "") yield [toLine(rest.replace(/\r+$/, ""))];
}
