import { LRUCache } from "lru-cache";
import { expected } from "../support/errors.js";
import { Recording } from "./recording.js";
import { isTracing } from "./storage.js";
import { Tracer } from "./tracer.js";
import { signatureOf } from "./tree.js";

const RECORDINGS_KEPT = 64;

/**
 * A function that does what `fn` does, but plans it once for each set of shapes, dtypes and plain arguments, and then
 * replays the plan. `fn` must be synchronous and have no effect but on tensors. It sees the present contents of the
 * tensors that it closes over, and may `assign` to them.
 */
export function jit<Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
): (...args: Args) => Result {
  if (typeof fn !== "function") throw expected("jit", "a function", fn);
  const recordings = new LRUCache<string, Recording>({
    max: RECORDINGS_KEPT,
    dispose: (old) => old.release(),
  });

  return (...args) => {
    if (isTracing()) return fn(...args);
    const { tensors, key } = signatureOf(args);
    let recording = recordings.get(key);
    if (!recording?.isCurrent()) {
      recording = new Recording(new Tracer(fn as (...args: unknown[]) => unknown, args));
      recordings.set(key, recording);
    }
    return recording.isAliasedBy(tensors) ? fn(...args) : (recording.replay(tensors) as Result);
  };
}
