// C's strftime in its default locale, for the local time.

/** A number, with the width that it is filled up to and what fills it. */
type Field = string | readonly [value: number, width: number, fill?: string];

const MS_PER_DAY = 86_400_000;

const nameOf = (date: Date, options: Intl.DateTimeFormatOptions): string =>
  date.toLocaleString("en-US", options);
const dayOfYear = (date: Date): number =>
  (Date.UTC(date.getFullYear(), date.getMonth(), date.getDate()) - Date.UTC(date.getFullYear(), 0, 0)) /
  MS_PER_DAY;

const FIELDS: Readonly<Record<string, (date: Date) => Field>> = {
  a: (date) => nameOf(date, { weekday: "short" }),
  A: (date) => nameOf(date, { weekday: "long" }),
  b: (date) => nameOf(date, { month: "short" }),
  B: (date) => nameOf(date, { month: "long" }),
  c: (date) => strftime(date, "%a %b %e %T %Y"),
  d: (date) => [date.getDate(), 2],
  D: (date) => strftime(date, "%m/%d/%y"),
  e: (date) => [date.getDate(), 2, " "],
  F: (date) => strftime(date, "%Y-%m-%d"),
  H: (date) => [date.getHours(), 2],
  I: (date) => [date.getHours() % 12 || 12, 2],
  j: (date) => [dayOfYear(date), 3],
  m: (date) => [date.getMonth() + 1, 2],
  M: (date) => [date.getMinutes(), 2],
  p: (date) => (date.getHours() < 12 ? "AM" : "PM"),
  R: (date) => strftime(date, "%H:%M"),
  S: (date) => [date.getSeconds(), 2],
  T: (date) => strftime(date, "%H:%M:%S"),
  u: (date) => [date.getDay() || 7, 1],
  w: (date) => [date.getDay(), 1],
  x: (date) => strftime(date, "%D"),
  X: (date) => strftime(date, "%T"),
  y: (date) => [date.getFullYear() % 100, 2],
  Y: (date) => [date.getFullYear(), 1],
  // transformers' clock has no time zone.
  z: () => "",
  Z: () => "",
  "%": () => "%",
};

export function strftime(date: Date, format: string): string {
  return format.replace(/%(-?)(.)/g, (directive, isBare: string, letter: string) => {
    const field = FIELDS[letter]?.(date);
    if (field === undefined) throw new Error(`strftime_now: ${directive} is not supported`);
    if (typeof field === "string") return field;
    const [value, width, fill = "0"] = field;
    return String(value).padStart(isBare ? 0 : width, fill);
  });
}
