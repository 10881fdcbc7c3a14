// From a stream of tokens to a stream of text.
import type { Tokenizer } from "../tokenizer.js";
import { bytesOf, type Vocabulary } from "../tokenizing/vocabulary.js";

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

/** The same from the tokens' own bytes, which is just what a grammar has checked. */
export class Speller {
  readonly #decoder = new TextDecoder("utf-8", { ignoreBOM: true });

  constructor(private readonly vocabulary: Vocabulary) {}

  push(id: number): string {
    return this.#decoder.decode(bytesOf(this.vocabulary, id), { stream: true });
  }

  flush(): string {
    return "";
  }
}

/** Ends a text before its first stop string, holding back whatever might be the start of one. */
export class StopFilter {
  hasStopped = false;
  #held = "";
  /** For each code unit that is held, whether it is text, and not part of a special token's name. */
  #isText: boolean[] = [];

  constructor(private readonly stops: readonly string[]) {}

  /** The text that is now safe to show. */
  push(piece: string, isText = true): string {
    const text = this.#held + piece;
    this.#held = text;
    this.#isText = this.#isText.concat(Array(piece.length).fill(isText));
    const found = this.stops.map((stop) => text.indexOf(stop)).filter((index) => index >= 0);
    this.hasStopped = found.length > 0;
    return this.#release(this.hasStopped ? Math.min(...found) : firstPossibleStart(text, this.stops));
  }

  /** A special token is never shown, but it counts for a stop string that names it. */
  pushSpecial(name: string): string {
    return this.stops.some((stop) => stop.includes(name)) ? this.push(name, false) : "";
  }

  flush(): string {
    return this.hasStopped ? "" : this.#release(this.#held.length);
  }

  #release(count: number): string {
    const units = this.#isText.splice(0, count).map((isText, index) => (isText ? this.#held[index] : ""));
    this.#held = this.#held.slice(count);
    return units.join("");
  }
}

/** Where one of the strings could begin, if the text went on. */
export function firstPossibleStart(text: string, strings: readonly string[]): number {
  let start = 0;
  while (start < text.length && !strings.some((each) => each.startsWith(text.slice(start)))) start++;
  return start;
}
