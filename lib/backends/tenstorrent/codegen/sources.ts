// A driver takes whole sources, so our own headers from kernels/ are pasted into them.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { TenstileError } from "../../../support/errors.js";

const KERNELS = new URL("../../../../kernels/", import.meta.url);
const INCLUDE = /^#include "([^"]+)".*\n/gm;

const headers = new Map<string, string | undefined>();

/** The text of one of our headers, or undefined for one of the SDK's. */
function readHeader(path: string): string | undefined {
  if (!headers.has(path)) {
    const file = new URL(path, KERNELS);
    const text = existsSync(file) ? readFileSync(file, "utf8") : undefined;
    headers.set(path, text?.replace("#pragma once\n", ""));
  }
  return headers.get(path);
}

export function readKernelFile(path: string): string {
  const text = readHeader(path);
  if (text === undefined) throw new TenstileError("NOT_INSTALLED", `The package lacks kernels/${path}`);
  return text;
}

export function kernelFilesIn(folder: string): string[] {
  return readdirSync(new URL(folder, KERNELS)).map((name) => `${folder}/${name}`);
}

/** Replaces the first `#include` of each of our headers by its text, and drops the later ones. Paths are relative to kernels/. */
export function inlineHeaders(source: string): string {
  const pasted = new Set<string>();
  const expand = (text: string): string =>
    text.replace(INCLUDE, (line, path: string) => {
      const header = readHeader(path);
      if (header === undefined) return line;
      if (pasted.has(path)) return "";
      pasted.add(path);
      return `\n// ---- kernels/${path}\n${expand(header)}// ---- end of kernels/${path}\n`;
    });
  return expand(source);
}
