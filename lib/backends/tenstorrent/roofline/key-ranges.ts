// The steps that attention's tiles of queries take, as kernels/dataflow/key_ranges.h works them out.

import type { Access } from "../../../compiler/kernel.js";
import { TILE_SIDE } from "../../../ir/shape.js";
import { keyCountOf, type Problem } from "../lower/attention-jobs.js";
import { DOWN, lengthOf, type Share, type Walk } from "../lower/walk.js";
import { tilesIn } from "../storage.js";

/** In tiles of keys. */
export interface Range {
  readonly first: number;
  readonly end: number;
}

/** What any of a tile's queries sees, and what all do. */
export interface Seen {
  readonly rows: number;
  readonly byAny: Range;
  readonly byAll: Range;
}

export function countOf({ first, end }: Range): number {
  return Math.max(end - first, 0);
}

export function within(a: Range, b: Range): Range {
  return { first: Math.max(a.first, b.first), end: Math.min(a.end, b.end) };
}

export function hullOf(ranges: readonly Range[]): Range {
  const some = ranges.filter((range) => countOf(range) > 0);
  if (some.length === 0) return { first: 0, end: 0 };
  return { first: Math.min(...some.map(({ first }) => first)), end: Math.max(...some.map(({ end }) => end)) };
}

export function partOf(range: Range, index: number, parts: number): Range {
  const at = (part: number): number => range.first + Math.floor((countOf(range) * part) / parts);
  return { first: at(index), end: at(index + 1) };
}

/** For the tile at a turn of a core's share, unless it lies past the edge. A bound that is not known hides nothing. */
export function seenAt(
  problem: Problem,
  { shape, loops }: Walk,
  share: Share,
  turn: number,
): Seen | undefined {
  const steps: [axis: number, distance: number][] = [[DOWN, share.row]];
  let turns = share.first + turn;
  for (const { axis, count, step } of loops.toReversed()) {
    steps.push([axis, (turns % count) * step]);
    turns = Math.floor(turns / count);
  }
  const along = (strideOf: (axis: number) => number): number =>
    steps.reduce((sum, [axis, distance]) => sum + distance * strideOf(axis), 0);
  const rows = Math.min(lengthOf(shape, DOWN) - along((axis) => Number(axis === DOWN)), TILE_SIDE);
  if (rows <= 0) return undefined;

  const keys = keyCountOf(problem);
  const boundsIn = (bound: Access | undefined, otherwise: number): number[] => {
    if (!bound?.elements) return new Array(rows).fill(otherwise);
    const { elements, view } = bound;
    const first = view.offset + along((axis) => view.strides.at(axis) ?? 0);
    const stride = view.strides.at(DOWN) ?? 0;
    return Array.from({ length: rows }, (_, row) =>
      Math.min(Math.max(elements[first + row * stride], 0), keys),
    );
  };
  const [starts, ends] = [boundsIn(problem.keyStart, 0), boundsIn(problem.keyEnd, keys)];
  const any = hullOf(starts.map((first, row) => ({ first, end: ends[row] })));
  return {
    rows,
    byAny: { first: Math.floor(any.first / TILE_SIDE), end: tilesIn(any.end) },
    byAll: { first: tilesIn(Math.max(...starts)), end: Math.floor(Math.min(...ends) / TILE_SIDE) },
  };
}

/** How many chunks of `whole` each tile takes a step in. Some steps are empty, to keep starts and finishes in order. */
export function stepCounts(tiles: readonly Seen[], whole: Range, chunkTiles: number): number[] {
  const chunkOf = (tile: number): number => Math.floor((tile - whole.first) / chunkTiles);
  const own = tiles.map(({ byAny }) => within(byAny, whole));
  const seeing = (ranges: Range[]): Range[] => ranges.filter((range) => countOf(range) > 0);
  return own.map((_, index) => {
    const last = Math.max(0, ...seeing(own.slice(0, index + 1)).map(({ end }) => chunkOf(end - 1)));
    return last - Math.min(last, ...seeing(own.slice(index)).map(({ first }) => chunkOf(first))) + 1;
  });
}
