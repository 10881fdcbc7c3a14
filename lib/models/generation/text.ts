// From a stream of tokens to a stream of text.
import type { Tokenizer } from "../tokenizer.js";

/** What a decoder gives for bytes that are not yet a whole character. */
const UNFINISHED = "\ufffd";
/** Enough of the prompt to hold its last character whole. */
const CONTEXT_TOKENS = 4;

/** Decodes each token beside those before it, since a character or a leading space may depend on them. */
export class Detokenizer {
  #context: readonly number[];
  #waiting: number[] = [];

  constructor(
    private readonly tokenizer: Tokenizer,
    prompt: readonly number[],
  ) {
    this.#context = prompt.slice(-CONTEXT_TOKENS);
  }

  /** The text that this token completes. */
  push(id: number): string {
    this.#waiting.push(id);
    const text = this.#waitingText();
    if (text === "" || text.endsWith(UNFINISHED)) return "";
    [this.#context, this.#waiting] = [this.#waiting, []];
    return text;
  }

  /** What is still waiting, less a character that was never finished. */
  flush(): string {
    const text = this.#waitingText();
    return text.endsWith(UNFINISHED) ? text.slice(0, -1) : text;
  }

  #waitingText(): string {
    const known = this.tokenizer.decode(this.#context);
    return this.tokenizer.decode([...this.#context, ...this.#waiting]).slice(known.length);
  }
}

/** Ends a text before its first stop string, holding back whatever might be the start of one. */
export class StopFilter {
  hasStopped = false;
  #held = "";

  constructor(private readonly stops: readonly string[]) {}

  /** The text that is now safe to show. */
  push(piece: string): string {
    const text = this.#held + piece;
    const found = this.stops.map((stop) => text.indexOf(stop)).filter((index) => index >= 0);
    this.hasStopped = found.length > 0;
    const end = this.hasStopped ? Math.min(...found) : this.#firstPossibleStop(text);
    this.#held = this.hasStopped ? "" : text.slice(end);
    return text.slice(0, end);
  }

  flush(): string {
    return this.#held;
  }

  #firstPossibleStop(text: string): number {
    let start = 0;
    while (start < text.length && !this.stops.some((stop) => stop.startsWith(text.slice(start)))) start++;
    return start;
  }
}
