import { TenstileError } from "../../support/errors.js";
import { Thread } from "../../support/thread.js";
import { type Blueprint, blueprintOf, type Source } from "./blueprint.js";
import type { Facts } from "./pipeline.js";
import type { Service } from "./service.js";

/** Where tokenizers are held. */
type Host = Pick<Thread<Service>, "call" | "exits">;

/** A tokenizer.json of up to this many bytes loads quickly, and is small enough to be held twice. */
const SMALL_FILE = 2 ** 20;
/** The ids of this many characters are read out in a few milliseconds. */
const SHORT_TEXT = 2 ** 15;

const OPTIONS = {
  // Some of the program's own flags, such as --input-type, would keep the thread from starting.
  execArgv: [],
  // Reading a vocabulary would grow this part of the heap for good.
  resourceLimits: { maxYoungGenerationSizeMb: 3 },
};

const thread = new Thread<Service>(new URL("./thread.js", import.meta.url), OPTIONS);
// Asking the loader each time would show in a small model's time for a sentence.
let imported: Promise<{ service: Service }> | undefined;
const here: Host = {
  exits: 0,
  async call(method, input, call = {}) {
    imported ??= import("./service.js");
    const { service } = await imported;
    return (await service[method](input as never, call as never)) as never;
  },
};

function blueprintOffLoop(source: Source): Promise<Blueprint> {
  const entry = new URL("./blueprint-thread.js", import.meta.url);
  const reader = new Thread<{ blueprintOf: typeof blueprintOf }>(entry, OPTIONS);
  thread.start();
  return reader.call("blueprintOf", source).finally(() => void reader.close());
}

interface Copy {
  readonly key: number;
  readonly facts: Promise<Facts>;
  /** The host's, when it was loaded. A later exit has lost it. */
  readonly exits: number;
}

type Copies = Map<Host, Copy>;

async function release(copies: Copies): Promise<void> {
  const closing = [...copies].map(([host, { key, facts }]) => facts.then(() => host.call("close", { key })));
  await Promise.allSettled(closing);
}

const dropped = new FinalizationRegistry(release);
let keys = 0;

/**
 * The way to one tokenizer. It works on the tokenizing thread, but a small one takes short texts here, since the trip
 * there would add a tenth to a small model's time for a sentence.
 */
export class Connection {
  readonly #copies: Copies = new Map();
  #isClosed = false;

  private constructor(
    readonly blueprint: Blueprint,
    private readonly home: Host,
  ) {
    dropped.register(this, this.#copies, this);
  }

  static async open(source: Source): Promise<[Connection, Facts]> {
    const connection =
      source.json.length <= SMALL_FILE
        ? new Connection(blueprintOf(source), here)
        : new Connection(await blueprintOffLoop(source), thread);
    return [connection, await connection.#copyOn(connection.home).facts];
  }

  async call<Method extends Exclude<keyof Service, "open" | "close">>(
    method: Method,
    input: Omit<Parameters<Service[Method]>[0], "key">,
    characters = 0,
    signal?: AbortSignal,
  ): Promise<Awaited<ReturnType<Service[Method]>>> {
    if (this.#isClosed) throw new TenstileError("DISPOSED", "tokenize: the model was closed");
    const isShort = characters <= SHORT_TEXT;
    const host = isShort ? this.home : thread;
    // Only a long text waits its turn. Node would warn of many calls that listen to the caller's own signal.
    const call = { signal: isShort || !signal ? undefined : AbortSignal.any([signal]) };
    const { key, facts } = this.#copyOn(host);
    await facts;
    return await host.call(method, { key, ...input } as Parameters<Service[Method]>[0], call);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    if (dropped.unregister(this)) await release(this.#copies);
  }

  #copyOn(host: Host): Copy {
    const known = this.#copies.get(host);
    if (known?.exits === host.exits) return known;
    const key = keys++;
    const copy = { key, facts: host.call("open", { key, ...this.blueprint }), exits: host.exits };
    this.#copies.set(host, copy);
    return copy;
  }
}
