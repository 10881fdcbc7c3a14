// From the `--device` and `--split` flags to replicas, and the threads that they run in.

import { findCards } from "../backends/tenstorrent/driver/cards.js";
import { isCard, resolveName } from "../runtime/open.js";
import { expected, TenstileError } from "../support/errors.js";

const EVERY_CARD = "tt:all";

/** The names of each replica's devices, `split` at a time. `system` is the root of the file system. */
export function replicasOf(flags: readonly string[], split = 1, system?: string): string[][] {
  const names = flags.flatMap((flag) => {
    if (flag !== EVERY_CARD) return [resolveName("--device", flag)];
    const cards = findCards(system);
    if (cards.length > 0) return cards.map((_, index) => `tt:${index}`);
    throw new TenstileError(
      "DEVICE_NOT_FOUND",
      `--device ${EVERY_CARD}: no card was found. See: tenstile doctor`,
    );
  });
  const twice = names.find((name, place) => isCard(name) && names.indexOf(name) < place);
  if (twice) throw new TenstileError("INVALID_ARGUMENT", `--device: ${twice} is named twice`);
  if (names.length % split !== 0)
    throw expected("--split", `a number that divides the ${names.length} devices`, split);
  if (split > 1 && names.includes("cpu")) throw expected("--split", "cards as the devices", "cpu");
  return Array.from({ length: names.length / split }, (_, replica) =>
    names.slice(replica * split, (replica + 1) * split),
  );
}

/** The chips of a board share a worker process, which only one thread can hold, so replicas that share a board are grouped. */
export function groupedByBoard(replicas: readonly string[][], system?: string): string[][][] {
  const cards = findCards(system);
  const boardsOf = (names: readonly string[]): unknown[] =>
    names.flatMap((name) => (isCard(name) && cards[Number(name.slice("tt:".length))]?.board) || []);
  let groups: string[][][] = [];
  for (const names of replicas) {
    const joined = groups.filter((group) =>
      boardsOf(group.flat()).some((board) => boardsOf(names).includes(board)),
    );
    groups = [...groups.filter((group) => !joined.includes(group)), [...joined.flat(), names]];
  }
  return groups;
}
