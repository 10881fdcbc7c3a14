import { setImmediate } from "node:timers/promises";
import { Turns } from "../turns.js";

const turns = new Turns();

/** Runs some milliseconds of work in a turn of the event loop of its own, so that many clients' do not add up. */
export function inOwnTurn<Result>(work: () => Result): Promise<Result> {
  return turns.take(() => setImmediate().then(work));
}
