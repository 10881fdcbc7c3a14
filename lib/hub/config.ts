import { isDeepStrictEqual } from "node:util";
import { LFS_POINTER } from "../files/reading.js";
import { A_BOOLEAN, A_FRACTION, A_POSITIVE, A_STRING, isPlainObject } from "../support/arguments.js";
import { expected, messageOf, TenstileError } from "../support/errors.js";

type Check = typeof A_STRING;

/** Beyond any real model's sizes, and small enough that a product of two is exact. */
const LARGEST_COUNT = 2 ** 24;
const SHOWN_CHARACTERS = 80;

const isIndex = (value: unknown): boolean =>
  Number.isInteger(value) && Number(value) >= 0 && Number(value) <= LARGEST_COUNT;

export function parseJson(where: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    const reason = text.startsWith(LFS_POINTER)
      ? "it is a Git LFS pointer. Run `git lfs pull`"
      : `it is not JSON: ${messageOf(cause).replace(/\s+/g, " ")}`;
    throw new TenstileError("INVALID_FILE", `${where}: ${reason}`, { cause });
  }
}

/** A JSON object from a model's files. Each read checks its value; null counts as absent, as it does in Python. */
export class Config {
  readonly values: Readonly<Record<string, unknown>>;

  constructor(
    readonly where: string,
    values: unknown,
  ) {
    if (!isPlainObject(values)) throw expected(where, "a JSON object", values, "INVALID_FILE");
    this.values = values;
  }

  has(key: string): boolean {
    return Object.hasOwn(this.values, key) && this.values[key] !== null;
  }

  count(key: string, fallback?: number): number {
    const wanted = `a whole number from 1 to ${LARGEST_COUNT}`;
    return this.#read(key, [wanted, (value) => isIndex(value) && value !== 0], fallback);
  }

  index(key: string, fallback?: number): number {
    return this.#read(key, [`a whole number from 0 to ${LARGEST_COUNT}`, isIndex], fallback);
  }

  /** One index or a list of them. */
  indices(key: string): number[] {
    const check: Check = ["a token id or a list of them", (value) => [value].flat().every(isIndex)];
    return [this.#read<number | number[]>(key, check, [])].flat();
  }

  positive(key: string, fallback?: number): number {
    return this.#read(key, A_POSITIVE, fallback);
  }

  positives(key: string, length: number): number[] {
    const holds = (value: unknown): boolean =>
      Array.isArray(value) && value.length === length && value.every(A_POSITIVE[1]);
    return this.#read<number[]>(key, [`a list of ${length} numbers above 0`, holds], undefined);
  }

  /** For a setting that null turns off, and that has a default only where the key is missing. */
  optional(key: string, read: "count" | "positive", fallback?: number): number | undefined {
    if (!Object.hasOwn(this.values, key)) return fallback;
    return this.has(key) ? this[read](key) : undefined;
  }

  /** The same, with these values where it has none. */
  withDefaults(defaults: Readonly<Record<string, unknown>>): Config {
    return new Config(this.where, { ...defaults, ...this.values });
  }

  fraction(key: string, fallback: number): number {
    return this.#read(key, A_FRACTION, fallback);
  }

  flag(key: string, fallback: boolean): boolean {
    return this.#read(key, A_BOOLEAN, fallback);
  }

  string(key: string, fallback?: string): string {
    return this.#read(key, A_STRING, fallback);
  }

  strings(key: string, fallback?: string[]): string[] {
    const areStrings = (value: unknown): boolean => Array.isArray(value) && value.every(A_STRING[1]);
    return this.#read(key, ["a list of strings", areStrings], fallback);
  }

  /** A nested object, which is empty if it is absent. */
  section(key: string): Config {
    return new Config(`${this.where}: ${key}`, this.has(key) ? this.values[key] : {});
  }

  choice<Name extends string>(key: string, names: readonly Name[], fallback?: Name): Name {
    const name = this.string(key, fallback) as Name;
    if (names.includes(name)) return name;
    throw this.unsupported(key, name, names);
  }

  /** The entry of a table that the value names. */
  entry<T>(key: string, table: Readonly<Record<string, T>>, fallback?: string): T {
    return table[this.choice(key, Object.keys(table), fallback)];
  }

  /** Refuses any of these options that is set to something else. */
  requireDefaults(defaults: Readonly<Record<string, unknown>>): void {
    for (const [key, value] of Object.entries(defaults)) {
      if (this.has(key) && !isDeepStrictEqual(this.values[key], value))
        throw this.unsupported(key, this.values[key]);
    }
  }

  /** How many equal parts, each a whole number, a size is cut into. */
  divisorOf(size: number, key: string, fallback?: number): number {
    const parts = this.count(key, fallback);
    if (size % parts === 0) return parts;
    throw expected(this.where, `${key} to divide ${size}`, parts, "INVALID_FILE");
  }

  unsupported(key: string, value: unknown, supported: readonly string[] = []): TenstileError {
    const shown = Object(value) === value ? "" : ` ${JSON.stringify(value).slice(0, SHOWN_CHARACTERS)}`;
    const others = supported.length > 0 ? `. These are: ${supported.join(", ")}` : "";
    return new TenstileError("UNSUPPORTED", `${this.where}: ${key}${shown} is not supported${others}`);
  }

  #read<T>(key: string, [wanted, holds]: Check, fallback: T | undefined): T {
    if (!this.has(key) && fallback !== undefined) return fallback;
    if (this.has(key) && holds(this.values[key])) return this.values[key] as T;
    throw expected(this.where, `${key} to be ${wanted}`, this.values[key], "INVALID_FILE");
  }
}
