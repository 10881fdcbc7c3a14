// The order in which cores visit a kernel's tiles. kernels/common/walk.h follows it.

import { formatShape, type Shape, sizeOf, TILE_SIDE } from "../../../ir/shape.js";
import { TenstileError } from "../../../support/errors.js";
import type { Grid } from "../driver/driver.js";
import { MAX_COUNT, tilesIn } from "../storage.js";

/** Axes are counted from the end: -2 runs down a tile, and -1 across it. */
export const [DOWN, ACROSS] = [-2, -1];

/** `count` turns, each `step` elements further along an axis. */
export interface Loop {
  readonly axis: number;
  readonly count: number;
  readonly step: number;
}

/** One core's range of the turns of all loops together, and how far its tiles are moved down and across. */
export interface Share {
  readonly first: number;
  readonly count: number;
  readonly row: number;
  readonly column: number;
}

export interface Walk {
  readonly shape: Shape;
  /** Outermost first. */
  readonly loops: readonly Loop[];
  /** For each core, row by row. */
  readonly shares: readonly Share[];
}

/** Every axis of a shape, with those that a rank under 2 lacks. */
export function axesOf(shape: Shape): number[] {
  const rank = Math.max(shape.length, 2);
  return Array.from({ length: rank }, (_, index) => index - rank);
}

export function lengthOf(shape: Shape, axis: number): number {
  return shape.at(axis) ?? 1;
}

/** Loops over all tiles along these axes. */
export function loopsOver(shape: Shape, axes: readonly number[]): Loop[] {
  return axes.map((axis) => {
    const length = lengthOf(shape, axis);
    return axis < DOWN ? { axis, count: length, step: 1 } : { axis, count: tilesIn(length), step: TILE_SIDE };
  });
}

export function turnsOf(loops: readonly Loop[]): number {
  const turns = sizeOf(loops.map(({ count }) => count));
  if (turns <= MAX_COUNT) return turns;
  const counts = formatShape(loops.map(({ count }) => count));
  throw new TenstileError("UNSUPPORTED", `A kernel on a card may visit ${MAX_COUNT} tiles, not ${counts}`);
}

/** One of `parts` ranges of jobs that differ in length by one job at most. */
export function shareOf(part: number, parts: number, jobs: number, tilesInJob: number): Share {
  const [each, spare] = [Math.floor(jobs / parts), jobs % parts];
  const first = part * each + Math.min(part, spare);
  return { first: first * tilesInJob, count: (each + Number(part < spare)) * tilesInJob, row: 0, column: 0 };
}

/** Deals the turns of the outer loops evenly over the grid. Each core runs the inner loops whole. */
export function spreadWalk(
  grid: Grid,
  shape: Shape,
  outer: readonly Loop[],
  inner: readonly Loop[] = [],
): Walk {
  const loops = [...outer, ...inner];
  const [cores, jobs] = [grid.rows * grid.columns, turnsOf(outer)];
  const tilesInJob = turnsOf(loops) / jobs;
  const shares = Array.from({ length: cores }, (_, core) => shareOf(core, cores, jobs, tilesInJob));
  return { shape, loops, shares };
}
