// OpenAI's /v1/completions and /v1/chat/completions.
import { randomUUID } from "node:crypto";
import { type Static, Type } from "@sinclair/typebox";
import type { Delta } from "../../models/generation/generation.js";
import type { Logprobs } from "../../models/index.js";
import { RequestError } from "../errors.js";
import type { SentMessage } from "../threads/tokenizer.js";
import { sendEvents } from "./events.js";
import {
  A_TOOL_NAME,
  AN_OBJECT,
  ANY_OBJECT,
  CHOICES,
  type Choice,
  FUNCTION,
  logprobsOf,
  NAMED_SCHEMA,
  prepare,
  roleOf,
  run,
  SHARED,
  type SharedBody,
  TOP_LOGPROBS,
  textOf,
  type Usage,
  type Wanted,
} from "./generation.js";
import {
  A_COUNT,
  A_FLAG,
  A_TEXT,
  byField,
  type Exchange,
  fields,
  INPUTS,
  listOf,
  oneOf,
  only,
  post,
  sendRows,
  textOr,
} from "./route.js";

/** How the two routes differ in their answers. */
interface Dialect {
  readonly idPrefix: string;
  readonly objects: readonly [whole: string, chunk: string];
  whole(choice: Choice): object;
  /** What a stream begins with. */
  readonly opening?: object;
  piece(delta: Delta): object;
  /** `offset` is how much text came before these tokens. */
  logprobs(tokens: readonly Logprobs[], offset: number): object;
}

const TEXT: Dialect = {
  idPrefix: "cmpl",
  objects: ["text_completion", "text_completion"],
  whole: ({ text }) => ({ text }),
  piece: ({ text = "" }) => ({ text }),
  logprobs(tokens, offset) {
    const offsets = [offset];
    for (const [index, { token }] of tokens.slice(0, -1).entries())
      offsets.push(offsets[index] + token.length);
    return {
      tokens: tokens.map(({ token }) => token),
      token_logprobs: tokens.map(({ logprob }) => logprob),
      top_logprobs: tokens.map(({ top }) =>
        Object.fromEntries(top.map(({ token, logprob }) => [token, logprob])),
      ),
      text_offset: offsets.slice(0, tokens.length),
    };
  },
};

const CHAT: Dialect = {
  idPrefix: "chatcmpl",
  objects: ["chat.completion", "chat.completion.chunk"],
  whole({ text, calls }) {
    const message = { role: "assistant", content: text, refusal: null };
    if (calls.length === 0) return { message };
    const tool_calls = calls.map(({ id, ...called }) => ({ id, type: "function", function: called }));
    return { message: { ...message, content: text || null, tool_calls } };
  },
  opening: { delta: { role: "assistant", content: "" } },
  piece({ text = "", call }) {
    if (!call) return { delta: { content: text } };
    const { index, id, ...called } = call;
    return { delta: { tool_calls: [{ index, id, type: id && "function", function: called }] } };
  },
  logprobs: (tokens) => ({ content: logprobsOf(tokens), refusal: null }),
};

function usageOf({ prompt, cached, completion }: Usage): object {
  return {
    prompt_tokens: prompt,
    completion_tokens: completion,
    total_tokens: prompt + completion,
    prompt_tokens_details: { cached_tokens: cached },
  };
}

async function complete(exchange: Exchange<SharedBody>, dialect: Dialect, wanted: Wanted): Promise<unknown> {
  const { body, reply } = exchange;
  const job = await prepare(exchange, wanted);
  const envelope = {
    id: `${dialect.idPrefix}-${randomUUID()}`,
    object: dialect.objects[body.stream ? 1 : 0],
    created: Math.floor(Date.now() / 1000),
    model: job.model.id,
  };
  const hasLogprobs = wanted.logprobs !== undefined;
  const entryOf = (
    index: number,
    content: object,
    { finishReason }: Partial<Choice>,
    tokens: readonly Logprobs[] = [],
    offset = 0,
  ): object => ({
    index,
    ...content,
    logprobs: hasLogprobs ? dialect.logprobs(tokens, offset) : null,
    finish_reason: finishReason ?? null,
  });

  if (body.stream) {
    const begun = new Set<number>();
    await sendEvents(reply, async (send) => {
      const { usage } = await run(exchange, job, (index, choice, delta = {}) => {
        if (dialect.opening && !begun.has(index))
          send({ ...envelope, choices: [entryOf(index, dialect.opening, {})] });
        begun.add(index);
        const offset = choice.text.length - (delta.text ?? "").length;
        send({
          ...envelope,
          choices: [entryOf(index, dialect.piece(delta), choice, delta.logprobs, offset)],
        });
      });
      if (body.stream_options?.include_usage) send({ ...envelope, choices: [], usage: usageOf(usage) });
    });
    return undefined;
  }

  const { choices, usage } = await run(exchange, job);
  const before = `${JSON.stringify({ ...envelope, usage: usageOf(usage) }).slice(0, -1)},"choices":`;
  const toJson = (choice: Choice, index: number): object =>
    entryOf(index, dialect.whole(choice), choice, choice.logprobs);
  return sendRows(reply, choices, toJson, [before, "}"], hasLogprobs ? 1 : undefined);
}

