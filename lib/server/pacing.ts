import { setImmediate } from "node:timers/promises";
import pLimit from "p-limit";

const turns = pLimit(1);

/** Runs some milliseconds of work in a turn of the event loop of its own, so that many clients' do not add up. */
export function inOwnTurn<Result>(work: () => Result): Promise<Result> {
  return turns(() => setImmediate().then(work));
}
