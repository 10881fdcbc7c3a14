// How scripts put their figures in the manual.
import { readFileSync, writeFileSync } from "node:fs";

/** @type {(rows: (string | number)[][]) => string} A Markdown table, whose first row holds the headings. */
export function tableOf([headings, ...rows]) {
  return [headings, headings.map(() => "-"), ...rows].map((cells) => `|${cells.join("|")}|`).join("\n");
}

/**
 * Replaces what stands between `<!-- marker -->` and `<!-- end -->` in a page of docs/.
 * @type {(page: string, marker: string, figures: string) => void}
 */
export function writeFigures(page, marker, figures) {
  const path = new URL(`../docs/${page}`, import.meta.url);
  const text = readFileSync(path, "utf8");
  const opening = `<!-- ${marker} -->\n`;
  const start = text.indexOf(opening);
  const end = text.indexOf("<!-- end -->", start);
  if (start < 0 || end < 0) throw new Error(`docs/${page} has no place marked "${marker}"`);
  writeFileSync(path, `${text.slice(0, start)}${opening}${figures.trimEnd()}\n${text.slice(end)}`);
}
