// What a reader or a writer moves along a walk. kernels/dataflow/operands.h is the other half.

import type { Access, Kernel } from "../../../compiler/kernel.js";
import type { PlacedType } from "../storage.js";
import { type Paging, pagingOf, repeatsAlong } from "./paging.js";
import { ACROSS, DOWN, type Walk } from "./walk.js";

/** An access, and how it is paged if it moves in plain loops. */
export interface Route {
  readonly access: Access;
  readonly paging?: Paging;
}

export interface Stream {
  readonly walk: Walk;
  /** They go to the circular buffers from `firstBuffer` on. */
  readonly operands: readonly Route[];
  readonly firstBuffer: number;
  readonly output?: Route;
  /** Either every route is paged or none is. */
  readonly isPaged: boolean;
  /** Whether a broadcast is filled in on its way, which is slow. Otherwise a generated expression does that. */
  readonly repeatsHere: boolean;
}

export interface StreamOptions {
  readonly firstBuffer?: number;
  readonly output?: Access;
  readonly repeatsHere?: boolean;
  /** Whether quantized pages move as they are. */
  readonly keepsFormat?: boolean;
}

export function streamOf(
  walk: Walk,
  accesses: readonly Access[],
  { firstBuffer = 0, output, repeatsHere = false, keepsFormat = false }: StreamOptions = {},
): Stream {
  const isPlain = (access: Access): boolean =>
    (keepsFormat || !access.buffer.format) && !(repeatsHere && repeats(access));
  const routeOf = (access: Access, use: "read" | "write"): Route => ({
    access,
    paging: isPlain(access) ? pagingOf(access, use) : undefined,
  });
  const routes = [
    ...accesses.map((access) => routeOf(access, "read")),
    ...(output ? [routeOf(output, "write")] : []),
  ];
  const isPaged = routes.every(({ paging }) => paging);
  const chosen = isPaged ? routes : routes.map(({ access }) => ({ access }));
  const operands = chosen.slice(0, accesses.length);
  return { walk, operands, firstBuffer, output: chosen[accesses.length], isPaged, repeatsHere };
}

/** Whether it is the copy that puts a quantized matrix's pages back into rows. */
export function reordersPages({ output }: Kernel): boolean {
  return (output.buffer as PlacedType).isByRows === true;
}

/** An operand of a product of matrices, and the axis that the product sums over. */
export interface Factor extends Route {
  readonly summed: number;
}

/** Only a paged one can stay quantized. The reader unpacks any other. */
export function factorOf(access: Access, summed: number, takesQuantized: boolean): Factor {
  const isPlain = !repeats(access) && (takesQuantized || !access.buffer.format);
  return { access, summed, paging: isPlain ? pagingOf(access, "read") : undefined };
}

/** The tiles of each operand that move for one barrier. Many operands keep enough in flight with fewer, and need the L1. */
export function batchTilesFor(operands: number): number {
  return operands <= 2 ? 8 : 4;
}

/** The size of their circular buffers. */
export function streamTilesFor(operands: number): number {
  return 2 * batchTilesFor(operands);
}

/** A bit for each circular buffer in which the compute kernel must repeat along an axis. */
export function repeatingBuffers(streams: readonly Stream[], axis: number): number {
  const bits = streams.flatMap(({ operands, firstBuffer, repeatsHere }) =>
    operands.map(({ access }, index) =>
      !repeatsHere && repeatsAlong(access, axis) ? 1 << (firstBuffer + index) : 0,
    ),
  );
  return bits.reduce((all, bit) => all | bit, 0);
}

function repeats(access: Access): boolean {
  return repeatsAlong(access, DOWN) || repeatsAlong(access, ACROSS);
}
