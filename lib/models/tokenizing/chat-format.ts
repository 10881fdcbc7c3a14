// From messages to one text, in which only the template has written control tokens.
import { isDeepStrictEqual } from "node:util";
import { isPlainObject } from "../../support/arguments.js";
import { messageOf, TenstileError } from "../../support/errors.js";
import { Template } from "../jinja/template.js";
import { type CallFormat, type Chat, findCallFormat } from "../tools/call-format.js";
import { PLAIN_FORMAT, withPlainTools } from "../tools/plain-tools.js";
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
  #calls?: ReturnType<typeof findCallFormat>;

  constructor(
    private readonly id: string,
    private readonly source: string,
    private readonly namedTokens: Readonly<Record<string, string>>,
    private readonly controls: ControlTokens,
  ) {
    this.#starts = [...new Set(controls.tokens.map(({ content: [first] }) => first))];
    this.#answerTags = controls.tokens.filter(isAnswerTag).map(({ content }) => content);
  }

  /** Writes out a `Chat`, given as JSON, up to where the assistant's answer starts. */
  render(json: string): string {
    const template = this.#parsed();
    try {
      const chat: Chat = JSON.parse(json);
      const losesCalls =
        !this.source.includes("tool_calls") && chat.messages.some(({ tool_calls }) => tool_calls?.length);
      const needsPlainTools = (chat.tools || losesCalls) && this.#callFormat() === "none";
      return this.#render(template, needsPlainTools ? withPlainTools(chat) : chat, json);
    } catch (cause) {
      const message = `generate: the chat template refused these messages: ${messageOf(cause)}`;
      throw new TenstileError("INVALID_ARGUMENT", message, { cause });
    }
  }

  /** Undefined if the template writes calls in a way that cannot be followed. */
  get callFormat(): CallFormat | undefined {
    const format = this.#callFormat();
    if (format === "other") return undefined;
    return format === "none" ? PLAIN_FORMAT : format;
  }

  #callFormat(): ReturnType<typeof findCallFormat> {
    this.#calls ??= findCallFormat((chat) => this.#write(this.#parsed(), chat, false));
    return this.#calls;
  }

  #write(template: Template, { messages, tools }: Chat, add_generation_prompt: boolean): string {
    return template.render({
      ...this.namedTokens,
      messages,
      tools: tools ?? null,
      documents: null,
      add_generation_prompt,
    });
  }

  /**
   * A template may join, trim or rewrite messages, so a search of them would miss some control tokens. Instead the chat
   * is rendered again with the characters that could start one hidden. Any that goes missing came from a message.
   */
  #render(template: Template, chat: Chat, json: string): string {
    const standIns = standInsFor(this.#starts, this.source + json);
    const [plain, hidden] = [chat, this.#hideIn(chat, standIns)].map((each) =>
      this.#write(template, each, true),
    );
    if (isDeepStrictEqual(this.controls.findIn(plain), this.controls.findIn(hidden)))
      return this.controls.activate(plain);
    const originals = new Map([...standIns].map(([original, standIn]) => [standIn, original]));
    return this.controls.activate(hidden).replace(PRIVATE, (standIn) => originals.get(standIn) ?? standIn);
  }

  #hideIn({ messages, tools }: Chat, standIns: ReadonlyMap<string, string>): Chat {
    const [hideInAnswer, hideElsewhere] = [this.#answerTags, []].map((tags) => {
      const pattern = patternOf([...tags, ...this.#starts]);
      return (text: string): string => text.replace(pattern, (found) => standIns.get(found) ?? found);
    });
    const hidden = messages.map(({ role, ...rest }) => {
      const hide = role === "assistant" ? hideInAnswer : hideElsewhere;
      return { role: isWord(role) ? role : hide(role), ...(mapStrings(rest, hide) as typeof rest) };
    });
    return { messages: hidden, tools: mapStrings(tools, hideElsewhere) as Chat["tools"] };
  }

  /** Not until it is needed, so that a model whose template is broken still continues plain prompts. */
  #parsed(): Template {
    try {
      this.#template ??= new Template(this.source);
      return this.#template;
    } catch (cause) {
      const message = `generate: the chat template of ${this.id} cannot be read: ${messageOf(cause)}`;
      throw new TenstileError("UNSUPPORTED", message, { cause });
    }
  }
}
