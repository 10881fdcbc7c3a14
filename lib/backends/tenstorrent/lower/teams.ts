// Where each core stands in a blocked matmul.

import { type Shape, TILE_SIDE } from "../../../ir/shape.js";
import type { ChipInfo, CorePlace, Grid } from "../driver/driver.js";
import type { Blocking } from "./blocking.js";
import {
  ACROSS,
  axesOf,
  DOWN,
  type Loop,
  loopsOver,
  type Share,
  shareOf,
  turnsOf,
  type Walk,
} from "./walk.js";

export interface Teaming {
  readonly walk: Walk;
  /** A core's arguments of kernels/dataflow/multicast.h, for the left operand and then the right. */
  channelsOf(core: number): number[];
}

/**
 * The cores of a team take the same turns, each moved to its own block of the patch. The senders of each operand stand
 * on a diagonal of their own, so no core reads both, and no column of the NoC carries all reads.
 */
export function gridTeaming(shape: Shape, blocking: Blocking, info: ChipInfo): Teaming {
  const { teams, team, block } = blocking;
  const cores = coresOf(info.grid);
  const loops = loopsOfBlocks(shape, blocking);
  const tilesInJob = block.rows * block.columns;
  const shareFor = ({ row, column }: CorePlace): Share => {
    const [teamRow, teamColumn] = [Math.floor(row / team.rows), Math.floor(column / team.columns)];
    if (teamRow >= teams.rows || teamColumn >= teams.columns)
      return { first: 0, count: 0, row: 0, column: 0 };
    const part = teamRow * teams.columns + teamColumn;
    return {
      ...shareOf(part, teams.rows * teams.columns, turnsOf(loops) / tilesInJob, tilesInJob),
      row: (row % team.rows) * block.rows * TILE_SIDE,
      column: (column % team.columns) * block.columns * TILE_SIDE,
    };
  };
  return {
    walk: { shape, loops, shares: cores.map(shareFor) },
    channelsOf(index) {
      const core = cores[index];
      const [down, across] = [core.row % team.rows, core.column % team.columns];
      const inRow = (at: number): CorePlace => ({ row: core.row, column: core.column - across + at });
      const inColumn = (at: number): CorePlace => ({ row: core.row - down + at, column: core.column });
      const along = (line: typeof inRow, length: number, sender: number): number[] =>
        channelOf(core, line(sender % length), line(0), line(length - 1), info);
      return [
        ...along(inRow, team.columns, down),
        ...along(inColumn, team.rows, team.columns > 1 ? across + 1 : 0),
      ];
    },
  };
}

/** Row by row. */
export function coresOf({ rows, columns }: Grid): CorePlace[] {
  return Array.from({ length: rows * columns }, (_, at) => ({
    row: Math.floor(at / columns),
    column: at % columns,
  }));
}

export function loopsOfBlocks(shape: Shape, { team, block, patches, columnStep }: Blocking): Loop[] {
  return [
    ...loopsOver(shape, axesOf(shape).slice(0, DOWN)),
    { axis: DOWN, count: patches.rows, step: team.rows * block.rows * TILE_SIDE },
    { axis: ACROSS, count: patches.columns, step: team.columns * block.columns * TILE_SIDE },
    { axis: DOWN, count: block.rows, step: TILE_SIDE },
    { axis: ACROSS, count: block.columns, step: columnStep * TILE_SIDE },
  ];
}

/** The sender is one of the rectangle of cores from `first` to `last`. */
export function channelOf(
  core: CorePlace,
  sender: CorePlace,
  first: CorePlace,
  last: CorePlace,
  info: ChipInfo,
): number[] {
  const receivers = (last.row - first.row + 1) * (last.column - first.column + 1) - 1;
  // A place past the grid's edge is never used: its team is idle.
  const onNoc = ({ row, column }: CorePlace): number[] => [
    info.nocColumns[column] ?? 0,
    info.nocRows[row] ?? 0,
  ];
  const sends = core.row === sender.row && core.column === sender.column;
  return [Number(sends), receivers, ...[sender, first, last].flatMap(onNoc)];
}
