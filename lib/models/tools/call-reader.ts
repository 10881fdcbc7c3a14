// Splits an answer, as it comes, into its text and its calls. The grammar has seen to their form.
import { randomInt } from "node:crypto";
import { firstPossibleStart } from "../generation/text.js";
import { type CallFormat, triggerOf } from "./call-format.js";
import type { ToolCall } from "./tool.js";

/** More of a call. Only its first part has the id and the name. */
export interface CallDelta {
  readonly index: number;
  readonly id?: string;
  readonly name?: string;
  readonly arguments: string;
}

/** Mistral's templates take only nine letters and digits. */
const newId = (): string => Array.from({ length: 9 }, () => randomInt(36).toString(36)).join("");

export class CallReader {
  /** Those that are whole. */
  readonly calls: ToolCall[] = [];
  #held = "";
  #phase: "text" | "frame" | "name" | "arguments" = "text";
  #hasText = false;
  #call = { id: "", name: "", arguments: "" };
  #json = { depth: 0, isInString: false, isEscaped: false };

  /** With `isAloneOrAbsent`, what looks like a call later in the text is text. */
  constructor(
    private readonly format: CallFormat,
    private readonly isAloneOrAbsent: boolean,
  ) {}

  *push(piece: string): Generator<string | CallDelta> {
    this.#held += piece;
    if (this.#phase === "text") yield this.#readText();
    while (this.#phase !== "text" && this.#held) {
      if (this.#phase === "arguments") {
        yield this.#readArguments();
        continue;
      }
      const { opening, middle, between } = this.format;
      const [end, next] =
        this.#phase === "name"
          ? [middle, "arguments" as const]
          : [this.calls.length === 0 ? opening : between, "name" as const];
      const at = end === undefined ? -1 : this.#held.indexOf(end);
      if (at < 0) return;
      const name = this.#take(at + (end as string).length).slice(0, at);
      this.#phase = next;
      if (next === "name") continue;
      this.#call = { id: newId(), name, arguments: "" };
      yield { index: this.calls.length, ...this.#call };
    }
  }

  /** The text that was held back since a call might have begun with it. */
  flush(): string {
    return this.#phase === "text" ? this.#take(this.#held.length) : "";
  }

  #readText(): string {
    const trigger = triggerOf(this.format);
    const found = this.#held.indexOf(trigger);
    const start = found >= 0 ? found : firstPossibleStart(this.#held, [trigger]);
    this.#hasText ||= start > 0;
    if (this.isAloneOrAbsent && this.#hasText) return this.flush();
    if (found >= 0) this.#phase = "frame";
    return this.#take(start);
  }

  #readArguments(): CallDelta {
    const json = this.#json;
    let length = 0;
    do {
      const character = this.#held[length++];
      if (json.isEscaped) json.isEscaped = false;
      else if (character === "\\") json.isEscaped = true;
      else if (character === '"') json.isInString = !json.isInString;
      else if (!json.isInString) json.depth += Number(character === "{") - Number(character === "}");
    } while (json.depth > 0 && length < this.#held.length);
    const delta = { index: this.calls.length, arguments: this.#take(length) };
    this.#call.arguments += delta.arguments;
    if (json.depth === 0) {
      this.calls.push({ ...this.#call, arguments: JSON.parse(this.#call.arguments) });
      this.#phase = "frame";
    }
    return delta;
  }

  #take(length: number): string {
    const taken = this.#held.slice(0, length);
    this.#held = this.#held.slice(length);
    return taken;
  }
}
