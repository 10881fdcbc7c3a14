// A grammar in XGrammar's EBNF, as it is written. A user's text enters only through `literal` and `characters`.
import { TenstileError } from "../../support/errors.js";

/** Code points, both ends included. */
export type Range = readonly [first: number, last: number];

/** A string's least and most characters. */
export type Lengths = readonly [least: number, most: number];

/** Begins the mark in a string whose length is bounded. No token that holds it is ever allowed. See lengths.ts. */
export const MARK = "\x01";
export const markOf = (index: number): string => `${MARK}${index};`;

/** In characters. Compiling takes about a second for each 100,000. */
const LARGEST_GRAMMAR = 400_000;

const escaped = (code: number): string =>
  /[\w ]/.test(String.fromCodePoint(code))
    ? String.fromCodePoint(code)
    : `\\U${code.toString(16).padStart(8, "0")}`;

export function literal(text: string): string {
  const plain = (character: string): string =>
    /["\\]/.test(character) ? `\\${character}` : escaped(character.codePointAt(0) as number);
  return `"${text.replace(/[^ !#-[\]-~]/gu, plain)}"`;
}

/** XGrammar reads a class as bytes, unless it has one member. So characters are spelled out in UTF-8. */
export function characters(ranges: readonly Range[]): string {
  const classOf = (members: readonly Range[]): string =>
    `[${[...members, members[0]].map(([first, last]) => `${escaped(first)}-${escaped(last)}`).join("")}]`;
  const spellings = ranges.flatMap(inUtf8);
  const single = spellings.filter(({ length }) => length === 1).flat();
  const longer = spellings
    .filter(({ length }) => length > 1)
    .map((bytes) => bytes.map((each) => classOf([each])).join(" "));
  return either([...(single.length > 0 ? [classOf(single)] : []), ...longer]);
}

/** Cuts a range into parts in which each byte has a range of its own. It may hold no surrogate. */
function inUtf8([first, last]: Range): Range[][] {
  const cutAfter = (code: number): Range[][] => [...inUtf8([first, code]), ...inUtf8([code + 1, last])];
  const longest = [0x7f, 0x7ff, 0xffff].find((code) => first <= code && code < last);
  if (longest) return cutAfter(longest);
  const [low, high] = [first, last].map((code) => Buffer.from(String.fromCodePoint(code)));
  for (let mask = 0x3f, byte = 1; byte < low.length; mask = (mask << 6) | 0x3f, byte++) {
    if ((first | mask) === (last | mask)) break;
    if (first & mask) return cutAfter(first | mask);
    if (~last & mask) return cutAfter((last & ~mask) - 1);
  }
  return [Array.from(low, (byte, index) => [byte, high[index]])];
}

export const either = (choices: readonly string[]): string => `(${choices.join(" | ")})`;

export function repeated(item: string, least: number, most: number): string {
  if (most === 0) return '""';
  if (most === Infinity && least <= 1) return `(${item})${least === 0 ? "*" : "+"}`;
  return `(${item}){${least},${most === Infinity ? "" : most}}`;
}

export class Rules {
  /** By the number in their marks. */
  readonly lengths: Lengths[] = [];
  readonly #lines: string[] = [];
  readonly #byKey = new Map<unknown, string>();
  readonly #spent = new Map<string, number>();

  /** The rule for this key, which `write` gives the first time. It may refer to itself. */
  once(key: unknown, write: (name: string) => string): string {
    const known = this.#byKey.get(key);
    if (known) return known;
    const name = `r${this.#byKey.size}`;
    this.#byKey.set(key, name);
    const body = write(name);
    this.spend("characters of grammar", body.length, LARGEST_GRAMMAR);
    this.#lines.push(`${name} ::= ${body}`);
    return name;
  }

  /** Gives an expression a name, so that it is written once. */
  named(body: string): string {
    return this.once(body, () => body);
  }

  /** Counts something that takes time to compile, over all of a request's schemas. */
  spend(what: string, amount: number, limit: number): void {
    const total = (this.#spent.get(what) ?? 0) + amount;
    this.#spent.set(what, total);
    if (total > limit)
      throw new TenstileError("INVALID_ARGUMENT", `The schema is too large: it has over ${limit} ${what}`);
  }

  toEbnf(root: string): string {
    return [`root ::= ${root}`, ...this.#lines].join("\n");
  }
}
