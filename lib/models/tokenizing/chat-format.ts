// From messages to one text, in which only the template has written control tokens.
import { Template } from "@huggingface/jinja";
import { isPlainObject } from "../../arguments.js";
import { messageOf, TenstileError } from "../../errors.js";
import type { Message } from "../generation/chat.js";
import { type ControlTokens, patternOf } from "./control-tokens.js";
import type { AddedToken } from "./settings.js";

/** Such as `<think>` and `</tool_call>`. A model writes these in its answers, and its template looks for them there. */
const isAnswerTag = ({ content, special }: AddedToken): boolean => !special && /^<\/?[a-z_]+>$/.test(content);

/** The two private-use planes. */
const PRIVATE = /[\u{f0000}-\u{10ffff}]/gu;
const [FIRST_PRIVATE, LAST_PRIVATE] = [0xf0000, 0x10ffff];

/** Hides names from a search, by swapping their first character for one that is not in use. Lengths stay as they are. */
class Disguise {
  readonly #used: ReadonlySet<string>;
  readonly #standIns = new Map<string, string>();
  #next = FIRST_PRIVATE;

  constructor(allText: string) {
    this.#used = new Set(allText.match(PRIVATE));
  }

  /** Also hides the start of a name at the end of the text, which whatever follows might finish. */
  hide(text: string, { names, pattern }: Names): string {
    const hidden = text.replace(pattern, (name) => this.#swapFirst(name));
    const end = hidden.trimEnd().length;
    for (let start = Math.max(end - (names[0]?.length ?? 0), 0); start < end; start++) {
      const tail = hidden.slice(start, end);
      if (names.some((name) => name.startsWith(tail)))
        return hidden.slice(0, start) + this.#swapFirst(hidden.slice(start));
    }
    return hidden;
  }

  reveal(text: string): string {
    const originals = new Map([...this.#standIns].map(([original, standIn]) => [standIn, original]));
    return text.replace(PRIVATE, (character) => originals.get(character) ?? character);
  }

  #swapFirst(text: string): string {
    const [first] = text;
    if (!this.#standIns.has(first)) this.#standIns.set(first, this.#unused());
    return this.#standIns.get(first) + text.slice(first.length);
  }

  #unused(): string {
    while (this.#next <= LAST_PRIVATE) {
      const character = String.fromCodePoint(this.#next++);
      if (!this.#used.has(character)) return character;
    }
    throw new Error("they hold every private-use character");
  }
}

interface Names {
  /** The longest first. */
  readonly names: readonly string[];
  readonly pattern: RegExp;
}

function namesOf(tokens: readonly AddedToken[]): Names {
  const names = tokens.map(({ content }) => content).sort((a, b) => b.length - a.length);
  // Templates write some tokens in parts, and one name may start inside another, so every start is found.
  return { names, pattern: new RegExp(`(?=${patternOf(names).source}).`, "gsu") };
}

function mapStrings(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (!isPlainObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [change(key), mapStrings(item, change)]),
  );
}

export class ChatFormat {
  readonly #hiddenInAnswers: Names;
  readonly #hiddenElsewhere: Names;
  #template?: Template;

  constructor(
    private readonly id: string,
    private readonly source: string,
    private readonly namedTokens: Readonly<Record<string, string>>,
    private readonly controls: ControlTokens,
  ) {
    this.#hiddenInAnswers = namesOf(controls.tokens.filter((token) => !isAnswerTag(token)));
    this.#hiddenElsewhere = namesOf(controls.tokens);
  }

  /** Writes out the messages, given as JSON, up to where the assistant's answer starts. */
  render(json: string): string {
    this.#template ??= this.#parse();
    try {
      const disguise = new Disguise(this.source + json);
      const messages = (JSON.parse(json) as Message[]).map((message) => {
        const names = message.role === "assistant" ? this.#hiddenInAnswers : this.#hiddenElsewhere;
        return mapStrings(message, (text) => disguise.hide(text.toWellFormed(), names));
      });
      const variables = { messages, tools: null, documents: null, add_generation_prompt: true };
      return disguise.reveal(
        this.controls.activate(this.#template.render({ ...this.namedTokens, ...variables })),
      );
    } catch (cause) {
      const message = `generate: the chat template refused these messages: ${messageOf(cause)}`;
      throw new TenstileError("INVALID_ARGUMENT", message, { cause });
    }
  }

  /** Not until it is needed, so that a model whose template is broken still continues plain prompts. */
  #parse(): Template {
    try {
      return new Template(this.source);
    } catch (cause) {
      const message = `generate: the chat template of ${this.id} cannot be read: ${messageOf(cause)}`;
      throw new TenstileError("UNSUPPORTED", message, { cause });
    }
  }
}
