import { AsyncLocalStorage } from "node:async_hooks";
import { isPlainObject } from "../support/arguments.js";
import { expected } from "../support/errors.js";

interface Scope {
  readonly parent?: Scope;
  /** Undefined once the scope has ended. */
  made?: Set<Disposable>;
}

const current = new AsyncLocalStorage<Scope | undefined>();
let openScopes = 0;

const owners = new WeakMap<Disposable, Scope>();

/** Has the innermost scope that is still open dispose of a tensor. */
export function track(tensor: Disposable, innermost = current.getStore()): void {
  let owner = innermost;
  while (owner && !owner.made) owner = owner.parent;
  if (owner?.made?.add(tensor)) owners.set(tensor, owner);
}

export function untrack(tensor: Disposable): void {
  owners.get(tensor)?.made?.delete(tensor);
}

/** Runs work that outlives its caller, so that no scope of the caller's disposes of its tensors. */
export function outsideScopes<T>(fn: () => T): T {
  return openScopes === 0 ? fn() : current.run(undefined, fn);
}

/** Runs `fn`, sync or async, and disposes every tensor that it made but those in its result. */
export function scope<T>(fn: () => T): T {
  if (typeof fn !== "function") throw expected("scope", "a function", fn);
  const made = new Set<Disposable>();
  const own: Scope = { parent: current.getStore(), made };
  openScopes++;

  function end<Result>(result?: Result): Result {
    own.made = undefined;
    const kept = contentsOf(result);
    for (const tensor of made) {
      if (kept.has(tensor)) track(tensor, own);
      else tensor[Symbol.dispose]();
    }
    made.clear();
    // Following async calls slows every promise in the process, so it stops when it is not needed.
    if (--openScopes === 0) current.disable();
    return result as Result;
  }
  function fail(error: unknown): never {
    end();
    throw error;
  }

  try {
    const result = current.run(own, fn);
    return result instanceof Promise ? (result.then(end, fail) as T) : end(result);
  } catch (error) {
    return fail(error);
  }
}

/** A result, and everything in its arrays, plain objects, maps and sets. */
function contentsOf(result: unknown): Set<unknown> {
  const contents = new Set([result]);
  for (const item of contents) {
    const isCollection = Array.isArray(item) || item instanceof Map || item instanceof Set;
    const children = isCollection ? item.values() : Object.values(isPlainObject(item) ? item : {});
    for (const child of children) if (typeof child === "object") contents.add(child);
  }
  return contents;
}
