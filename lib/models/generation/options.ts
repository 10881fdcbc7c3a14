import {
  A_BOOLEAN,
  A_COUNT,
  A_FRACTION,
  A_NON_NEGATIVE,
  A_NUMBER,
  A_POSITIVE,
  A_SIGNAL,
  A_STRING,
  ANYTHING,
  checkOptions,
  isPlainObject,
} from "../../support/arguments.js";
import { expected } from "../../support/errors.js";
import { TOOL_CHECKS, type Tool, type ToolChoice } from "../tools/tool.js";

/** The options of `generate`. Where one is not given, the model's generation_config.json decides. */
export interface GenerateOptions {
  /** The most tokens to generate, which is 256 if the model does not say. A full context also ends the text. */
  readonly maxTokens?: number;
  /** Divides the logits. With 0, as for a model that does not ask for sampling, the likeliest token is always taken. */
  readonly temperature?: number;
  /** Draws only from this many of the likeliest tokens, or with 0 from all. */
  readonly topK?: number;
  /** Draws only from the fewest likeliest tokens whose probabilities add up to this. */
  readonly topP?: number;
  /** Draws only from the tokens that are at least this share as likely as the likeliest. */
  readonly minP?: number;
  /** Above 1, it makes each token of the prompt or the answer less likely. */
  readonly repetitionPenalty?: number;
  /** Taken from the logit of each token that the answer has. */
  readonly presencePenalty?: number;
  /** The same, for each time that it has it. */
  readonly frequencyPenalty?: number;
  /** Numbers to add to the logits, by token id. */
  readonly logitBias?: Readonly<Record<number, number>>;
  /** Fills `answer.logprobs`, with this many of the likeliest tokens at each place: 0 to 20. */
  readonly logprobs?: number;
  /** A whole number. The same seed gives the same text on the same device. By default it is random. */
  readonly seed?: number;
  /** The text ends before the first of these strings that turns up. */
  readonly stop?: string | readonly string[];
  /** A JSON Schema. The text is JSON that fits it, unless `maxTokens` or `stop` cuts it short. */
  readonly schema?: object | true;
  /** For a chat. The model's calls are in `answer.toolCalls`, and not in the text. */
  readonly tools?: readonly Tool[];
  /** It is "auto" by default. */
  readonly toolChoice?: ToolChoice;
  /** With false, an answer has at most one call. */
  readonly parallelToolCalls?: boolean;
  /** Only generations with the same key share prefixes. Give each user one, so that none can time another's prompts. */
  readonly cacheKey?: string;
  /** Stops the work, and makes the iteration reject with the signal's reason. */
  readonly signal?: AbortSignal;
}

export const MOST_LOGPROBS = 20;
/** Far beyond any logit, and too small to overflow one. */
const LARGEST_BIAS = 1e9;

const isStop = (stop: unknown): boolean => typeof stop === "string" && stop !== "" && stop.isWellFormed();
const isUpTo =
  (most: number) =>
  (value: unknown): boolean =>
    Number.isInteger(value) && Number(value) >= 0 && Number(value) <= most;

const CHECKS = {
  maxTokens: A_COUNT,
  temperature: A_NON_NEGATIVE,
  topK: ["a whole number from 0", isUpTo(Infinity)],
  topP: A_FRACTION,
  minP: A_FRACTION,
  repetitionPenalty: A_POSITIVE,
  presencePenalty: A_NUMBER,
  frequencyPenalty: A_NUMBER,
  logitBias: ["an object of numbers by token id", isPlainObject],
  logprobs: [`a whole number from 0 to ${MOST_LOGPROBS}`, isUpTo(MOST_LOGPROBS)],
  seed: ["a whole number", Number.isInteger],
  stop: ["a string or an array of strings, none empty", (value: unknown) => [value].flat().every(isStop)],
  schema: ANYTHING,
  ...TOOL_CHECKS,
  parallelToolCalls: A_BOOLEAN,
  cacheKey: A_STRING,
  signal: A_SIGNAL,
} as const;

/** Leaves out those that are undefined. */
export function checkGenerateOptions(options: GenerateOptions, vocabSize: number): GenerateOptions {
  const { logitBias = {} } = checkOptions("generate", options, CHECKS);
  for (const [id, bias] of Object.entries(logitBias)) {
    if (!/^\d+$/.test(id) || Number(id) >= vocabSize)
      throw expected("generate", `a logit bias for an id below ${vocabSize}`, id);
    if (typeof bias !== "number" || !(bias <= LARGEST_BIAS))
      throw expected("generate", `a logit bias of at most ${LARGEST_BIAS}`, bias);
  }
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}
