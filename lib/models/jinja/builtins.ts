// The operators, filters, tests and methods in which @huggingface/jinja differs from Jinja2. It supplies the rest.

import { interpolate } from "./format.js";
import { strftime } from "./strftime.js";
import {
  capitalize,
  count,
  find,
  lstrip,
  reverse,
  rfind,
  rsplit,
  rstrip,
  split,
  splitlines,
  strip,
  title,
  titleWords,
} from "./strings.js";
import {
  areEqual,
  attributeOf,
  contains,
  isIterable,
  isList,
  isNumber,
  itemsOf,
  listOf,
  str,
  tupleOf,
  type Value,
  wrap,
} from "./values.js";

/** Gives nothing where the package is right. */
type Builtin = (x: Value, ...args: Value[]) => Value | undefined;

const table = <Entry>(entries: Record<string, Entry>): ReadonlyMap<string, Entry> =>
  new Map(Object.entries(entries));

const MOST_IN_RANGE = 100_000;

export const GLOBALS = {
  ...{ true: true, false: false, none: null, True: true, False: false, None: null },
  raise_exception(message: string): never {
    throw new Error(message);
  },
  strftime_now: (format: string): string => strftime(new Date(), format),
  range(first: number, last?: number, step = 1): number[] {
    const [start, stop] = last === undefined ? [0, first] : [first, last];
    const length = Math.max(Math.ceil((stop - start) / step), 0);
    if (!(length <= MOST_IN_RANGE)) throw new Error(`range: more than ${MOST_IN_RANGE} numbers`);
    return Array.from({ length }, (_, index) => start + index * step);
  },
};

function repeat(text: Value, count: Value): Value | undefined {
  if (text.type !== "StringValue" || count.type !== "IntegerValue") return undefined;
  return wrap(text.value.repeat(Math.max(count.value, 0)));
}

function remainder(a: Value, b: Value): Value | undefined {
  if (a.type !== "IntegerValue" || b.type !== "IntegerValue") return undefined;
  return wrap(((a.value % b.value) + b.value) % b.value);
}

export const OPERATORS = table<Builtin>({
  "==": (a, b) => wrap(areEqual(a, b)),
  "!=": (a, b) => wrap(!areEqual(a, b)),
  in: (a, b) => wrap(contains(b, a)),
  "not in": (a, b) => wrap(!contains(b, a)),
  "~": (a, b) => wrap(str(a) + str(b)),
  "*": (a, b) => repeat(a, b) ?? repeat(b, a),
  "%": (a, b) => (a.type === "StringValue" ? wrap(interpolate(a.value, b)) : remainder(a, b)),
});

export const TESTS = table<(x: Value, other: Value) => boolean>({
  iterable: isIterable,
  sequence: isIterable,
  number: isNumber,
  float: (x) => x.type === "FloatValue",
  lower: (x) => str(x) === str(x).toLowerCase() && str(x) !== str(x).toUpperCase(),
  upper: (x) => str(x) === str(x).toUpperCase() && str(x) !== str(x).toLowerCase(),
  ...{ equalto: areEqual, eq: areEqual, "==": areEqual },
  ...{ ne: (a, b) => !areEqual(a, b), "!=": (a, b) => !areEqual(a, b) },
  in: (a, b) => contains(b, a),
});

type Affixes = string | readonly Value[];
const namesIn = (affixes: Affixes): string[] => (typeof affixes === "string" ? [affixes] : affixes.map(str));
const slice = (text: string, range: number[]): string =>
  range.length > 0 ? [...text].slice(...range).join("") : text;

function found(index: number): number {
  if (index < 0) throw new Error("index: the substring is not found");
  return index;
}

/** The names of the parameters of the methods that take keywords. */
export const KEYWORDS = table<readonly string[]>({
  split: ["sep", "maxsplit"],
  rsplit: ["sep", "maxsplit"],
  splitlines: ["keepends"],
});

/** Each takes the string and its arguments as plain values. */
export const STRING_METHODS = table<(text: string, ...args: never[]) => unknown>({
  strip,
  lstrip,
  rstrip,
  split,
  rsplit,
  splitlines,
  find,
  rfind,
  index: (...args: Parameters<typeof find>) => found(find(...args)),
  rindex: (...args: Parameters<typeof find>) => found(rfind(...args)),
  count,
  removeprefix: (text, start: string) => (text.startsWith(start) ? text.slice(start.length) : text),
  removesuffix: (text, end: string) => (text.endsWith(end) ? text.slice(0, text.length - end.length) : text),
  capitalize,
  title,
  startswith: (text, starts: Affixes, ...range: number[]) =>
    namesIn(starts).some((start) => slice(text, range).startsWith(start)),
  endswith: (text, ends: Affixes, ...range: number[]) =>
    namesIn(ends).some((end) => slice(text, range).endsWith(end)),
  join: (text, items: readonly Value[]) => items.map(str).join(text),
});

const length: Builtin = (x) => wrap(x.type === "StringValue" ? [...x.value].length : itemsOf(x).length);
const orElse: Builtin = (x, fallback = wrap(""), ifFalse) =>
  x.type === "UndefinedValue" || (ifFalse?.value && !x.__bool__().value) ? fallback : x;

export const FILTERS = table<Builtin>({
  length,
  count: length,
  default: orElse,
  d: orElse,
  string: (x) => wrap(str(x)),
  format: (x, ...values) => wrap(interpolate(str(x), tupleOf(values))),
  trim: (x, characters) => wrap(strip(str(x), characters?.value as string | undefined)),
  lower: (x) => wrap(str(x).toLowerCase()),
  upper: (x) => wrap(str(x).toUpperCase()),
  capitalize: (x) => wrap(capitalize(str(x))),
  title: (x) => wrap(titleWords(str(x))),
  list: (x) => listOf(itemsOf(x)),
  first: (x) => itemsOf(x).at(0) ?? wrap(undefined),
  last: (x) => itemsOf(x).at(-1) ?? wrap(undefined),
  reverse: (x) => (isList(x) ? undefined : wrap(reverse(str(x)))),
  join: (x, separator = wrap(""), attribute) =>
    wrap(
      itemsOf(x)
        .map((item) => str(attribute ? attributeOf(item, attribute) : item))
        .join(str(separator)),
    ),
});
