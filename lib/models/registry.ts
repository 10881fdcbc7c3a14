// The folder families/ is the registry: a family's file is named after its `model_type`, and only the one that a model
// needs is imported.
import { readdir } from "node:fs/promises";
import type { Config } from "../hub/config.js";
import { messageOf, TenstileError } from "../support/errors.js";
import type { Family } from "./family.js";

export async function modelTypes(): Promise<string[]> {
  try {
    const names = await readdir(new URL("families", import.meta.url));
    return names.flatMap((name) => /^(.+)\.js$/.exec(name)?.[1] ?? []).sort();
  } catch (cause) {
    const message = `Cannot list tenstile's model families. Leave tenstile out of a bundle: ${messageOf(cause)}`;
    throw new TenstileError("NOT_INSTALLED", message, { cause });
  }
}

/** The name comes from a model's file, so it is looked up in the list before it becomes a path. */
export async function familyOf(config: Config): Promise<Family> {
  const modelType = config.choice("model_type", await modelTypes());
  return (await import(`./families/${modelType}.js`)).default;
}
