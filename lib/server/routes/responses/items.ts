// The items of a conversation in the Responses API, and those that the server remembers.
import { type Static, Type } from "@sinclair/typebox";
import { LRUCache } from "lru-cache";
import { RequestError } from "../../errors.js";
import type { SentMessage } from "../../threads/tokenizer.js";
import { A_TOOL_NAME, roleOf, textOf } from "../generation.js";
import { A_TEXT, byField, fields, oneOf, only } from "../route.js";

/** What an item has when it is sent back as it came. The `parsed` fields are those that OpenAI's client adds. */
const ECHOED = { id: A_TEXT, status: A_TEXT };
const PART = fields(
  { type: oneOf("input_text", "output_text"), text: A_TEXT },
  { annotations: only([]), logprobs: Type.Array(Type.Unknown()), parsed: Type.Unknown() },
);
const CONTENT = Type.Union([Type.String(), Type.Array(PART)], {
  description: 'a string, or parts of type "input_text" or "output_text" (other types are not supported)',
});
const KINDS = {
  message: fields(
    { role: oneOf("system", "developer", "user", "assistant"), content: CONTENT },
    { type: oneOf("message"), ...ECHOED },
  ),
  function_call: fields(
    { type: oneOf("function_call"), call_id: A_TEXT, name: A_TOOL_NAME, arguments: A_TEXT },
    { ...ECHOED, parsed_arguments: Type.Unknown() },
  ),
  function_call_output: fields(
    { type: oneOf("function_call_output"), call_id: A_TEXT, output: CONTENT },
    ECHOED,
  ),
  item_reference: fields({ type: oneOf("item_reference"), id: A_TEXT }, {}),
};
/** One with no type is a message. */
const UNTYPED = Type.Unsafe({
  allOf: [{ type: "object", properties: { type: oneOf(...Object.keys(KINDS)) } }, KINDS.message],
});
export const ITEM = byField("type", KINDS, UNTYPED);

export type GivenItem = Static<typeof ITEM>;
export type Item = Exclude<GivenItem, { type: "item_reference" }>;

const KEPT = { maxSize: 2 ** 25, ttl: 3_600_000, ttlAutopurge: true };

/** Clients refer to earlier answers by their ids, which cannot be guessed. It holds JSON, whose size is known. */
export class ItemStore {
  readonly #kept = new LRUCache<string, string>({ ...KEPT, sizeCalculation: ({ length }) => length });

  /** Under the response's id goes the whole conversation, and under each new item's id that item. */
  keep(id: string, input: readonly Item[], output: readonly Item[]): void {
    for (const item of output) this.#kept.set(item.id as string, JSON.stringify([item]));
    this.#kept.set(id, JSON.stringify([...input, ...output]));
  }

  /** With the items that are referred to written out. `mostBytes` bounds what those add. */
  resolve(previous: string | undefined, given: readonly GivenItem[], mostBytes: number): Item[] {
    let left = mostBytes;
    const find = (parameter: string, id: string): Item[] => {
      const json = this.#kept.get(id);
      if (json === undefined) {
        const problem = `${parameter}: ${JSON.stringify(id.slice(0, 80))} is not stored here, or no longer. Send the whole conversation`;
        throw new RequestError("invalid_request", problem, parameter);
      }
      left -= json.length;
      if (left >= 0) return JSON.parse(json);
      throw new RequestError(
        "limit_exceeded",
        `${parameter}: the conversation is over ${mostBytes} bytes (--max-body-bytes)`,
        parameter,
      );
    };
    return [
      ...(previous === undefined ? [] : find("previous_response_id", previous)),
      ...given.flatMap((item, index) =>
        item.type === "item_reference" ? find(`input.${index}.id`, item.id) : [item],
      ),
    ];
  }
}

/** Calls join the assistant's turn that they follow. */
export function messagesOf(items: readonly Item[]): SentMessage[] {
  const messages: SentMessage[] = [];
  for (const item of items) {
    if (item.type === "function_call_output") {
      messages.push({ role: "tool", content: textOf(item.output), toolCallId: item.call_id });
    } else if (item.type === "function_call") {
      if (messages.at(-1)?.role !== "assistant")
        messages.push({ role: "assistant", content: "", toolCalls: [] });
      messages.at(-1)?.toolCalls?.push({ id: item.call_id, name: item.name, arguments: item.arguments });
    } else messages.push({ role: roleOf(item.role), content: textOf(item.content), toolCalls: [] });
  }
  return messages;
}
