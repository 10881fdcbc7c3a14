// A custom kernel's arguments: from what the user's functions give, to words.
import type { Access } from "../../../../compiler/kernel.js";
import type {
  KernelArgument,
  KernelCode,
  KernelCore,
  KernelLaunch,
  KernelTensor,
} from "../../../../ir/custom-program.js";
import { isPlainObject } from "../../../../support/arguments.js";
import { expected } from "../../../../support/errors.js";
import type { ChipInfo, Grid, Role } from "../../driver/driver.js";
import { storageOf } from "../../storage.js";
import { bitsOfFloat, MAX_ARGUMENTS, type SlotArguments } from "../arguments.js";
import { shareOf } from "../walk.js";

/** Every launch has one argument of ours. */
const MOST_ARGUMENTS = MAX_ARGUMENTS - 1;
/** `ArgConfig::IsDram` alone. With the page size after it, it is the SDK's `TensorAccessorArgs` for such a buffer. */
const INTERLEAVED_IN_DRAM = 2;

export class CustomArguments {
  readonly #name: string;
  readonly #launch: KernelLaunch;
  readonly #accesses = new Map<unknown, Access>();

  constructor(
    name: string,
    accesses: Record<"inputs" | "outputs", readonly Access[]>,
    grid: Grid,
    info: ChipInfo,
  ) {
    const [inputs, outputs] = [accesses.inputs, accesses.outputs].map((list) =>
      Object.freeze(list.map((access) => this.#tensorFor(access))),
    );
    this.#name = name;
    this.#launch = Object.freeze({
      inputs,
      outputs,
      cores: Object.freeze(coresIn(grid, info, outputs[0].tiles)),
    });
  }

  atCompileTime(role: Role, { compileArgs = () => this.#movedBy(role) }: KernelCode): number[] {
    const where = `${this.#name}: ${role}: compileArgs`;
    return checkList(where, compileArgs(this.#launch)).flatMap((argument) => {
      const access = this.#accesses.get(argument);
      return access ? [INTERLEAVED_IN_DRAM, storageOf(access.buffer).pageBytes] : wordOf(where, argument);
    });
  }

  atRunTime(
    role: Role,
    { args = ({ core }) => [...this.#movedBy(role), core.count, core.first] }: KernelCode,
  ): SlotArguments {
    const where = `${this.#name}: ${role}: args`;
    const lists = this.#launch.cores.map((core) => checkList(where, args({ ...this.#launch, core })));
    const uneven = lists.find(({ length }) => length !== lists[0].length);
    if (uneven)
      throw expected(where, `${lists[0].length} arguments on every core, as on the first`, uneven.length);
    const all = lists.flat();
    return {
      slots: [],
      common: new Uint32Array(),
      perCore: Uint32Array.from(
        all,
        (argument) => this.#accesses.get(argument)?.slot ?? wordOf(where, argument),
      ),
      slotsAt: [...all.keys()].filter((place) => this.#accesses.has(all[place])),
    };
  }

  #movedBy(role: Role): readonly KernelTensor[] {
    return { reader: this.#launch.inputs, compute: [], writer: this.#launch.outputs }[role];
  }

  #tensorFor(access: Access): KernelTensor {
    const { dtype, shape } = access.buffer;
    const tensor = Object.freeze({
      dtype,
      shape: Object.freeze([...shape]),
      tiles: storageOf(access.buffer).pages,
    });
    this.#accesses.set(tensor, access);
    return tensor;
  }
}

function coresIn({ columns, rows }: Grid, { nocColumns, nocRows }: ChipInfo, tiles: number): KernelCore[] {
  return Array.from({ length: columns * rows }, (_, index) => {
    const [column, row] = [index % columns, Math.floor(index / columns)];
    const { first, count } = shareOf(index, columns * rows, tiles, 1);
    return Object.freeze({ column, row, nocX: nocColumns[column], nocY: nocRows[row], first, count });
  });
}

/** Gives a copy with no holes and no lists in it. */
function checkList(where: string, list: readonly KernelArgument[]): KernelArgument[] {
  if (Array.isArray(list) && list.length <= MOST_ARGUMENTS && !list.some(Array.isArray)) return [...list];
  throw expected(where, `a flat array of at most ${MOST_ARGUMENTS} arguments`, list);
}

function wordOf(where: string, argument: unknown): number {
  if (isPlainObject(argument) && typeof argument.f32 === "number") return bitsOfFloat(argument.f32);
  if (typeof argument === "number" && [argument | 0, argument >>> 0].includes(argument))
    return argument >>> 0;
  throw expected(where, "an integer of 32 bits, one of its inputs or outputs, or { f32: number }", argument);
}
