// How a model writes calls of tools, as its own chat template shows.

/** Calls are `opening NAME middle ARGUMENTS`, then any number of `between NAME middle ARGUMENTS`, and `closing`. */
export interface CallFormat {
  readonly opening: string;
  readonly middle: string;
  /** Absent if the template takes only one call in a turn. */
  readonly between?: string;
  readonly closing: string;
}

/** A chat as transformers gives it to a template. */
export interface Chat {
  readonly messages: readonly TemplateMessage[];
  readonly tools?: readonly object[];
}

export interface TemplateMessage {
  readonly role: string;
  readonly content: string;
  readonly tool_calls?: readonly {
    readonly function: { readonly name: string; readonly arguments: unknown };
  }[];
}

/** What tells a call from text: the tag that it begins with, or else all that comes before the name. */
export function triggerOf({ opening }: CallFormat): string {
  return /^(<[^<>]+>|\[[A-Z_]+\])/.exec(opening)?.[0] ?? opening;
}

const [OFFERED, CALLED, ANSWER] = ["offered_probe", "called_probe", "answer_probe"];
const ARGUMENTS = /\{\s*"key_probe":\s*1\s*\}/;
const PARAMETERS = {
  type: "object",
  properties: { key: { type: "integer", description: "A key" } },
  required: ["key"],
};
const TOOLS = [
  { type: "function", function: { name: OFFERED, description: "A tool", parameters: PARAMETERS } },
];
const CALL = { id: "a1b2c3d4e", type: "function", function: { name: CALLED, arguments: { key_probe: 1 } } };

/**
 * Renders one turn as text, with one call and with two, and compares them. It gives "none" if the template has no place
 * for tools, and "other" if its calls are not a name and then JSON.
 */
export function findCallFormat(render: (chat: Chat) => string): CallFormat | "none" | "other" {
  function rendered(turn: Omit<TemplateMessage, "role">): string | undefined {
    try {
      return render({
        messages: [
          { role: "user", content: "Hello" },
          { role: "assistant", ...turn },
        ],
        tools: TOOLS,
      });
    } catch {
      return undefined;
    }
  }
  const plain = rendered({ content: ANSWER });
  if (!plain?.includes(OFFERED)) return "none";
  const [before, after] = plain.split(ANSWER);

  /** What stands around the names and the arguments. */
  function partsOf(count: number): string[] | undefined {
    const text = rendered({ content: "", tool_calls: Array(count).fill(CALL) });
    if (after === undefined || !text?.endsWith(after)) return undefined;
    let start = 0;
    while (start < before.length && text[start] === before[start]) start++;
    const [opening, ...calls] = text.slice(start, text.length - after.length).split(CALLED);
    const parts = calls.map((call) => call.split(ARGUMENTS));
    const isWhole = parts.length === count && parts.every(({ length }) => length === 2);
    return isWhole ? [opening.trimStart(), ...parts.flat()] : undefined;
  }
  const [opening, middle, closing] = partsOf(1) ?? [];
  // The middle has to end the name.
  if (!opening || !/^[^\w.-]/.test(middle)) return "other";
  return { opening, middle, between: partsOf(2)?.[2] || undefined, closing };
}
