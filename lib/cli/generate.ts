import { type GenerateOptions, loadGenerator } from "../models/index.js";
import { LONGEST_TEXT } from "../models/tokenizer.js";
import { TenstileError } from "../support/errors.js";
import { decode } from "./lines.js";
import { type ModelFlags, print, withModel } from "./model.js";

interface GenerateFlags extends ModelFlags, Omit<GenerateOptions, "signal"> {
  readonly chat?: boolean;
}

/** `tenstile generate`: the new text as it comes, or one JSON object at the end. */
export async function generate(argument: string | undefined, flags: GenerateFlags): Promise<void> {
  const { chat, json, maxTokens, temperature, topP, seed, stop } = flags;
  const content = argument ?? (await readPrompt());
  await withModel(loadGenerator, flags, async (model) => {
    const prompt = chat ? [{ role: "user", content }] : content;
    const generation = model.generate(prompt, { maxTokens, temperature, topP, seed, stop });
    let text = "";
    for await (const piece of generation) {
      text += piece;
      if (!json) await print(piece);
    }
    const { finishReason, promptTokens, completionTokens } = generation;
    await print(`${json ? JSON.stringify({ text, finishReason, promptTokens, completionTokens }) : ""}\n`);
  });
}

/** The last line end is the shell's, and would change what the model writes. */
async function readPrompt(): Promise<string> {
  if (process.stdin.isTTY)
    throw new TenstileError("INVALID_ARGUMENT", "Give a prompt as an argument, or on stdin");
  let prompt = "";
  for await (const text of decode(process.stdin)) {
    prompt += text;
    if (/[\0\ufffd]/.test(text))
      throw new TenstileError(
        "INVALID_FILE",
        "stdin is not text in UTF-8. Convert it first, as with iconv -f utf-16 -t utf-8",
      );
    if (prompt.length > LONGEST_TEXT)
      throw new TenstileError("INVALID_FILE", `stdin is over ${LONGEST_TEXT} characters long`);
  }
  return prompt.replace(/\r{0,2}\n|\r/g, "\n").replace(/\n$/, "");
}
