import { createInterface } from "node:readline";
import { loadGenerator, type Message } from "../models/index.js";
import { TenstileError } from "../support/errors.js";
import { type AnswerFlags, printAnswer } from "./answer.js";
import { checkEncoding, readLines } from "./lines.js";
import { withModel } from "./model.js";

const RESET = "/reset";

/** `tenstile chat`: each line is a turn, and the model sees all those before it. */
export async function chat(
  flags: AnswerFlags & { readonly system?: string; readonly encoding?: string },
): Promise<void> {
  checkEncoding(flags.encoding);
  const opening: Message[] = flags.system === undefined ? [] : [{ role: "system", content: flags.system }];
  await withModel(loadGenerator, flags, async (model) => {
    // A model with no template fails here, before anything has been typed.
    await model.tokenize([...opening, { role: "user", content: "" }]);
    let messages = opening;
    let answering: AbortController | undefined;

    async function answer(content: string): Promise<void> {
      const asked = [...messages, { role: "user", content }];
      answering = new AbortController();
      try {
        messages = [
          ...asked,
          { role: "assistant", content: await printAnswer(model, asked, flags, answering.signal) },
        ];
      } catch (error) {
        if (!process.stdin.isTTY || !(error instanceof TenstileError) || error.code !== "OUT_OF_RANGE")
          throw error;
        console.error(`${error.message}. Type ${RESET} to start again`);
      }
      answering = undefined;
    }

    for await (const line of process.stdin.isTTY ? typedLines(() => answering) : pipedLines(flags.encoding)) {
      if (line.trim() === RESET) messages = opening;
      else if (line.trim()) await answer(line);
    }
  });
}

async function* pipedLines(encoding?: string): AsyncIterable<string> {
  for await (const lines of readLines("stdin", process.stdin, encoding)) yield* lines.map(({ text }) => text);
}

/** Ctrl-C stops an answer, and otherwise the chat. */
async function* typedLines(answering: () => AbortController | undefined): AsyncIterable<string> {
  console.error(`Type ${RESET} to start again, and Ctrl-D to leave.`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  let isOpen = true;
  terminal.on("close", () => {
    isOpen = false;
  });
  terminal.on("SIGINT", () => (answering() ? answering()?.abort() : terminal.close()));
  terminal.prompt();
  for await (const line of terminal) {
    yield line;
    if (isOpen) terminal.prompt();
  }
}
