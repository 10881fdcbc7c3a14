import { loadGenerator } from "../models/index.js";
import { LONGEST_TEXT } from "../models/tokenizer.js";
import { TenstileError } from "../support/errors.js";
import { type AnswerFlags, printAnswer } from "./answer.js";
import { decode } from "./lines.js";
import { withModel } from "./model.js";

/** `tenstile generate` */
export async function generate(
  argument: string | undefined,
  flags: AnswerFlags & { readonly chat?: boolean },
): Promise<void> {
  const content = argument ?? (await readPrompt());
  await withModel(loadGenerator, flags, async (model) => {
    await printAnswer(model, flags.chat ? [{ role: "user", content }] : content, flags);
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