const RESPONSE_FORMAT = byField("type", {
  text: fields({ type: oneOf("text") }, {}),
  json_object: fields({ type: oneOf("json_object") }, {}),
  json_schema: fields(
    { type: oneOf("json_schema"), json_schema: fields({ schema: AN_OBJECT }, NAMED_SCHEMA) },
    {},
  ),
});

function schemaOf(format?: Static<typeof RESPONSE_FORMAT>): object | undefined {
  if (format?.type === "json_schema") return format.json_schema.schema;
  return format?.type === "json_object" ? ANY_OBJECT : undefined;
}

const OF_BOTH = { ...SHARED, max_tokens: A_COUNT, n: CHOICES, response_format: RESPONSE_FORMAT };

/** OpenAI's default for this route. */
const COMPLETION_TOKENS = 16;

export const completions = post(
  "/v1/completions",
  fields(
    { prompt: INPUTS },
    {
      ...OF_BOTH,
      logprobs: Type.Union([Type.Literal(false), TOP_LOGPROBS], { description: TOP_LOGPROBS.description }),
      best_of: only(1),
      echo: only(false),
      suffix: only(""),
    },
  ),
  (exchange) => {
    const { prompt, n, max_tokens: maxTokens = COMPLETION_TOKENS, logprobs, response_format } = exchange.body;
    return complete(exchange, TEXT, {
      parameter: "prompt",
      inputs: listOf(prompt),
      n,
      maxTokens,
      logprobs: logprobs === false ? undefined : logprobs,
      schema: schemaOf(response_format),
    });
  },
);

const CONTENT = Type.Union([Type.String(), Type.Array(fields({ type: only("text"), text: A_TEXT }, {}))], {
  description: 'a string, or parts of type "text" (other types are not supported)',
});
const ROLE = oneOf("system", "developer", "user", "assistant", "tool");
/** The two `parsed` fields are what OpenAI's client adds to an answer. */
const CALL = fields(
  {
    id: A_TEXT,
    function: fields({ name: A_TOOL_NAME, arguments: A_TEXT }, { parsed_arguments: Type.Unknown() }),
  },
  { type: only("function"), index: Type.Integer() },
);
const OF_MESSAGES = { name: A_TEXT, tool_call_id: A_TEXT, annotations: only([]), parsed: Type.Unknown() };
const ANSWER = fields(
  { role: ROLE },
  { ...OF_MESSAGES, content: CONTENT, tool_calls: Type.Array(CALL, { description: "a list" }) },
);
const MESSAGE = byField(
  "role",
  { assistant: ANSWER },
  fields({ role: ROLE, content: CONTENT }, { ...OF_MESSAGES, tool_calls: only([]) }),
);

function toMessage({ role, content, tool_calls = [], tool_call_id }: Static<typeof MESSAGE>): SentMessage {
  const toolCalls = tool_calls.map(({ id, function: called }) => ({
    id,
    name: called.name,
    arguments: called.arguments,
  }));
  return { role: roleOf(role), content: textOf(content), toolCalls, toolCallId: tool_call_id };
}

export const chatCompletions = post(
  "/v1/chat/completions",
  fields(
    { messages: Type.Array(MESSAGE, { minItems: 1, description: "a list of at least one message" }) },
    {
      ...OF_BOTH,
      max_completion_tokens: A_COUNT,
      logprobs: A_FLAG,
      top_logprobs: TOP_LOGPROBS,
      tools: Type.Array(
        fields({ type: only("function"), function: fields({ name: A_TOOL_NAME }, FUNCTION) }, {}),
        { description: "a list" },
      ),
      tool_choice: textOr(
        oneOf("auto", "none", "required"),
        fields({ type: only("function"), function: fields({ name: A_TEXT }, {}) }, {}),
      ),
      parallel_tool_calls: A_FLAG,
      modalities: only(["text"]),
    },
  ),
  (exchange) => {
    const { body } = exchange;
    if (body.top_logprobs && !body.logprobs)
      throw new RequestError("invalid_request", "top_logprobs needs logprobs: true", "top_logprobs");
    return complete(exchange, CHAT, {
      parameter: "messages",
      inputs: [body.messages.map(toMessage)],
      n: body.n,
      maxTokens: body.max_completion_tokens ?? body.max_tokens,
      logprobs: body.logprobs ? (body.top_logprobs ?? 0) : undefined,
      schema: schemaOf(body.response_format),
      tools: body.tools?.map(({ function: { strict: _, ...tool } }) => tool),
      toolChoice: typeof body.tool_choice === "object" ? body.tool_choice.function : body.tool_choice,
      parallelToolCalls: body.parallel_tool_calls,
    });
  },
);
