// Run-time arguments, in the order that the constructors in kernels/ read them.

import type { Access, Slot } from "../../../compiler/kernel.js";
import { DTYPES } from "../../../ir/dtype.js";
import { formatShape } from "../../../ir/shape.js";
import { packedBitsOf } from "../../../ir/storage-formats.js";
import { TenstileError } from "../../../support/errors.js";
import { storageOf } from "../storage.js";
import { batchTilesFor, type Factor, type Route, repeatingBuffers, type Stream } from "./streams.js";
import { ACROSS, axesOf, DOWN, lengthOf, type Walk } from "./walk.js";

export const MAX_ARGUMENTS = 256;
const MAX_AXES = 12;
/** Room for a walk, and for each view with its address, at any rank up to 8. */
const [WALK_ROOM, VIEW_ROOM] = [72, 18];

/** One kernel's arguments, with the plan's slots in place of buffers. */
export interface SlotArguments {
  readonly slots: readonly Slot[];
  readonly common: Uint32Array;
  readonly perCore: Uint32Array;
  /** The places in `perCore` that hold a slot, for its address. */
  readonly slotsAt?: readonly number[];
}

export function bitsOfFloat(value: number): number {
  return new Uint32Array(Float32Array.of(value).buffer)[0];
}

/** The arguments of one of a program's three kernels. They start with its walk. */
export class ArgumentList {
  readonly #walk: Walk;
  /** A tile's two axes, then the others that go anywhere. */
  readonly #axes: readonly number[];
  readonly #values: number[] = [];
  readonly #slots: Slot[] = [];

  constructor(walk: Walk) {
    const { shape } = walk;
    this.#walk = walk;
    this.#axes = [DOWN, ACROSS, ...axesOf(shape).filter((axis) => axis < DOWN && lengthOf(shape, axis) > 1)];
    const loops = walk.loops.filter(({ count }) => count > 1).reverse();
    if (loops.length === 0) loops.push({ axis: ACROSS, count: 1, step: 0 });
    this.add(this.#axes.length, lengthOf(shape, DOWN), lengthOf(shape, ACROSS), loops.length);
    for (const { count, axis, step } of loops) this.add(count, this.#axes.indexOf(axis), step);
  }

  add(...values: (number | boolean)[]): this {
    this.#values.push(...values.map(Number));
    return this;
  }

  strides(strides: readonly number[]): this {
    return this.add(...this.#axes.map((axis) => strides.at(axis) ?? 0));
  }

  access(access: Access): this {
    const { lookup } = access;
    this.#view(access).add(lookup !== undefined);
    return lookup ? this.add(lookup.stride, lookup.length).#view(lookup.indices) : this;
  }

  stream({ operands, firstBuffer, output, isPaged, repeatsHere }: Stream): this {
    this.add(isPaged, repeatsHere, batchTilesFor(operands.length), firstBuffer, operands.length);
    for (const route of output ? [output, ...operands] : operands) this.#route(route);
    return this;
  }

  factor(route: Factor): this {
    const { summed } = route;
    const { shape } = route.access.view;
    const other = summed === DOWN ? ACROSS : DOWN;
    this.add(lengthOf(shape, other), lengthOf(shape, summed), summed === ACROSS, route.paging !== undefined);
    return route.paging ? this.#route(route) : this.#view(route.access);
  }

  /** For a reader or writer, whose addresses are that of the fault report and then the slots'. */
  forDataflow(ownArguments: (core: number) => readonly number[] = () => []): SlotArguments {
    return this.#finish(1 + this.#slots.length, [], ownArguments);
  }

  /** For a compute kernel, whose first arguments are those of kernels/compute/tiles.h. */
  forCompute(scalars: readonly number[], streams: readonly Stream[]): SlotArguments {
    const repeating = [DOWN, ACROSS].map((axis) => repeatingBuffers(streams, axis));
    return this.#finish(0, [...repeating, ...scalars], () => []);
  }

  #route({ access, paging }: Route): this {
    if (!paging) return this.access(access);
    const { pageBytes, pieceBytes, secondPiece, faceRowBytes, offset, strides } = paging;
    const addressArgument = this.#slots.push(access.slot);
    this.add(addressArgument, pageBytes, storageOf(access.buffer).memory === "l1");
    return this.add(pieceBytes, secondPiece, faceRowBytes, offset).strides(strides);
  }

  #view({ slot, buffer, view }: Access): this {
    const { stored, rows, columns, pagesDown, memory } = storageOf(buffer);
    const addressArgument = this.#slots.push(slot);
    // As in `read_buffer` of kernels/dataflow/access.h.
    const flags = Number(memory === "l1") | (Number(pagesDown > 0) << 1);
    const encoding = DTYPES[stored].bytes | (packedBitsOf(buffer.format) << 8) | (flags << 16);
    return this.add(addressArgument, encoding, rows, columns, view.offset).strides(view.strides);
  }

  /** Pads to a length that does not depend on the rank, since a program's is fixed. */
  #finish(
    addresses: number,
    first: readonly number[],
    own: (core: number) => readonly number[],
  ): SlotArguments {
    const { shape, shares } = this.#walk;
    const start = addresses + first.length;
    const cores = shares.map((share, core) => [
      start,
      share.first,
      share.count,
      share.row,
      share.column,
      ...own(core),
    ]);
    const room = MAX_ARGUMENTS - addresses - cores[0].length;
    const length = Math.min(room, first.length + WALK_ROOM + VIEW_ROOM * this.#slots.length);
    if (first.length + this.#values.length > length || this.#axes.length > MAX_AXES) {
      const work = `${this.#slots.length} views of shape ${formatShape(shape)}`;
      throw new TenstileError("UNSUPPORTED", `A kernel on a card has too few run-time arguments for ${work}`);
    }
    const common = new Uint32Array(length);
    common.set([...first, ...this.#values]);
    return { slots: this.#slots, common, perCore: Uint32Array.from(cores.flat()) };
  }
}
