// The JSON numbers between two bounds, digit by digit.
import { either, literal, repeated } from "./rules.js";

/** Each is a number that is allowed, if it is finite. */
export interface Bounds {
  readonly least: number;
  readonly most: number;
  readonly excludesLeast: boolean;
  readonly excludesMost: boolean;
}

/** With no more, no two numbers are read as one double. A small model also needs an end to its digits. */
const DIGITS = 15;
const PLACES = 6;

const WHOLE = `"-"? ("0" | [1-9] ${repeated("[0-9]", 0, DIGITS - 1)})`;
export const ANY_NUMBER = `${WHOLE} ("." ${repeated("[0-9]", 1, DIGITS)})? ([eE] [+\\-]? [0-9] [0-9]?)?`;

/** Undefined if there is none. */
export function numbersWithin(bounds: Bounds, isInteger: boolean): string | undefined {
  const choices: string[] = [];
  const room = bounds.most - bounds.least;
  // A narrow range needs more places.
  const places = isInteger
    ? 0
    : Math.min(DIGITS - 1, Math.max(PLACES, room > 0 ? Math.ceil(-Math.log10(room)) + 2 : DIGITS));
  const mirrored = {
    least: -bounds.most,
    most: -bounds.least,
    excludesLeast: bounds.excludesMost,
    excludesMost: bounds.excludesLeast,
  };
  for (let whole = 1; whole <= DIGITS; whole++) {
    const fraction = Math.min(places, DIGITS - whole);
    const positive = ofLength(bounds, whole, fraction, 0);
    const negative = ofLength(mirrored, whole, fraction, 1);
    if (positive) choices.push(positive);
    if (negative) choices.push(`"-" ${negative}`);
  }
  return choices.length > 0 ? either(choices) : undefined;
}

/** Those with so many digits before the point. They are counted in units of the last place, from `fewest`. */
function ofLength(
  { least, most, excludesLeast, excludesMost }: Bounds,
  whole: number,
  fraction: number,
  fewest: number,
): string | undefined {
  const numberOf = (units: number): number => Number(`${units}e-${fraction}`);
  let first = Math.max(
    whole === 1 ? fewest : 10 ** (whole + fraction - 1),
    Math.floor(least * 10 ** fraction) - 1,
  );
  let last = Math.min(10 ** (whole + fraction) - 1, Math.ceil(most * 10 ** fraction) + 1);
  while (first <= last && (excludesLeast ? numberOf(first) <= least : numberOf(first) < least)) first++;
  while (first <= last && (excludesMost ? numberOf(last) >= most : numberOf(last) > most)) last--;
  if (first > last) return undefined;
  const [low, high] = [first, last].map((units) => String(units).padStart(whole + fraction, "0"));
  return digitsBetween(low, high, whole);
}

/** The point comes after `whole` of the digits, and is behind them if that is negative. Zeros after it may be left off. */
function digitsBetween(low: string, high: string, whole: number): string {
  if (low === "") return '""';
  const mayEnd = /^0+$/.test(low);
  if (mayEnd && /^9+$/.test(high)) {
    if (whole < 0) return repeated("[0-9]", 0, low.length);
    const fraction = low.length > whole ? ` ("." ${repeated("[0-9]", 1, low.length - whole)})?` : "";
    return repeated("[0-9]", whole, whole) + fraction;
  }
  const [first, last] = [Number(low[0]), Number(high[0])];
  const [zeros, nines] = ["0", "9"].map((digit) => digit.repeat(low.length - 1));
  const branch = (from: number, to: number, start: string, end: string): string[] =>
    from <= to ? [`[${from}-${to}] ${digitsBetween(start, end, whole - 1)}`] : [];
  const [isLowFree, isHighFree] = [low.slice(1) === zeros, high.slice(1) === nines];
  const branches =
    first === last
      ? branch(first, last, low.slice(1), high.slice(1))
      : [
          ...(isLowFree ? [] : branch(first, first, low.slice(1), nines)),
          ...branch(isLowFree ? first : first + 1, isHighFree ? last : last - 1, zeros, nines),
          ...(isHighFree ? [] : branch(last, last, zeros, high.slice(1))),
        ];
  const rest = `${whole === 0 ? `${literal(".")} ` : ""}${either(branches)}`;
  return mayEnd && whole <= 0 ? `(${rest})?` : rest;
}
