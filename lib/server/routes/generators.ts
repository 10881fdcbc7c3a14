// OpenAI's /v1/completions and /v1/chat/completions.
import { randomUUID } from "node:crypto";
import { type Static, Type } from "@sinclair/typebox";
import type { Message } from "../../models/index.js";
import { RequestError } from "../errors.js";
import type { Prompt } from "../threads/board.js";
import { caughtUp, sendEvents } from "./events.js";
import {
  A_COUNT,
  A_FLAG,
  A_TEXT,
  type Exchange,
  fields,
  listOf,
  only,
  post,
  sendRows,
  TEXTS,
} from "./route.js";

const MOST_STOP_STRINGS = 16;
const STOP_STRING = Type.String({ minLength: 1, maxLength: 1000 });

const SHARED = {
  model: A_TEXT,
  max_tokens: A_COUNT,
  temperature: Type.Number({ minimum: 0, maximum: 2, description: "a number from 0 to 2" }),
  top_p: Type.Number({ minimum: 0, maximum: 1, description: "a number from 0 to 1" }),
  seed: Type.Integer({ description: "an integer" }),
  stop: Type.Union([STOP_STRING, Type.Array(STOP_STRING, { maxItems: MOST_STOP_STRINGS })], {
    description: `a string of 1 to 1000 characters, or up to ${MOST_STOP_STRINGS} of them`,
  }),
  stream: A_FLAG,
  stream_options: fields({}, { include_usage: A_FLAG, include_obfuscation: only(false) }),
  user: A_TEXT,
  n: only(1),
  frequency_penalty: only(0),
  presence_penalty: only(0),
  logit_bias: only({}),
  logprobs: only(false),
};

const MESSAGE = fields(
  {
    role: Type.Unsafe<string>({
      enum: ["system", "developer", "user", "assistant"],
      description: "system, developer, user or assistant",
    }),
    content: Type.Union([Type.String(), Type.Array(fields({ type: only("text"), text: A_TEXT }, {}))], {
      description: 'a string, or parts of type "text" (other types are not supported)',
    }),
  },
  { tool_calls: only([]), annotations: only([]) },
);

type Body = Static<ReturnType<typeof fields<Record<never, never>, typeof SHARED>>>;

/** How the two routes differ in their answers. */
interface Dialect {
  readonly parameter: string;
  readonly idPrefix: string;
  readonly objects: readonly [whole: string, chunk: string];
  whole(text: string): object;
  piece(text: string, isFirst: boolean): object;
}

const TEXT: Dialect = {
  parameter: "prompt",
  idPrefix: "cmpl",
  objects: ["text_completion", "text_completion"],
  whole: (text) => ({ text }),
  piece: (text) => ({ text }),
};

const CHAT: Dialect = {
  parameter: "messages",
  idPrefix: "chatcmpl",
  objects: ["chat.completion", "chat.completion.chunk"],
  whole: (content) => ({ message: { role: "assistant", content, refusal: null } }),
  piece: (content, isFirst) => ({ delta: isFirst ? { role: "assistant", content } : { content } }),
};

/** Takes the text of a prompt's choice as it comes, and then why it ended. */
type Listener = (index: number, text: string, finishReason?: string) => void;

function choice(index: number, content: object, finishReason?: string): object {
  return { index, ...content, logprobs: null, finish_reason: finishReason ?? null };
}

function optionsOf({ body, dispatcher }: Exchange<Body>, defaultMaxTokens: number): Prompt["options"] {
  const { maxNewTokens } = dispatcher.settings;
  const {
    max_tokens: maxTokens = Math.min(defaultMaxTokens, maxNewTokens),
    temperature = 1,
    top_p,
    seed,
    stop,
  } = body;
  if (maxTokens > maxNewTokens) {
    const problem = `max_tokens: ${maxTokens} is more than the limit of ${maxNewTokens} (--max-new-tokens)`;
    throw new RequestError("limit_exceeded", problem, "max_tokens");
  }
  return { maxTokens, temperature, topP: top_p, seed, stop };
}

/** Runs the prompts one after another, and gives OpenAI's `usage`. */
async function runPrompts(
  { dispatcher, reply, signal }: Exchange<Body>,
  prompts: readonly Prompt[],
  listen: Listener,
): Promise<object> {
  const usage = { prompt_tokens: 0, completion_tokens: 0 };
  for (const [index, prompt] of prompts.entries()) {
    // Here it holds no seat on a replica.
    await caughtUp(reply, signal);
    const { completionTokens, finishReason } = await dispatcher.generate(prompt, signal, (text) =>
      listen(index, text),
    );
    listen(index, "", finishReason);
    usage.prompt_tokens += prompt.ids.length;
    usage.completion_tokens += completionTokens;
  }
  return { ...usage, total_tokens: usage.prompt_tokens + usage.completion_tokens };
}

async function complete(
  exchange: Exchange<Body>,
  dialect: Dialect,
  inputs: readonly (string | Message[])[],
  options: Prompt["options"],
): Promise<unknown> {
  const { body, dispatcher, reply, signal } = exchange;
  const model = dispatcher.model("generator", body.model);
  const tokenized = await dispatcher.tokenizePrompts(model, inputs, dialect.parameter, signal);
  const prompts = tokenized.map((ids) => ({ model: model.index, ids, options }));
  const envelope = {
    id: `${dialect.idPrefix}-${randomUUID()}`,
    object: dialect.objects[body.stream ? 1 : 0],
    created: Math.floor(Date.now() / 1000),
    model: model.id,
  };
  const texts = prompts.map(() => "");

  if (body.stream) {
    await sendEvents(reply, async (send) => {
      const usage = await runPrompts(exchange, prompts, (index, text, finishReason) => {
        send({
          ...envelope,
          choices: [choice(index, dialect.piece(text, texts[index] === ""), finishReason)],
        });
        texts[index] += text;
      });
      if (body.stream_options?.include_usage) send({ ...envelope, choices: [], usage });
    });
    return undefined;
  }

  const choices: object[] = [];
  const usage = await runPrompts(exchange, prompts, (index, text, finishReason) => {
    texts[index] += text;
    if (finishReason) choices.push(choice(index, dialect.whole(texts[index]), finishReason));
  });
  const before = `${JSON.stringify({ ...envelope, usage }).slice(0, -1)},"choices":`;
  return sendRows(reply, choices, (row) => row, [before, "}"]);
}

/** OpenAI's default for this route. */
const COMPLETION_TOKENS = 16;

export const completions = post(
  "/v1/completions",
  fields({ prompt: TEXTS }, { ...SHARED, best_of: only(1), echo: only(false), suffix: only("") }),
  (exchange) =>
    complete(exchange, TEXT, listOf(exchange.body.prompt), optionsOf(exchange, COMPLETION_TOKENS)),
);

function toMessage({ role, content }: Static<typeof MESSAGE>): Message {
  return {
    role: role === "developer" ? "system" : role,
    content: typeof content === "string" ? content : content.map(({ text }) => text).join("\n"),
  };
}

export const chatCompletions = post(
  "/v1/chat/completions",
  fields(
    { messages: Type.Array(MESSAGE, { minItems: 1, description: "a list of at least one message" }) },
    {
      ...SHARED,
      max_completion_tokens: A_COUNT,
      response_format: only({ type: "text" }),
      tools: only([]),
      tool_choice: only("none"),
      store: only(false),
    },
  ),
  (exchange) => {
    const { body } = exchange;
    body.max_tokens = body.max_completion_tokens ?? body.max_tokens;
    return complete(exchange, CHAT, [body.messages.map(toMessage)], optionsOf(exchange, Infinity));
  },
);
