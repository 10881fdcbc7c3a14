// Cores that work on one job and write into each other's L1. kernels/dataflow/crew.h is the other half.

import type { Shape } from "../../../ir/shape.js";
import type { ChipInfo, Grid } from "../driver/driver.js";
import type { ArgumentList } from "./arguments.js";
import { type Loop, type Share, shareOf, turnsOf, type Walk } from "./walk.js";

const IDLE: Share = { first: 0, count: 0, row: 0, column: 0 };

export function coresIn({ rows, columns }: Grid): number {
  return rows * columns;
}

export function addCrew(list: ArgumentList, size: number, { nocColumns, nocRows }: ChipInfo): ArgumentList {
  return list.add(size, nocColumns.length, ...nocColumns, nocRows.length, ...nocRows);
}

/** A core's own arguments. */
export function memberArguments(core: number): number[] {
  return [core];
}

/** Deals the turns of the outer loops evenly over crews. `place` says how a member's share differs from its crew's. */
export function crewWalk(
  grid: Grid,
  shape: Shape,
  [outer, inner]: readonly [readonly Loop[], readonly Loop[]],
  size: number,
  place: (rank: number) => Partial<Share>,
): Walk {
  const loops = [...outer, ...inner];
  const [crews, jobs] = [Math.floor(coresIn(grid) / size), turnsOf(outer)];
  const tilesInJob = turnsOf(loops) / jobs;
  const shares = Array.from({ length: coresIn(grid) }, (_, core) => {
    const crew = Math.floor(core / size);
    return crew < crews ? { ...shareOf(crew, crews, jobs, tilesInJob), ...place(core % size) } : IDLE;
  });
  return { shape, loops, shares };
}
