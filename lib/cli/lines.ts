// From a stream of bytes to numbered lines, in bounded memory.
import iconv from "iconv-lite";
import { expected, TenstileError } from "../errors.js";

export interface Line {
  /** From 1, blank lines counted. */
  readonly number: number;
  readonly text: string;
}

const LONGEST_LINE = 1_000_000;

/** In hexadecimal. UTF-32's begins with UTF-16's, so it goes first. */
const BYTE_ORDER_MARKS = Object.entries({
  "utf-32le": "fffe0000",
  "utf-32be": "0000feff",
  "utf-16le": "fffe",
  "utf-16be": "feff",
  "utf-8": "efbbbf",
});
const LONGEST_MARK = 4;

/** LF, CRLF or CR. A CR at the very end may yet be followed by an LF, and CRLF saved again on Windows has two. */
const LINE_END = /\r{0,2}\n|\r(?!\r?$)/;

export function checkEncoding(encoding: string | undefined): void {
  if (encoding !== undefined && !iconv.encodingExists(encoding))
    throw expected("--encoding", "an encoding such as utf-8, utf-16le or windows-1252", encoding);
}

export async function* decode(chunks: AsyncIterable<Buffer>, encoding = "utf-8"): AsyncGenerator<string> {
  const decoderFor = (start: Buffer): ReturnType<typeof iconv.getDecoder> => {
    const hex = start.toString("hex", 0, LONGEST_MARK);
    return iconv.getDecoder(
      (BYTE_ORDER_MARKS.find(([, mark]) => hex.startsWith(mark))?.[0] ?? encoding) as "utf-8",
    );
  };
  let decoder: ReturnType<typeof decoderFor> | undefined;
  let held = Buffer.alloc(0);
  for await (const chunk of chunks) {
    held = Buffer.concat([held, chunk]);
    if (!decoder && held.length < LONGEST_MARK) continue;
    decoder ??= decoderFor(held);
    yield decoder.write(held);
    held = Buffer.alloc(0);
  }
  decoder ??= decoderFor(held);
  yield decoder.write(held) + (decoder.end() ?? "");
}

/**
 * Refuses what a wrong encoding leaves in a text, since a model would take it without complaint. With an encoding
 * given, U+FFFD is trusted to be the text's own.
 */
function checkDecoded(where: string, text: string, encoding: string | undefined): void {
  const refusal = (problem: string): TenstileError =>
    new TenstileError("INVALID_FILE", `${where} ${problem}`);
  if (text.includes("\0"))
    throw refusal(
      "has a NUL: this is not text, or it is UTF-16 with no byte-order mark (--encoding utf-16le)",
    );
  if (encoding === undefined && text.includes("\ufffd"))
    throw refusal(
      "is not UTF-8. Name its encoding, such as --encoding windows-1252, or utf-8 to take it as it is",
    );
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
