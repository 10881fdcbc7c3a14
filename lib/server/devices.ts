// From the `--device` flags to replicas, and the threads that they run in.
import { findCards } from "../backends/tenstorrent/driver/cards.js";
import { isCard, resolveName } from "../runtime/open.js";
import { TenstileError } from "../support/errors.js";

const EVERY_CARD = "tt:all";

/**
 * A name for each replica, grouped by board: the chips of a board share a worker process, which only one thread
 * can hold. `system` is the root of the file system.
 */
export function devicesByBoard(flags: readonly string[], system?: string): string[][] {
  const cards = findCards(system);
  const names = flags.flatMap((flag) => {
    if (flag !== EVERY_CARD) return [resolveName("--device", flag)];
    if (cards.length > 0) return cards.map((_, index) => `tt:${index}`);
    throw new TenstileError(
      "DEVICE_NOT_FOUND",
      `--device ${EVERY_CARD}: no card was found. See: tenstile doctor`,
    );
  });

  const boards = new Map<unknown, string[]>();
  for (const [place, name] of names.entries()) {
    if (isCard(name) && names.indexOf(name) < place)
      throw new TenstileError("INVALID_ARGUMENT", `--device: ${name} is named twice`);
    const board = (isCard(name) && cards[Number(name.slice("tt:".length))]?.board) || place;
    boards.set(board, [...(boards.get(board) ?? []), name]);
  }
  return [...boards.values()];
}
