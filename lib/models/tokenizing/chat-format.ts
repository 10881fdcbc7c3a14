// From messages to one text, in which only the template has written control tokens.
import { isDeepStrictEqual } from "node:util";
import { isPlainObject } from "../../support/arguments.js";
import { messageOf, TenstileError } from "../../support/errors.js";
import type { Message } from "../generation/chat.js";
import { Template } from "../jinja/template.js";
import { type ControlTokens, patternOf } from "./control-tokens.js";
import type { AddedToken } from "./settings.js";

/**
 * A model writes these in its answers, and its template looks for them there. They are named, since a token that
 * starts a turn, such as `<user>`, may have the same form.
 */
const ANSWER_TAG = /^<\/?(think|thinking|reasoning|answer|tool_calls?)>$/;
const isAnswerTag = ({ content, special }: AddedToken): boolean => !special && ANSWER_TAG.test(content);

/** The two private-use planes. */
const PRIVATE = /[\u{f0000}-\u{10ffff}]/gu;
const [FIRST_PRIVATE, LAST_PRIVATE] = [0xf0000, 0x10ffff];

/** Pairs each character with a private-use one that `text` lacks. */
function standInsFor(characters: readonly string[], text: string): Map<string, string> {
  const used = new Set(text.match(PRIVATE));
  const standIns = new Map<string, string>();
  for (let code = FIRST_PRIVATE; standIns.size < characters.length; code++) {
    if (code > LAST_PRIVATE) throw new Error("they hold every private-use character");
    if (!used.has(String.fromCodePoint(code)))
      standIns.set(characters[standIns.size], String.fromCodePoint(code));
  }
  return standIns;
}

function mapStrings(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (!isPlainObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [isWord(key) ? key : change(key), mapStrings(item, change)]),
  );
}

const isWord = (text: string): boolean => /^\w+$/.test(text);

export class ChatFormat {
  /** The characters that control tokens start with. */
  readonly #starts: readonly string[];
  readonly #answerTags: readonly string[];
  #template?: Template;

  constructor(
    private readonly id: string,
    private readonly source: string,
    private readonly namedTokens: Readonly<Record<string, string>>,
    private readonly controls: ControlTokens,
  ) {
    this.#starts = [...new Set(controls.tokens.map(({ content: [first] }) => first))];
    this.#answerTags = controls.tokens.filter(isAnswerTag).map(({ content }) => content);
  }

  /** Writes out the messages, given as JSON, up to where the assistant's answer starts. */
  render(json: string): string {
    this.#template ??= this.#parse();
    try {
      return this.#render(this.#template, json);
    } catch (cause) {
      const message = `generate: the chat template refused these messages: ${messageOf(cause)}`;
      throw new TenstileError("INVALID_ARGUMENT", message, { cause });
    }
  }

  /**
   * A template may join, trim or rewrite messages, so a search of them would miss some control tokens. Instead the chat
   * is rendered again with the characters that could start one hidden. Any that goes missing came from a message.
   */
  #render(template: Template, json: string): string {
    const variables = { ...this.namedTokens, tools: null, documents: null, add_generation_prompt: true };
    const messages: Message[] = JSON.parse(json);
    const standIns = standInsFor(this.#starts, this.source + json);
    const [plain, hidden] = [messages, this.#hideIn(messages, standIns)].map((each) =>
      template.render({ ...variables, messages: each }),
    );
    if (isDeepStrictEqual(this.controls.findIn(plain), this.controls.findIn(hidden)))
      return this.controls.activate(plain);
    const originals = new Map([...standIns].map(([original, standIn]) => [standIn, original]));
    return this.controls.activate(hidden).replace(PRIVATE, (standIn) => originals.get(standIn) ?? standIn);
  }

  #hideIn(messages: readonly Message[], standIns: ReadonlyMap<string, string>): unknown[] {
    const [inAnswers, elsewhere] = [this.#answerTags, []].map((tags) =>
      patternOf([...tags, ...this.#starts]),
    );
    return messages.map(({ role, ...rest }) => {
      const pattern = role === "assistant" ? inAnswers : elsewhere;
      const hide = (text: string): string => text.replace(pattern, (found) => standIns.get(found) ?? found);
      return { role: isWord(role) ? role : hide(role), ...(mapStrings(rest, hide) as object) };
    });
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
