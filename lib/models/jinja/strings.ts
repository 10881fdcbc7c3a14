// Python's string methods, where JavaScript's differ. Python counts code points, and has its own set of spaces.

const SPACES =
  "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000";
const WORD = new RegExp(`[^${SPACES}]+`, "g");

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
