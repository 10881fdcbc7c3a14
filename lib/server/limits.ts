export interface Limits {
  /** Of one request's body. */
  readonly maxBodyBytes: number;
  /** Texts or prompts in one request. */
  readonly maxInputs: number;
  /** Of all the inputs of one request, before any are cut to the model's length. */
  readonly maxRequestTokens: number;
  /** Generated for one prompt. */
  readonly maxNewTokens: number;
  /** Requests that are waiting, running, or answered but not yet read. */
  readonly maxQueue: number;
  /** Of one batch, unless a single text is longer. */
  readonly maxBatchTokens: number;
  /** At once on one replica. They share its steps and its KV cache. */
  readonly maxGenerations: number;
}

export const DEFAULT_LIMITS: Limits = {
  maxBodyBytes: 2 * 1024 * 1024,
  maxInputs: 2048,
  maxRequestTokens: 300_000,
  maxNewTokens: 1024,
  maxQueue: 256,
  maxBatchTokens: 4096,
  maxGenerations: 32,
};
