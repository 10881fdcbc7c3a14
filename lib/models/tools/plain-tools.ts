// Tools for a model whose template has no place for them: they are written into its messages, in the commonest form.
import type { CallFormat, Chat, TemplateMessage } from "./call-format.js";

const [opening, middle, closing] = ['<tool_call>\n{"name": "', '", "arguments": ', "}\n</tool_call>"];
export const PLAIN_FORMAT: CallFormat = { opening, middle, between: `${closing}\n${opening}`, closing };

function instructionsFor(tools: readonly object[]): string {
  const call = `${opening}NAME${middle}{...}${closing}`;
  const list = tools.map((tool) => JSON.stringify(tool)).join("\n");
  return `You can use these tools:\n${list}\n\nTo use one, write:\n${call}`;
}

export function withPlainTools({ messages, tools = [] }: Chat): Chat {
  const plain: TemplateMessage[] = [];
  for (const [index, { tool_calls: calls = [], ...message }] of messages.entries()) {
    if (message.role === "tool") {
      // Some templates insist that the user and the assistant take turns.
      const earlier = messages[index - 1]?.role === "tool" ? `${plain.pop()?.content}\n` : "";
      plain.push({
        role: "user",
        content: `${earlier}<tool_response>\n${message.content}\n</tool_response>`,
      });
      continue;
    }
    const written = calls.map(
      (call) => opening + call.function.name + middle + JSON.stringify(call.function.arguments) + closing,
    );
    plain.push({ ...message, content: [message.content, ...written].filter(Boolean).join("\n") });
  }
  if (tools.length > 0)
    plain[0] = { ...plain[0], content: `${instructionsFor(tools)}\n\n${plain[0].content}` };
  return { messages: plain };
}
