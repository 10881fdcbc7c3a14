import type { Device, Tensor } from "../../index.js";
import type { PoolingName } from "../../nn/pooling.js";
import { limitMethods } from "../../support/arguments.js";
import { TenstileError } from "../../support/errors.js";
import type { Destination, Loaded, Loading } from "../checkpoint.js";
import type { Tokenizer } from "../tokenizer.js";

/** What a task is told before any weight is downloaded. */
export interface Opening extends Destination {
  readonly pooling?: PoolingName;
}

/** A model whose files are all on this machine, and whose weights have not been read. */
export interface Opened<Kind extends string, Model> {
  readonly kind: Kind;
  /** Opening this gives the same model, with no network. */
  readonly folder: string;
  readonly maxLength: number;
  readonly tokenizer: Tokenizer;
  load(loading: Loading): Promise<Model>;
}

/** What every kind of model has: weights on a device, until it is closed. */
export abstract class LoadedModel {
  /** The device that holds the weights and runs the model, or the first of them. */
  readonly device: Device;
  /** Each of the devices that it is split over. */
  readonly devices: readonly Device[];
  /** The most tokens that the model takes in one sequence, special tokens included. */
  readonly maxLength: number;
  /** @internal */
  readonly tokenizer: Tokenizer;
  #weights?: readonly Tensor[];

  /** @internal */
  constructor({ stages, tensors }: Loaded<unknown>, { maxLength, tokenizer }: Opened<string, unknown>) {
    this.devices = stages.map(({ device }) => device);
    this.device = this.devices[0];
    this.maxLength = maxLength;
    this.tokenizer = tokenizer;
    this.#weights = tensors;
  }

  /** Frees the weights and the tokenizer. The device stays open. Work that is under way rejects at its next step. */
  async close(): Promise<void> {
    const weights = this.#weights ?? [];
    this.#weights = undefined;
    await this.stopWork?.();
    for (const weight of weights) weight.dispose();
    await this.tokenizer.close();
  }

  /** Closes the model at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal */
  protected stopWork?(): Promise<void>;

  /** @internal */
  checkOpen(where: string): void {
    if (!this.#weights) throw new TenstileError("DISPOSED", `${where}: the model was closed`);
  }
}

limitMethods(LoadedModel.prototype, { close: 0 });
