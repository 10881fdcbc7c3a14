// Python's string methods, where JavaScript's differ. Python counts code points, and has its own set of spaces.

const SPACES =
  "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000";
const WORD = new RegExp(`[^${SPACES}]+`, "g");
const LINE_ENDS = "\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029";
const LINE = new RegExp(`(?=.)([^${LINE_ENDS}]*)(?:\r\n|[${LINE_ENDS}])?`, "gs");

/** The start and end of a slice. */
type Bounds = [start?: number | null, end?: number | null];

export function lstrip(text: string, characters?: string | null): string {
  const stripped = new Set(characters ?? SPACES);
  let start = 0;
  for (const character of text) {
    if (!stripped.has(character)) break;
    start += character.length;
  }
  return text.slice(start);
}

export function rstrip(text: string, characters?: string | null): string {
  const stripped = new Set(characters ?? SPACES);
  let end = text.length;
  while (end > 0) {
    const last = [...text.slice(Math.max(end - 2, 0), end)].at(-1) as string;
    if (!stripped.has(last)) break;
    end -= last.length;
  }
  return text.slice(0, end);
}

export function strip(text: string, characters?: string | null): string {
  return lstrip(rstrip(text, characters), characters);
}

export function split(text: string, separator?: string | null, most = -1): string[] {
  if (separator === "") throw new Error("split: the separator is empty");
  const parts = separator ? text.split(separator) : (text.match(WORD) ?? []);
  if (most < 0 || parts.length <= most) return parts;
  const rest = separator
    ? parts.slice(most).join(separator)
    : text.slice([...text.matchAll(WORD)][most].index);
  return [...parts.slice(0, most), rest];
}

export function rsplit(text: string, separator?: string | null, most = -1): string[] {
  return split(reverse(text), separator && reverse(separator), most)
    .map(reverse)
    .reverse();
}

export function splitlines(text: string, keepsEnds = false): string[] {
  return Array.from(text.matchAll(LINE), ([withEnd, bare]) => (keepsEnds ? withEnd : bare));
}

export function reverse(text: string): string {
  return [...text].reverse().join("");
}

/** The part of a text that a search looks at, and where it starts. Undefined if the start lies past the end. */
function windowOf(text: string, [start, end]: Bounds): { window: string; offset: number } | undefined {
  const points = [...text];
  const resolve = (index: number): number => (index < 0 ? Math.max(index + points.length, 0) : index);
  const [offset, stop] = [resolve(start ?? 0), Math.min(resolve(end ?? Infinity), points.length)];
  return offset <= stop ? { window: points.slice(offset, stop).join(""), offset } : undefined;
}

function search(method: "indexOf" | "lastIndexOf", text: string, part: string, bounds: Bounds): number {
  const within = windowOf(text, bounds);
  const index = within?.window[method](part) ?? -1;
  return within && index >= 0 ? within.offset + [...within.window.slice(0, index)].length : -1;
}

export function find(text: string, part: string, ...bounds: Bounds): number {
  return search("indexOf", text, part, bounds);
}

export function rfind(text: string, part: string, ...bounds: Bounds): number {
  return search("lastIndexOf", text, part, bounds);
}

export function count(text: string, part: string, ...bounds: Bounds): number {
  const window = windowOf(text, bounds)?.window;
  if (window === undefined) return 0;
  return part === "" ? [...window].length + 1 : window.split(part).length - 1;
}

export function capitalize(text: string): string {
  const [first = ""] = text;
  return first.toUpperCase() + text.slice(first.length).toLowerCase();
}

/** The method starts a word after anything that is not a letter. */
export function title(text: string): string {
  return text.replace(/\p{Cased}+/gu, capitalize);
}

/** Jinja's filter of the same name starts one only after a space, a hyphen or an opening bracket. */
export function titleWords(text: string): string {
  return text.replace(/[^-\s({[<]+/g, capitalize);
}
