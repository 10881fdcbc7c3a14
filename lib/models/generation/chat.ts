import { Template } from "@huggingface/jinja";
import { isPlainObject } from "../../arguments.js";
import { expected, messageOf, TenstileError } from "../../errors.js";
import { Config } from "../files/config.js";
import type { ModelFiles } from "../files/model-files.js";

export interface Message {
  /** Such as "system", "user" or "assistant". */
  readonly role: string;
  readonly content: string;
}

/** Writes out a chat, up to where the assistant's answer starts. */
export type ChatFormat = (messages: readonly Message[]) => string;

const SPECIAL_TOKENS = ["bos_token", "eos_token", "unk_token", "pad_token"];

/** `settings` is tokenizer_config.json. A model whose template is absent or broken still continues plain prompts. */
export async function readChatFormat(files: ModelFiles, settings: Config): Promise<ChatFormat> {
  const source = (await files.text("chat_template.jinja")) ?? templateIn(settings);
  const tokens = Object.fromEntries(SPECIAL_TOKENS.map((name) => [name, tokenIn(settings, name)]));
  let template: Template | undefined;
  return (messages) => {
    checkMessages(messages);
    template ??= parse(files.id, source);
    try {
      return template.render({ ...tokens, messages, add_generation_prompt: true });
    } catch (cause) {
      const message = `generate: the chat template refused these messages: ${messageOf(cause)}`;
      throw new TenstileError("INVALID_ARGUMENT", message, { cause });
    }
  };
}

function parse(id: string, source: string): Template {
  if (!source)
    throw new TenstileError("UNSUPPORTED", `generate: ${id} has no chat template. Give a prompt as a string`);
  try {
    return new Template(source);
  } catch (cause) {
    const message = `generate: the chat template of ${id} cannot be read: ${messageOf(cause)}`;
    throw new TenstileError("UNSUPPORTED", message, { cause });
  }
}

/** One template, or a list of named ones. */
function templateIn(settings: Config): string {
  const { chat_template: list } = settings.values;
  if (!Array.isArray(list)) return settings.string("chat_template", "");
  const named = list.map((entry) => new Config(settings.where, entry));
  return named.find((entry) => entry.string("name") === "default")?.string("template") ?? "";
}

/** A string, or an object that holds it. */
function tokenIn(settings: Config, name: string): string {
  return isPlainObject(settings.values[name])
    ? settings.section(name).string("content")
    : settings.string(name, "");
}

function checkMessages(messages: readonly Message[]): void {
  if (!Array.isArray(messages) || messages.length === 0)
    throw expected("generate", "a prompt, or an array of messages", messages);
  for (const message of messages) {
    if (typeof message?.role !== "string" || typeof message.content !== "string")
      throw expected("generate", "each message to have a role and a content, both strings", message);
  }
}
