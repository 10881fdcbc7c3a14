// Row-major arrays of elements, as the references of ops take them apart.
import { type Shape, sameShape, sizeOf } from "../shape.js";
import { broadcastView, contiguousView, permuteView, positionsOf } from "../view.js";

export function pick<T>(values: readonly T[], positions: readonly number[]): T[] {
  return positions.map((position) => values[position]);
}

export function chunks<T>(values: readonly T[], length: number): T[][] {
  return Array.from({ length: Math.ceil(values.length / length) }, (_, i) =>
    values.slice(i * length, (i + 1) * length),
  );
}

export function broadcast<T>(values: readonly T[], from: Shape, to: Shape): readonly T[] {
  if (values.length === 1) return new Array<T>(sizeOf(to)).fill(values[0]);
  return sameShape(from, to) ? values : pick(values, positionsOf(broadcastView(contiguousView(from), to)));
}

/** The positions of a tensor, in groups that differ only along `axes`. */
export function linesAlong(shape: Shape, axes: readonly number[]): number[][] {
  const kept = [...shape.keys()].filter((axis) => !axes.includes(axis));
  return chunks(
    positionsOf(permuteView(contiguousView(shape), [...kept, ...axes])),
    sizeOf(pick(shape, axes)),
  );
}

/** Replaces each line along an axis by another of its length. */
export function mapLines<T, U>(
  values: readonly T[],
  shape: Shape,
  axis: number,
  change: (line: T[]) => readonly U[],
): U[] {
  const result = new Array<U>(values.length);
  for (const line of linesAlong(shape, [axis]))
    for (const [i, x] of change(pick(values, line)).entries()) result[line[i]] = x;
  return result;
}

/** `[...batch, rows, columns]` as a list of matrices, each a list of rows. */
export function matrices<T>(values: readonly T[], shape: Shape): T[][][] {
  const [rows, columns] = shape.slice(-2);
  return chunks(chunks(values, columns), rows);
}
