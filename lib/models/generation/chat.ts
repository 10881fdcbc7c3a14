import { expected, messageOf, TenstileError } from "../../errors.js";
import { Config } from "../files/config.js";
import type { ModelFiles } from "../files/model-files.js";

export interface Message {
  /** Such as "system", "user" or "assistant". */
  readonly role: string;
  readonly content: string;
}

/** Empty if the model has none. `settings` is tokenizer_config.json, which holds one or a list of named ones. */
export async function readChatTemplate(files: ModelFiles, settings: Config): Promise<string> {
  const file = await files.text("chat_template.jinja");
  if (file !== undefined) return file;
  const { chat_template: list } = settings.values;
  if (!Array.isArray(list)) return settings.string("chat_template", "");
  const named = list.map((entry) => new Config(settings.where, entry));
  return named.find((entry) => entry.string("name") === "default")?.string("template") ?? "";
}

/** Checks the messages, and copies them in a form that another thread can take. */
export function messagesAsJson(where: string, messages: readonly Message[]): string {
  if (!Array.isArray(messages) || messages.length === 0)
    throw expected(where, "a prompt, or an array of messages", messages);
  const copies = Array.from(messages, (message) => {
    if (typeof message?.role !== "string" || typeof message.content !== "string")
      throw expected(where, "each message to have a role and a content, both strings", message);
    return { ...message, role: message.role, content: message.content };
  });
  try {
    return JSON.stringify(copies);
  } catch (cause) {
    throw new TenstileError("INVALID_ARGUMENT", `${where}: a message is not JSON: ${messageOf(cause)}`, {
      cause,
    });
  }
}
