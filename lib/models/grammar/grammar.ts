// What an answer may be: JSON that fits a schema, calls of tools, or text that may end in calls.
import { TenstileError } from "../../support/errors.js";
import { type CallFormat, triggerOf } from "../tools/call-format.js";
import type { Tool, ToolChoice } from "../tools/tool.js";
import { either, type Lengths, literal, Rules } from "./rules.js";
import { ruleOfSchema } from "./schema.js";

export interface Grammar {
  readonly ebnf: string;
  /** Set if the answer is free up to this text, if it ever comes. The EBNF is then for what follows it. */
  readonly trigger?: string;
  readonly lengths: readonly Lengths[];
}

export interface Constraints {
  readonly schema?: unknown;
  readonly tools?: readonly Tool[];
  readonly toolChoice?: ToolChoice;
  readonly parallelToolCalls?: boolean;
}

/** The tools that the model is told of. */
export const offeredTools = ({ tools = [], toolChoice }: Constraints): readonly Tool[] =>
  toolChoice === "none" ? [] : tools;

/**
 * Checks the schemas at once, and gives the function that finishes the grammar for a model. Undefined if the answer
 * is free.
 */
export function readConstraints(constraints: Constraints): ((format?: CallFormat) => Grammar) | undefined {
  const { schema, toolChoice = "auto", parallelToolCalls = true } = constraints;
  const tools = offeredTools(constraints);
  const rules = new Rules();
  const json = schema === undefined ? undefined : ruleOfSchema("schema", schema, rules);
  const callable = tools.filter(({ name }) => typeof toolChoice === "string" || name === toolChoice.name);
  if (callable.length === 0 && toolChoice !== "auto" && toolChoice !== "none") {
    const wanted =
      toolChoice === "required" ? "a tool" : `the tool ${JSON.stringify(toolChoice.name.slice(0, 80))}`;
    throw new TenstileError(
      "INVALID_ARGUMENT",
      `The tool choice asks for ${wanted}, and the tools have none such`,
    );
  }
  if (json === undefined && tools.length === 0) return undefined;
  const parameters = callable.map((tool) =>
    ruleOfSchema(
      `tools.${tools.indexOf(tool)}.parameters`,
      tool.parameters ?? { properties: {} },
      rules,
      "object",
    ),
  );

  return (format) => {
    const grammarOf = (root: string, trigger?: string): Grammar => ({
      ebnf: rules.toEbnf(root),
      trigger,
      lengths: rules.lengths,
    });
    if (!format) return grammarOf(json as string);
    const { opening, middle, between, closing } = format;
    const call = rules.named(
      either(callable.map(({ name }, index) => `${literal(name + middle)} ${parameters[index]}`)),
    );
    const mayRepeat = between !== undefined && parallelToolCalls && typeof toolChoice === "string";
    const calls = `${call} ${mayRepeat ? `(${literal(between)} ${call})*` : ""} ${literal(closing)}`;
    if (toolChoice !== "auto") return grammarOf(`${literal(opening)} ${calls}`);
    const trigger = triggerOf(format);
    if (json === undefined) return grammarOf(`${literal(opening.slice(trigger.length))} ${calls}`, trigger);
    if (trigger === opening)
      throw new TenstileError(
        "UNSUPPORTED",
        "This model's tool calls look like JSON, so it takes a schema or tools, and not both",
      );
    return grammarOf(`${json} | ${literal(opening)} ${calls}`);
  };
}
