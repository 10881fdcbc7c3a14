// The thread that runs XGrammar for one model. Compiling a grammar can take seconds.
import { createRequire } from "node:module";
import type * as XGrammar from "@mlc-ai/web-xgrammar";
import { LRUCache } from "lru-cache";
import { TenstileError } from "../../support/errors.js";
import { answerCalls } from "../../support/thread.js";
import { bytesOf, type Vocabulary } from "../tokenizing/vocabulary.js";
import type { Grammar } from "./grammar.js";
import { StringCounter } from "./lengths.js";
import { MARK, markOf } from "./rules.js";

// The package is a script for browsers, which calls itself a module and expects these two in Node.
const require = createRequire(import.meta.url);
Object.assign(globalThis, { require, __filename: require.resolve("@mlc-ai/web-xgrammar") });
await import("@mlc-ai/web-xgrammar");
const { GrammarCompiler, GrammarMatcher, TokenizerInfo }: typeof XGrammar = Reflect.get(
  globalThis,
  "xgrammar",
);

/** Three tokens follow the model's own: the end, a mark's start, and what only free text allows. */
const EXTRA_TOKENS = ["", MARK, MARK + MARK];

interface Progress {
  readonly matcher: XGrammar.GrammarMatcher;
  readonly lengths: Grammar["lengths"];
  /** While it is in a string of bounded length. */
  counter?: StringCounter;
}

let model: { vocabulary: Vocabulary; endIds: readonly number[]; compiler: XGrammar.GrammarCompiler };
const compiled = new LRUCache<string, XGrammar.CompiledGrammar>({ max: 16, dispose: (old) => old.dispose() });
const answers = new Map<number, Progress>();

async function open({ vocabulary, endIds }: Omit<typeof model, "compiler">): Promise<void> {
  const count = vocabulary.ends.length;
  const tokens = Array.from({ length: count }, (_, id) => {
    const bytes = bytesOf(vocabulary, id);
    // It never allows an empty token. It takes bytes in place of strings, whatever its types say.
    return endIds.includes(id) || bytes.includes(MARK.charCodeAt(0)) ? "" : (bytes as unknown as string);
  });
  const all = [...tokens, ...EXTRA_TOKENS];
  const info = await TokenizerInfo.createTokenizerInfo(all, "raw", false, all.length, [count]);
  model = { vocabulary, endIds, compiler: await GrammarCompiler.createGrammarCompiler(info, false) };
}

function compile({ ebnf, trigger }: Grammar): Promise<XGrammar.CompiledGrammar> {
  if (trigger === undefined) return model.compiler.compileGrammar(ebnf);
  const tags = [{ type: "tag", begin: trigger, content: { type: "grammar", grammar: ebnf }, end: "" }];
  const format = { type: "triggered_tags", triggers: [trigger], tags, stop_after_first: true };
  return model.compiler.compileStructuralTag({ type: "structural_tag", format });
}

async function begin({ answer, grammar }: { answer: number; grammar: Grammar }): Promise<void> {
  const key = `${grammar.trigger}\n${grammar.ebnf}`;
  const found = compiled.get(key) ?? (await compile(grammar));
  compiled.set(key, found);
  answers.set(answer, {
    matcher: await GrammarMatcher.createGrammarMatcher(found),
    lengths: grammar.lengths,
  });
}

const has = (mask: Uint32Array, id: number): boolean => Boolean((mask[id >> 5] >>> (id & 31)) & 1);

/** Takes the mark of a bounded string by itself, if one comes next. */
async function nextMask(progress: Progress): Promise<Uint32Array> {
  const { matcher, lengths } = progress;
  const count = model.vocabulary.ends.length;
  const mask = new Uint32Array((await matcher.getNextTokenBitmask()).buffer);
  if (!has(mask, count + 1) || has(mask, count + 2)) return mask;
  progress.counter = new StringCounter(
    lengths[lengths.findIndex((_, index) => matcher._acceptString(markOf(index)))],
  );
  return nextMask(progress);
}

/** Gives what may follow these further tokens of an answer. See `Guide`. */
async function advance({
  answer,
  tokens,
}: {
  answer: number;
  tokens: readonly number[];
}): Promise<Uint32Array | undefined> {
  const progress = answers.get(answer) as Progress;
  const { vocabulary, endIds } = model;
  let mask: Uint32Array | undefined;
  for (const id of tokens) {
    if (!progress.matcher.acceptToken(id))
      throw new Error(`The grammar refused the token ${id}, which it had allowed`);
    progress.counter?.add(bytesOf(vocabulary, id));
    if (progress.counter?.isClosed) progress.counter = undefined;
    mask = await nextMask(progress);
  }
  mask ??= await nextMask(progress);
  progress.counter?.restrict(mask, vocabulary);

  const count = vocabulary.ends.length;
  const mayEnd = has(mask, count);
  for (let id = count; id < count + EXTRA_TOKENS.length; id++) mask[id >> 5] &= ~(1 << (id & 31));
  if (!mask.some(Boolean)) {
    if (mayEnd) return undefined;
    throw new TenstileError(
      "UNSUPPORTED",
      "generate: no token of this model goes on with a text that fits the schema",
    );
  }
  if (mayEnd) for (const id of endIds) mask[id >> 5] |= 1 << (id & 31);
  return mask;
}

function end({ answer }: { answer: number }): void {
  answers.get(answer)?.matcher.dispose();
  answers.delete(answer);
}

const methods = { open, begin, advance, end };
export type GrammarMethods = typeof methods;
answerCalls(methods);
