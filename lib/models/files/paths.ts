import { stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, TenstileError } from "../../errors.js";

/** Gives the path of one of a model's files, or undefined if it has none of that name. */
export type Finder = (name: string) => Promise<string | undefined>;

/** Whether a name stays inside any folder that it is joined to. */
export function isInnerPath(name: string): boolean {
  return name.split("/").every((part) => !["", ".", ".."].includes(part) && !/[\\\0]/.test(part));
}

export function inFolder(folder: string): Finder {
  return async (name) => {
    const path = join(folder, name);
    try {
      await stat(path);
      return path;
    } catch (cause) {
      if ((cause as NodeJS.ErrnoException).code === "ENOENT") return undefined;
      throw new TenstileError("IO_ERROR", `Cannot read ${path}: ${messageOf(cause)}`, { cause });
    }
  };
}
