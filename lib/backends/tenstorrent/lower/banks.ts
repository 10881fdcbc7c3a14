// Where each core stands in a matmul that reads its right operand by bank. A few cores near each bank of DRAM take the
// columns that lie in it, and one of the others sends the left operand to the whole grid.

import { type Shape, TILE_SIDE } from "../../../ir/shape.js";
import type { ChipInfo, CorePlace } from "../driver/driver.js";
import { tilesIn } from "../storage.js";
import type { Blocking } from "./blocking.js";
import { channelOf, coresOf, loopsOfBlocks, type Teaming } from "./teams.js";
import { ACROSS, lengthOf, turnsOf } from "./walk.js";

/** More would stand far from their bank. */
const MOST_READERS = 3;
/** A read crosses the NoC along its bank's row first, so cores in that row keep out of other banks' way. */
const COST_OF_A_ROW = 4;

/** How many cores may read each bank. One core must be left to send. */
export function mostReaders({ grid, dramBanks }: ChipInfo): number {
  return Math.min(MOST_READERS, Math.floor((grid.rows * grid.columns - 1) / dramBanks));
}

export function bankTeaming(shape: Shape, blocking: Blocking, firstBank: number, info: ChipInfo): Teaming {
  const { dramBanks } = info;
  const cores = coresOf(info.grid);
  const readers = readersOf(cores, blocking.team.columns, info);
  const loops = loopsOfBlocks(shape, blocking);
  const firstColumnOf = (reader: number): number =>
    ((reader - firstBank + dramBanks) % dramBanks) +
    Math.floor(reader / dramBanks) * dramBanks * blocking.block.columns;
  const shares = cores.map((core) => {
    const reader = readers.indexOf(core);
    const column = reader < 0 ? tilesIn(lengthOf(shape, ACROSS)) : firstColumnOf(reader);
    return { first: 0, count: turnsOf(loops), row: 0, column: column * TILE_SIDE };
  });
  const sender = cores.find((core) => !readers.includes(core)) as CorePlace;
  return {
    walk: { shape, loops, shares },
    channelsOf(index) {
      const core = cores[index];
      const left = channelOf(core, sender, cores[0], cores[cores.length - 1], info);
      return [...left, ...channelOf(core, core, core, core, info)];
    },
  };
}

/** Each bank in turn takes the free core that is nearest to it. */
function readersOf(cores: readonly CorePlace[], count: number, { coresNearDram }: ChipInfo): CorePlace[] {
  const free = new Set(cores);
  return Array.from({ length: count }, (_, reader) => {
    const near = coresNearDram[reader % coresNearDram.length];
    // The reader's NoC flows to the right, so that side wins a tie.
    const distanceTo = ({ row, column }: CorePlace): number =>
      COST_OF_A_ROW * Math.abs(row - near.row) + Math.abs(column - near.column - 1 / 4);
    const nearest = [...free].reduce((best, core) => (distanceTo(core) < distanceTo(best) ? core : best));
    free.delete(nearest);
    return nearest;
  });
}
