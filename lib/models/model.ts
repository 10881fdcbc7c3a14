import { limitMethods } from "../arguments.js";
import { TenstileError } from "../errors.js";
import type { Device, Tensor } from "../index.js";
import type { Placement } from "./files/weights.js";
import type { Tokenizer } from "./tokenizer.js";

export const A_FUNCTION = ["a function", (value: unknown) => typeof value === "function"] as const;
export const A_SIGNAL = ["an AbortSignal", (value: unknown) => value instanceof AbortSignal] as const;

/** A model whose files are all on this machine, and whose weights have not been read. */
export interface Opened<Kind extends string, Model> {
  readonly kind: Kind;
  /** Opening this gives the same model, with no network. */
  readonly folder: string;
  readonly maxLength: number;
  readonly tokenizer: Tokenizer;
  load(placement: Placement): Promise<Model>;
}

/** What every kind of model has: weights on a device, until it is closed. */
export abstract class LoadedModel {
  readonly device: Device;
  /** The most tokens that it takes in one sequence. */
  readonly maxLength: number;
  /** @internal */
  readonly tokenizer: Tokenizer;
  #weights?: readonly Tensor[];

  /** @internal */
  constructor(weights: readonly Tensor[], { maxLength, tokenizer }: Opened<string, unknown>) {
    this.device = weights[0].device;
    this.maxLength = maxLength;
    this.tokenizer = tokenizer;
    this.#weights = weights;
  }

  /** Frees the weights and the tokenizer. The device stays open. Work that is under way rejects at its next step. */
  async close(): Promise<void> {
    for (const weight of this.#weights ?? []) weight.dispose();
    this.#weights = undefined;
    await this.tokenizer.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal */
  checkOpen(where: string): void {
    if (!this.#weights) throw new TenstileError("DISPOSED", `${where}: the model was closed`);
  }
}

limitMethods(LoadedModel.prototype, { close: 0 });
