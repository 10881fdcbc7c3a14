// People who come from llama.cpp try its files first.
import { readdir } from "node:fs/promises";
import { messageOf, TenstileError } from "../support/errors.js";

const ADVICE =
  "tenstile does not read GGUF. It loads the original model: a Hub id or a folder with config.json, tokenizer.json and " +
  'safetensors. For small weights, load that with the dtype "q8" or "q4"';

const isGguf = (name: string): boolean => /\.gguf$/i.test(name);

/** Refuses a GGUF file at once, and explains the failure of a folder or a repository of them. */
export async function explainingGguf<Model>(id: string, open: () => Promise<Model>): Promise<Model> {
  const names = await readdir(id).catch(() => undefined);
  if (!names && isGguf(id)) throw new TenstileError("UNSUPPORTED", `${id}: ${ADVICE}`);
  try {
    return await open();
  } catch (cause) {
    const hasOnlyGguf = names
      ? names.some(isGguf) && !names.some((name) => name.endsWith(".safetensors"))
      : /\bgguf\b/i.test(id);
    throw hasOnlyGguf ? new TenstileError("UNSUPPORTED", `${messageOf(cause)}\n${ADVICE}`, { cause }) : cause;
  }
}
