// Run-time arguments, in the order that the constructors in kernels/ read them.
import { TenstileError } from "../../errors.js";
import { DTYPES } from "../../graph/dtype.js";
import { formatShape } from "../../graph/shape.js";
import type { Access, Slot } from "../../schedule/kernel.js";
import { storageOf } from "./storage.js";
import { ACROSS, axesOf, DOWN, lengthOf, type Walk } from "./walk.js";

const MAX_ARGUMENTS = 256;
const MAX_AXES = 12;
/** Room for a walk, and for each view with its address, at any rank up to 8. */
const [WALK_ROOM, VIEW_ROOM] = [72, 16];
/** As in `read_buffer` of kernels/dataflow/access.h. */
const PACKED = 8;

/** One kernel's arguments, with the plan's slots in place of buffers. */
export interface SlotArguments {
  readonly slots: readonly Slot[];
  readonly common: Uint32Array;
  readonly perCore: Uint32Array;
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

  operands(firstBuffer: number, operands: readonly Access[]): this {
    this.add(firstBuffer, operands.length);
    for (const operand of operands) this.access(operand);
    return this;
  }

  /** An operand of the matrix unit, and the axis that the product sums over. */
  factor(access: Access, summed: number, staysPacked = false): this {
    const { shape } = access.view;
    const other = summed === DOWN ? ACROSS : DOWN;
    return this.access(access).add(
      lengthOf(shape, other),
      lengthOf(shape, summed),
      summed === DOWN,
      staysPacked,
    );
  }

  /** For a reader or writer, whose addresses are that of the fault report and then the slots'. */
  forDataflow(ownArguments: (core: number) => readonly number[] = () => []): SlotArguments {
    return this.#finish(1 + this.#slots.length, [], ownArguments);
  }

  forCompute(scalars: readonly number[]): SlotArguments {
    return this.#finish(0, scalars, () => []);
  }

  #view({ slot, buffer, view }: Access): this {
    const { stored, rows, columns } = storageOf(buffer);
    const addressArgument = this.#slots.push(slot);
    const encoding = DTYPES[stored].bytes + (buffer.isBfp8 ? PACKED : 0);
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
