import { isPlainObject } from "../../support/arguments.js";

/** A function that the model may call. */
export interface Tool {
  /** Up to 128 letters, digits, dots, dashes and underscores. */
  readonly name: string;
  readonly description?: string;
  /** The JSON Schema of its arguments, which are an object. By default it has none. */
  readonly parameters?: object;
}

/** Whether the model may call a tool, must call one, or must call the one of this name. */
export type ToolChoice = "auto" | "none" | "required" | { readonly name: string };

/** A call that the model has made. Its arguments fit the tool's schema. */
export interface ToolCall {
  /** For the `toolCallId` of the message that answers it. */
  readonly id: string;
  readonly name: string;
  readonly arguments: Readonly<Record<string, unknown>>;
}

export const TOOL_NAME = /^[\w.-]{1,128}$/;

function isTool(tool: unknown): tool is Tool {
  if (!isPlainObject(tool)) return false;
  const { name, description = "", parameters: _, ...others } = tool;
  return (
    typeof name === "string" &&
    TOOL_NAME.test(name) &&
    typeof description === "string" &&
    Object.keys(others).length === 0
  );
}

export const TOOL_CHECKS = {
  tools: [
    "a list of { name, description, parameters }, with names of letters, digits and ._- that differ",
    (tools: unknown) =>
      Array.isArray(tools) &&
      tools.every(isTool) &&
      new Set(tools.map(({ name }) => name)).size === tools.length,
  ],
  toolChoice: [
    '"auto", "none", "required" or { name }',
    (choice: unknown) =>
      isPlainObject(choice)
        ? typeof choice.name === "string"
        : ["auto", "none", "required"].includes(choice as string),
  ],
} as const;
