// Where each core stands in a blocked matmul.
import type { ChipInfo, Grid } from "../../../drivers/driver.js";
import { type Shape, TILE_SIDE } from "../../../graph/shape.js";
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
} from "../walk.js";
import { type Blocking, teamsIn } from "./blocking.js";

interface Core {
  readonly row: number;
  readonly column: number;
}

function coreAt(index: number, grid: Grid): Core {
  return { row: Math.floor(index / grid.columns), column: index % grid.columns };
}

/** The cores of a team take the same turns, each moved to its own block of the patch. */
export function teamWalk(shape: Shape, { team, block, patches }: Blocking, grid: Grid): Walk {
  const outer: Loop[] = [
    ...loopsOver(shape, axesOf(shape).slice(0, DOWN)),
    { axis: DOWN, count: patches.rows, step: team.rows * block.rows * TILE_SIDE },
    { axis: ACROSS, count: patches.columns, step: team.columns * block.columns * TILE_SIDE },
  ];
  const loops = [
    ...outer,
    { axis: DOWN, count: block.rows, step: TILE_SIDE },
    { axis: ACROSS, count: block.columns, step: TILE_SIDE },
  ];
  const teams = teamsIn(grid, team);
  const jobs = turnsOf(outer);
  const shareFor = ({ row, column }: Core): Share => {
    const [teamRow, teamColumn] = [Math.floor(row / team.rows), Math.floor(column / team.columns)];
    if (teamRow >= teams.rows || teamColumn >= teams.columns)
      return { first: 0, count: 0, row: 0, column: 0 };
    return {
      ...shareOf(
        teamRow * teams.columns + teamColumn,
        teams.rows * teams.columns,
        jobs,
        turnsOf(loops) / jobs,
      ),
      row: (row % team.rows) * block.rows * TILE_SIDE,
      column: (column % team.columns) * block.columns * TILE_SIDE,
    };
  };
  const shares = Array.from({ length: grid.rows * grid.columns }, (_, core) => shareFor(coreAt(core, grid)));
  return { shape, loops, shares };
}

/** The arguments of kernels/dataflow/multicast.h: along the core's row of its team, then down its column. */
export function channelsOf(index: number, team: Grid, { grid, nocColumns, nocRows }: ChipInfo): number[] {
  const { row, column } = coreAt(index, grid);
  const channel = (place: number, cores: number, coordinates: (along: number) => number[]): number[] => {
    const sender = place - (place % cores);
    const senderAndReceivers = [sender, sender + 1, sender + cores - 1].flatMap(coordinates);
    return [Number(place === sender), cores - 1, ...senderAndReceivers];
  };
  // A place past the grid's edge is never used: its team is idle, or has no receivers.
  return [
    ...channel(column, team.columns, (along) => [nocColumns[along] ?? 0, nocRows[row]]),
    ...channel(row, team.rows, (along) => [nocColumns[column], nocRows[along] ?? 0]),
  ];
}
