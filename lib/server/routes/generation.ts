// What the routes that generate have in common: their parameters, and running a request's prompts.
import { setMaxListeners } from "node:events";
import { type Static, Type } from "@sinclair/typebox";
import pLimit from "p-limit";
import { cacheKey } from "../../files/cache.js";
import type { Delta } from "../../models/generation/generation.js";
import { MOST_LOGPROBS } from "../../models/generation/options.js";
import { type Constraints, offeredTools, readConstraints } from "../../models/grammar/grammar.js";
import type { GenerateOptions, Logprobs } from "../../models/index.js";
import { TOOL_CHECKS, TOOL_NAME } from "../../models/tools/tool.js";
import type { ServedModel } from "../dispatcher.js";
import { RequestError } from "../errors.js";
import { inOwnTurn } from "../pacing.js";
import type { Ending, Prompt } from "../threads/board.js";
import type { SentCall, SentMessage } from "../threads/tokenizer.js";
import { caughtUp } from "./events.js";
import { A_FLAG, A_TEXT, between, type Exchange, fields, only, wholeBetween } from "./route.js";

const MOST_STOP_STRINGS = 16;
const STOP_STRING = Type.String({ minLength: 1, maxLength: 1000 });
const MOST_CHOICES = 128;
/** So that one request does not take every seat. */
const CHOICES_AT_ONCE = 8;
/** Each takes some 100 bytes until the answer has gone. */
const MOST_LOGPROBS_IN_ALL = 2 ** 18;

export const AN_OBJECT = Type.Unsafe<object>({ type: "object", description: "an object" });
export const TOP_LOGPROBS = wholeBetween(0, MOST_LOGPROBS);
export const A_TOOL_NAME = Type.String({
  pattern: TOOL_NAME.source,
  description: "up to 128 letters, digits, dots, dashes and underscores",
});
/** Arguments always fit their schema, so `strict` changes nothing. */
export const FUNCTION = { description: A_TEXT, parameters: AN_OBJECT, strict: A_FLAG };
export const NAMED_SCHEMA = { name: A_TEXT, description: A_TEXT, strict: A_FLAG };
export const ANY_OBJECT = { type: "object" };

/** Requests share prefixes only if they agree in all of these. */
const CACHE_SCOPE = { user: A_TEXT, safety_identifier: A_TEXT, prompt_cache_key: A_TEXT, cache_salt: A_TEXT };

export const SHARED = {
  model: A_TEXT,
  temperature: between(0, 2),
  top_p: between(0, 1),
  top_k: wholeBetween(-1, 2 ** 31),
  min_p: between(0, 1),
  repetition_penalty: Type.Number({
    exclusiveMinimum: 0,
    maximum: 100,
    description: "a number above 0, up to 100",
  }),
  frequency_penalty: between(-2, 2),
  presence_penalty: between(-2, 2),
  logit_bias: Type.Unsafe<Record<string, number>>({
    type: "object",
    additionalProperties: between(-100, 100),
    description: "an object of numbers by token id",
  }),
  seed: Type.Integer({ description: "an integer" }),
  stop: Type.Union([STOP_STRING, Type.Array(STOP_STRING, { maxItems: MOST_STOP_STRINGS })], {
    description: `a string of 1 to 1000 characters, or up to ${MOST_STOP_STRINGS} of them`,
  }),
  stream: A_FLAG,
  stream_options: fields({}, { include_usage: A_FLAG, include_obfuscation: only(false) }),
  ...CACHE_SCOPE,
  // These change nothing.
  metadata: AN_OBJECT,
  service_tier: A_TEXT,
  prompt_cache_retention: A_TEXT,
  store: A_FLAG,
};
export const CHOICES = wholeBetween(1, MOST_CHOICES);

export type SharedBody = Static<ReturnType<typeof fields<Record<never, never>, typeof SHARED>>>;

export interface Wanted extends Constraints, Pick<GenerateOptions, "logprobs"> {
  /** The name under which the client sent the inputs. */
  readonly parameter: string;
  readonly inputs: readonly (string | Uint32Array | SentMessage[])[];
  /** Answers for each input. */
  readonly n?: number;
  readonly maxTokens?: number;
}

/** A request whose prompts have been checked and tokenized. There is one for each choice. */
export interface Job {
  readonly model: ServedModel;
  readonly prompts: readonly Prompt[];
  readonly n: number;
}

/** One answer so far. A call's arguments are JSON, which may have been cut short. */
export interface Choice {
  text: string;
  readonly calls: SentCall[];
  readonly logprobs: Logprobs[];
  finishReason?: Ending["finishReason"];
}

export interface Usage {
  prompt: number;
  cached: number;
  completion: number;
}

