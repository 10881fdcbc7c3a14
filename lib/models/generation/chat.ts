import { Config } from "../../hub/config.js";
import type { ModelFiles } from "../../hub/model-files.js";
import { expected, messageOf, TenstileError } from "../../support/errors.js";

/** One turn of a chat. Any other field reaches the model's chat template as JSON. */
export interface Message {
  /** Who speaks, such as "system", "user" or "assistant". */
  readonly role: string;
  /**
   * What is said.
   *
   * It stays text: the name of a control token in it is not read as that token.
   */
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
