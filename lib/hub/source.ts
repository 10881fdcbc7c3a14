import { stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { messageOf, TenstileError } from "../support/errors.js";

/** Where a model's files come from. */
export interface Source {
  readonly folder: string;
  /** Gives the path of a file in the folder, or undefined if the model has none of that name. */
  find(name: string): Promise<string | undefined>;
  /** Says that every file that the model needs has been found. */
  markWhole?(): Promise<void>;
}

/** Whether a name stays inside any folder that it is joined to. */
export function isInnerPath(name: string): boolean {
  return name.split("/").every((part) => !["", ".", ".."].includes(part) && !/[\\\0]/.test(part));
}

export function inFolder(folder: string): Source {
  async function find(name: string): Promise<string | undefined> {
    const path = join(folder, name);
    try {
      await stat(path);
      return path;
    } catch (cause) {
      if ((cause as NodeJS.ErrnoException).code === "ENOENT") return undefined;
      throw new TenstileError("IO_ERROR", `Cannot read ${path}: ${messageOf(cause)}`, { cause });
    }
  }
  return { folder: resolve(folder), find };
}