export async function prepare(
  { body, dispatcher, signal }: Exchange<SharedBody>,
  wanted: Wanted,
): Promise<Job> {
  const { parameter, inputs, n = 1, maxTokens = Infinity, ...given } = wanted;
  const { maxNewTokens, maxInputs } = dispatcher.settings;
  const model = dispatcher.model("generate", body.model);
  const options = {
    ...(given as GenerateOptions),
    maxTokens: Math.min(maxTokens, maxNewTokens),
    temperature: body.temperature ?? 1,
    topP: body.top_p,
    topK: body.top_k && Math.max(body.top_k, 0),
    minP: body.min_p,
    repetitionPenalty: body.repetition_penalty,
    frequencyPenalty: body.frequency_penalty,
    presencePenalty: body.presence_penalty,
    logitBias: body.logit_bias,
    stop: body.stop,
    cacheKey: cacheKey(Object.keys(CACHE_SCOPE).map((name) => body[name as keyof SharedBody])),
  };
  const choices = inputs.length * n;
  if (n > 1 && choices > maxInputs)
    throw new RequestError(
      "limit_exceeded",
      `n: more than the limit of ${maxInputs} choices in all (--max-inputs)`,
      "n",
    );
  if (
    given.logprobs !== undefined &&
    choices * options.maxTokens * (given.logprobs + 1) > MOST_LOGPROBS_IN_ALL
  ) {
    const problem = `logprobs: the answer could hold more than the limit of ${MOST_LOGPROBS_IN_ALL}. Ask for fewer tokens`;
    throw new RequestError("limit_exceeded", problem, "logprobs");
  }
  if (!TOOL_CHECKS.tools[1](given.tools ?? []))
    throw new RequestError("invalid_request", "tools: two have one name", "tools");
  // Here a bad schema is refused without waiting for a replica.
  if (given.schema !== undefined || given.tools || given.toolChoice)
    await inOwnTurn(() => readConstraints(given));

  const tokenized = await dispatcher.tokenizePrompts(
    model,
    { prompts: inputs, tools: offeredTools(given) },
    parameter,
    signal,
  );
  const seedOf = (choice: number): number | undefined =>
    body.seed === undefined ? undefined : body.seed + choice;
  const prompts = tokenized.flatMap((ids) =>
    Array.from({ length: n }, (_, choice) => ({
      model: model.index,
      ids,
      options: { ...options, seed: seedOf(choice) },
    })),
  );
  return { model, prompts, n };
}

/** `listen` is told of each change to a choice after it is made, and with no delta of its end. */
export async function run(
  { dispatcher, reply, signal: ofRequest }: Exchange<unknown>,
  { prompts, n }: Job,
  listen?: (index: number, choice: Choice, delta?: Delta) => void,
): Promise<{ choices: Choice[]; usage: Usage }> {
  const choices = prompts.map((): Choice => ({ text: "", calls: [], logprobs: [] }));
  const usage = { prompt: 0, cached: 0, completion: 0 };
  const failure = new AbortController();
  const signal = n > 1 ? AbortSignal.any([ofRequest, failure.signal]) : ofRequest;
  setMaxListeners(0, signal);

  async function runOne(prompt: Prompt, index: number): Promise<void> {
    failure.signal.throwIfAborted();
    // Here it holds no seat on a replica.
    await caughtUp(reply, signal);
    const choice = choices[index];
    const ending = await dispatcher.generate(prompt, signal, (delta) => {
      add(choice, delta);
      listen?.(index, choice, delta);
    });
    choice.finishReason = ending.finishReason;
    listen?.(index, choice);
    usage.completion += ending.completionTokens;
    if (index % n > 0) return;
    usage.prompt += prompt.ids.length;
    usage.cached += ending.cachedTokens;
  }
  await pLimit(Math.min(n, CHOICES_AT_ONCE)).map(prompts, (prompt, index) =>
    runOne(prompt, index).catch((error) => failure.abort(error)),
  );
  failure.signal.throwIfAborted();
  reply.request.lifetime.tokens = usage;
  return { choices, usage };
}

function add(choice: Choice, { text = "", call, logprobs = [] }: Delta): void {
  choice.text += text;
  for (const each of logprobs) choice.logprobs.push(each);
  if (!call) return;
  choice.calls[call.index] ??= { id: call.id as string, name: call.name as string, arguments: "" };
  choice.calls[call.index].arguments += call.arguments;
}

export function textOf(content: string | readonly { readonly text: string }[] = ""): string {
  return typeof content === "string" ? content : content.map(({ text }) => text).join("\n");
}

export const roleOf = (role: string): string => (role === "developer" ? "system" : role);

export function logprobsOf(tokens: readonly Logprobs[]): object[] {
  const described = ({ token, logprob, bytes }: Logprobs["top"][number]): object => ({
    token,
    logprob,
    bytes,
  });
  return tokens.map((each) => ({ ...described(each), top_logprobs: each.top.map(described) }));
}
