import { TenstileError } from "../../errors.js";
import { Thread } from "../../thread.js";
import type { Blueprint, Facts } from "./pipeline.js";
import type { TokenizingMethods as Methods } from "./thread.js";

// Some of the program's own flags, such as --input-type, would keep the thread from starting.
const thread = new Thread<Methods>(new URL("./thread.js", import.meta.url), { execArgv: [] });
/** A thread that has ended has freed everything. */
const release = (key: number): Promise<void> => thread.call("close", { key }).catch(() => {});
const dropped = new FinalizationRegistry(release);
let keys = 0;

/** The way to one tokenizer on the tokenizing thread. */
export class Connection {
  readonly #key = keys++;
  #opening?: Promise<Facts>;
  #exits = thread.exits;
  #isClosed = false;

  constructor(private readonly blueprint: Blueprint) {
    dropped.register(this, this.#key, this);
  }

  /** Loads the tokenizer, unless the thread still has it. */
  open(): Promise<Facts> {
    if (this.#exits !== thread.exits) [this.#opening, this.#exits] = [undefined, thread.exits];
    this.#opening ??= thread.call("open", { key: this.#key, ...this.blueprint });
    return this.#opening;
  }

  async call<Method extends "encodeTexts" | "encodeChat" | "decode">(
    method: Method,
    input: Omit<Parameters<Methods[Method]>[0], "key">,
  ): Promise<Awaited<ReturnType<Methods[Method]>>> {
    if (this.#isClosed) throw new TenstileError("DISPOSED", "tokenize: the model was closed");
    await this.open();
    return await thread.call(method, { key: this.#key, ...input } as Parameters<Methods[Method]>[0]);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    if (dropped.unregister(this)) await release(this.#key);
  }
}
