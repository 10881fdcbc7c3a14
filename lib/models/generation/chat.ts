import { Config } from "../../hub/config.js";
import type { ModelFiles } from "../../hub/model-files.js";
import { isPlainObject } from "../../support/arguments.js";
import { expected, messageOf, TenstileError } from "../../support/errors.js";
import type { Tool, ToolCall } from "../tools/tool.js";

/** One turn of a chat. Any other field reaches the model's chat template as JSON. */
export interface Message {
  /** Who speaks, such as "system", "user", "assistant" or "tool". */
  readonly role: string;
  /**
   * What is said.
   *
   * It stays text: the name of a control token in it is not read as that token.
   */
  readonly content: string;
  /** Of an assistant's turn, as `answer.toolCalls` gave them. */
  readonly toolCalls?: readonly ToolCall[];
  /** Of a turn with the role "tool": the call whose result it holds. */
  readonly toolCallId?: string;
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

const isCall = (call: ToolCall): boolean => typeof call?.name === "string" && isPlainObject(call.arguments);

/** Checks the messages, and copies them as a template takes them, in a form that another thread can take. */
export function chatAsJson(where: string, messages: readonly Message[], tools: readonly Tool[] = []): string {
  if (!Array.isArray(messages) || messages.length === 0)
    throw expected(where, "a prompt, or an array of messages", messages);
  const copies = Array.from(messages, (message) => {
    if (typeof message?.role !== "string" || typeof message.content !== "string")
      throw expected(where, "each message to have a role and a content, both strings", message);
    const { role, content, toolCalls = [], toolCallId, ...others } = message;
    if (!Array.isArray(toolCalls) || !toolCalls.every(isCall))
      throw expected(where, "toolCalls to be a list of { id, name, arguments }", toolCalls);
    const calls = toolCalls.map(({ id, ...called }) => ({ id, type: "function", function: called }));
    // Templates ask whether a message has the field at all.
    return {
      role,
      content,
      tool_calls: calls.length > 0 ? calls : undefined,
      tool_call_id: toolCallId,
      ...others,
    };
  });
  const offered = tools.map(
    ({ name, description = "", parameters = { type: "object", properties: {} } }) => ({
      type: "function",
      function: { name, description, parameters },
    }),
  );
  try {
    return JSON.stringify({ messages: copies, tools: offered.length > 0 ? offered : undefined });
  } catch (cause) {
    throw new TenstileError("INVALID_ARGUMENT", `${where}: a message is not JSON: ${messageOf(cause)}`, {
      cause,
    });
  }
}
