// What the routes share: the served models, the limits on work, and the way from text to a replica.

import type { Delta } from "../models/generation/generation.js";
import type { HeadName } from "../models/tasks/encoder-model.js";
import { isDeviceFault } from "../support/errors.js";
import type { Thread } from "../support/thread.js";
import { Batcher, countTokens } from "./batcher.js";
import { RequestError } from "./errors.js";
import type { Limits } from "./limits.js";
import { Metrics } from "./metrics.js";
import { MOST_ATTEMPTS, Pool } from "./pool.js";
import type { Replica } from "./replica.js";
import type { Ending, Prompt } from "./threads/board.js";
import type { ModelFacts, Prompts, ServedKind, Texts, TokenizerMethods } from "./threads/tokenizer.js";

export interface ServedModel extends ModelFacts {
  /** What answers call it: its `--served-name`, or else its `--model`. */
  readonly id: string;
  /** Both of those. */
  readonly names: readonly string[];
  readonly index: number;
}

export interface EncodeRequest extends Pick<Texts, "texts" | "query" | "side" | "promptName"> {
  readonly head?: HeadName;
  /** The name under which the client sent the texts. */
  readonly parameter: string;
  /** Whether a text that is too long is cut, rather than refused. By default, as the server was told. */
  readonly truncate?: boolean;
}

export interface Encoded {
  readonly outputs: Float32Array[];
  readonly tokens: number;
  /** How many texts were cut. */
  readonly truncated: number;
}

/** The kinds of model that can do each. */
const PURPOSES = {
  embed: ["embedder"],
  rerank: ["reranker"],
  classify: ["classifier", "reranker"],
  generate: ["generator"],
  tokenize: ["embedder", "reranker", "classifier", "generator"],
} satisfies Record<string, ServedKind[]>;

/** Of a request for each token's state, whose answer is hundreds of times larger than it is. */
const MOST_STATES = 8192;

export class Dispatcher {
  readonly metrics: Metrics;
  /** Requests that are waiting, running, or answered but not yet read. */
  admitted = 0;
  readonly #pool: Pool;
  readonly #batcher: Batcher;

  constructor(
    readonly models: readonly ServedModel[],
    readonly replicas: readonly Replica[],
    readonly settings: Limits & {
      readonly truncate: boolean;
      readonly split?: number;
      readonly dtype?: string;
    },
    readonly tokenizer: Thread<TokenizerMethods>,
  ) {
    this.metrics = new Metrics(this);
    this.#pool = new Pool(replicas, { batch: settings.split ?? 1, generation: settings.maxGenerations });
    this.#batcher = new Batcher(this.#pool, settings.maxBatchTokens);
    this.#batcher.on("batch", (replica, { model, inputs }) => {
      this.metrics.countBatch(replica, models[model], inputs.length, countTokens(inputs));
    });
  }

  /** The model of that name, or with no name the first that can do this. */
  model(purpose: keyof typeof PURPOSES, id?: string): ServedModel {
    const kinds: readonly ServedKind[] = PURPOSES[purpose];
    const able = this.models.filter((model) => kinds.includes(model.kind));
    const found = able.find((model) => id === undefined || model.names.includes(id));
    if (found) return found;
    const named = id === undefined ? "" : ` named ${JSON.stringify(id.slice(0, 200))}`;
    const choices = able.length > 0 ? `. These can: ${able.map((model) => model.id).join(", ")}` : "";
    throw new RequestError("model_not_found", `No model${named} here can ${purpose}${choices}`, "model");
  }

  /** Holds a place in the queue until the work has stopped and its answer, which takes memory too, has gone. */
  admit<Result>(work: () => Promise<Result>, answered: Promise<void>): Promise<Result> {
    const { maxQueue } = this.settings;
    if (this.admitted >= maxQueue)
      throw new RequestError(
        "queue_full",
        `The queue is full at ${maxQueue} requests (--max-queue). Try again`,
      );
    this.admitted++;
    const result = (async () => work())();
    void Promise.allSettled([result, answered]).then(() => this.admitted--);
    return result;
  }

  /** Gives what the model's head makes of each text. */
  async encode(
    model: ServedModel,
    { parameter, truncate = this.settings.truncate, head = "task", ...texts }: EncodeRequest,
    signal: AbortSignal,
  ): Promise<Encoded> {
    const inputs = await this.withinLimits(texts.texts.length, parameter, (budget) =>
      this.tokenizer.call("tokenizeTexts", { folder: model.folder, budget, ...texts }, { signal }),
    );
    const cut = inputs.filter(({ ids, fullLength }) => fullLength > ids.length);
    if (cut.length > 0 && !truncate) {
      const problem = `${parameter}[${inputs.indexOf(cut[0])}] is longer than the model's ${model.maxLength} tokens`;
      throw new RequestError("context_length_exceeded", problem, parameter);
    }
    const tokens = countTokens(inputs);
    if (head === "states" && inputs.length > 1 && tokens > MOST_STATES)
      throw new RequestError(
        "limit_exceeded",
        `${parameter}: more than the limit of ${MOST_STATES} tokens' states`,
        parameter,
      );
    return {
      outputs: await this.#batcher.submit({ model: model.index, head, inputs }, signal),
      tokens,
      truncated: cut.length,
    };
  }

  async tokenizePrompts(
    { folder, maxLength }: ServedModel,
    request: Pick<Prompts, "prompts" | "tools">,
    parameter: string,
    signal: AbortSignal,
  ): Promise<Uint32Array[]> {
    const inputs = await this.withinLimits(request.prompts.length, parameter, (budget) =>
      this.tokenizer.call("tokenizePrompts", { folder, budget, ...request }, { signal }),
    );
    const all = inputs.map(({ ids }) => ids);
    const tooLong = all.find((ids) => ids.length >= maxLength);
    if (!tooLong) return all;
    const problem = `${parameter}: ${tooLong.length} tokens leave no room in the model's context of ${maxLength}`;
    throw new RequestError("context_length_exceeded", problem, parameter);
  }

  /** Starts again on another replica if the device fails before any text has been given out. */
  async generate(prompt: Prompt, signal: AbortSignal, onDelta: (delta: Delta) => void): Promise<Ending> {
    let begun = false;
    const clocks = this.metrics.timeGeneration(this.models[prompt.model]);
    const report = (delta: Delta): void => {
      if (!begun) clocks.begun();
      begun = true;
      onDelta(delta);
    };
    for (let attempt = 1; ; attempt++) {
      const { replica, release } = await this.#pool.acquire("generation", signal);
      if (attempt === 1) clocks.seated();
      try {
        const ending = await replica.generate(prompt, { signal, report });
        this.metrics.countGeneration(this.models[prompt.model], prompt.ids.length, ending);
        return ending;
      } catch (error) {
        if (begun || !isDeviceFault(error) || attempt === MOST_ATTEMPTS) throw error;
      } finally {
        release();
      }
    }
  }

  /** Tokenizes a request's inputs, if they are within the limits. */
  async withinLimits<Result>(
    count: number,
    parameter: string,
    tokenize: (budget: number) => Promise<Result | undefined>,
  ): Promise<Result> {
    const { maxInputs, maxRequestTokens } = this.settings;
    const excess = (limit: string): RequestError =>
      new RequestError("limit_exceeded", `${parameter}: more than the limit of ${limit}`, parameter);
    if (count > maxInputs) throw excess(`${maxInputs} inputs (--max-inputs)`);
    const inputs = await tokenize(maxRequestTokens);
    if (!inputs) throw excess(`${maxRequestTokens} tokens in all (--max-request-tokens)`);
    return inputs;
  }
}
