// The way from a model's generations to its grammar thread.
import type { Guide } from "../../engine/sequence.js";
import { TenstileError } from "../../support/errors.js";
import { serially } from "../../support/serial.js";
import { Thread } from "../../support/thread.js";
import type { Vocabulary } from "../tokenizing/vocabulary.js";
import type { Grammar } from "./grammar.js";
import type { GrammarMethods } from "./thread.js";

type GrammarThread = Thread<GrammarMethods>;

/** A schema's size is checked beforehand, but no count foretells every slow one. */
const DEADLINE_MS = 20_000;
const LONGEST_IDLE_MS = 300_000;

/** Requests take turns. A thread that fails is ended, and each answer is then replayed on the next. */
export class Guides {
  readonly #enqueue = serially();
  #thread?: GrammarThread;
  #idling?: NodeJS.Timeout;
  #answers = 0;

  constructor(private readonly endIds: readonly number[]) {}

  guide(grammar: Grammar, vocabulary: Vocabulary): Guide {
    const answer = this.#answers++;
    let known: { readonly thread: GrammarThread; tokens: number } | undefined;
    let isClosed = false;
    const advance = async (
      thread: GrammarThread,
      tokens: readonly number[],
    ): Promise<Uint32Array | undefined> => {
      if (known?.thread !== thread) {
        await thread.call("begin", { answer, grammar });
        known = { thread, tokens: 0 };
      }
      const fresh = tokens.slice(known.tokens);
      known.tokens = tokens.length;
      return thread.call("advance", { answer, tokens: fresh });
    };
    const allowedAfter: Guide["allowedAfter"] = (tokens) =>
      this.#enqueue(async () =>
        isClosed ? undefined : this.#onThread(vocabulary, (thread) => advance(thread, tokens)),
      );
    const close = (): void => {
      if (isClosed) return;
      isClosed = true;
      this.#enqueue(
        async () => known?.thread === this.#thread && this.#thread?.call("end", { answer }),
      ).catch(() => {});
    };
    return { allowedAfter, close };
  }

  async close(): Promise<void> {
    const thread = this.#thread;
    this.#thread = undefined;
    await thread?.close();
  }

  async #onThread<Result>(
    vocabulary: Vocabulary,
    work: (thread: GrammarThread) => Promise<Result>,
  ): Promise<Result> {
    this.#idling = this.#idling?.refresh() ?? setTimeout(() => this.close(), LONGEST_IDLE_MS).unref();
    let isLate = false;
    const deadline = setTimeout(() => {
      isLate = true;
      void this.close();
    }, DEADLINE_MS);
    try {
      const isNew = !this.#thread;
      const thread =
        this.#thread ?? new Thread<GrammarMethods>(new URL("./thread.js", import.meta.url), { execArgv: [] });
      this.#thread = thread;
      if (isNew) await thread.call("open", { vocabulary, endIds: this.endIds });
      return await work(thread);
    } catch (cause) {
      if (cause instanceof TenstileError && cause.code === "UNSUPPORTED") throw cause;
      // XGrammar aborts at an error, and is then in no state to go on.
      await this.close();
      const reason = isLate ? `it took over ${DEADLINE_MS / 1000} seconds` : (cause as Error).message;
      throw new TenstileError("INVALID_ARGUMENT", `generate: the schema cannot be enforced: ${reason}`, {
        cause,
      });
    } finally {
      clearTimeout(deadline);
    }
  }
}
