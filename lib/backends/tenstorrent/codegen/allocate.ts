// Gives each value a place: a vector register while it fits, else a DST tile. Where DST cannot hold the next
// operand, or a tile function comes between, the sweep over the rows ends and another begins.
import type { TileFunction } from "./tile-functions.js";
import type { Call, Computation, Leaf, Value } from "./values.js";

/** Of the unit's 8. The compiler cannot spill, and another release of it may need one more than ours does. */
export const VECTOR_REGISTERS = 7;

/** What a sweep does to each row. */
export type Action =
  | {
      readonly kind: "read" | "write";
      readonly value: Value;
      readonly tile: number;
      readonly isHalves: boolean;
    }
  | { readonly kind: "call"; readonly value: Call };

export interface Sweep {
  readonly kind: "sweep";
  readonly actions: Action[];
  /** The most that it uses at once. */
  registers: number;
}

export type Stage =
  | Sweep
  | { readonly kind: "load"; readonly operand: Leaf; readonly tile: number }
  | { readonly kind: "native"; readonly tileFunction: TileFunction; readonly tiles: readonly number[] };

export interface Allocation {
  readonly stages: readonly Stage[];
  readonly resultTile: number;
  readonly dstTiles: number;
}

class OutOfTiles extends Error {}

/** Undefined if the values do not fit in that many tiles. */
export function allocate(computation: Computation, capacity: number): Allocation | undefined {
  try {
    return new Allocator(computation, capacity).run();
  } catch (error) {
    if (error instanceof OutOfTiles) return undefined;
    throw error;
  }
}

/** Whether it can be had again after it is overwritten. */
function isReplaceable({ kind }: Value): boolean {
  return kind === "operand" || kind === "scalar";
}

class Allocator {
  private readonly stages: Stage[] = [];
  private readonly tiles: (Value | undefined)[];
  /** The tiles that hold bf16 as it was loaded. */
  private readonly inHalves = new Set<number>();
  private readonly inRegisters = new Set<Value>();
  private sweep: Sweep = { kind: "sweep", actions: [], registers: 0 };
  /** The position of the call being placed. */
  private now = 0;
  private dstTiles = 1;

  constructor(
    private readonly computation: Computation,
    capacity: number,
  ) {
    this.tiles = Array.from({ length: capacity }, (_, tile) => (tile === 0 ? computation.anchor : undefined));
  }

  run(): Allocation {
    const { calls, result, givesHalves } = this.computation;
    for (const call of calls) {
      this.loadOperands(call.args);
      if (call.tileFunction) this.placeTileFunction(call, call.tileFunction);
      else this.placeRoutine(call);
      this.now++;
      for (const value of this.inRegisters)
        if (this.nextUse(value) === Infinity) this.inRegisters.delete(value);
    }
    this.loadOperands([result]);
    const resultTile = givesHalves ? this.rewrite(result, true) : this.tileOf(result);
    this.endSweep();
    return { stages: this.stages, resultTile, dstTiles: this.dstTiles };
  }

  private placeRoutine(call: Call): void {
    this.makeRoom(call.routine.registers, call.args);
    for (const arg of call.args) this.read(arg);
    this.makeRoom(call.routine.registers, []);
    this.sweep.actions.push({ kind: "call", value: call });
    this.inRegisters.add(call);
  }

  private placeTileFunction(call: Call, tileFunction: TileFunction): void {
    const [first, ...others] = call.args;
    const mayOverwrite = isReplaceable(first) || this.nextUse(first, this.now + 1) === Infinity;
    const target = mayOverwrite ? this.tileOf(first) : this.write(first, call);
    const tiles = [target, ...others.map((arg) => this.tileOf(arg))];
    this.endSweep();
    this.tiles[target] = call;
    this.stages.push({ kind: "native", tileFunction, tiles });
  }

  /** The position of the first call, from `start` on, that takes a value. The result is taken after them all. */
  private nextUse(value: Value | undefined, start = this.now): number {
    const { calls, result } = this.computation;
    for (let position = start; position < calls.length; position++) {
      if (calls[position] === value || calls[position].args.includes(value as Value)) return position;
    }
    return value === result ? calls.length : Infinity;
  }

  /** Loads run ahead of the open sweep, so they may go only into tiles that it has not touched. */
  private loadOperands(values: readonly Value[]): void {
    const missing = (): Leaf[] =>
      [...new Set(values)].filter(
        (value): value is Leaf =>
          value.kind === "operand" && !this.inRegisters.has(value) && !this.tiles.includes(value),
      );
    const untouched = (): number[] =>
      this.spareTiles().filter(
        (tile) => !this.sweep.actions.some((action) => "tile" in action && action.tile === tile),
      );

    if (missing().length > untouched().length) this.endSweep();
    for (const operand of missing()) {
      const tile = this.claim(untouched()[0], operand);
      if (operand.isHalves) this.inHalves.add(tile);
      this.stages.push({ kind: "load", operand, tile });
    }
  }

  /** The tiles that may be overwritten: the free ones, then those whose operand is needed last. */
  private spareTiles(): number[] {
    const uses = this.tiles.map((value) => this.nextUse(value));
    const isSpare = (value: Value | undefined, use: number): boolean =>
      !value || use === Infinity || (isReplaceable(value) && use > this.now);
    return [...this.tiles.keys()]
      .filter((tile) => isSpare(this.tiles[tile], uses[tile]))
      .sort((a, b) => uses[b] - uses[a] || a - b);
  }

  private claim(tile: number | undefined, value: Value): number {
    if (tile === undefined) throw new OutOfTiles();
    this.tiles[tile] = value;
    this.inHalves.delete(tile);
    this.dstTiles = Math.max(this.dstTiles, tile + 1);
    return tile;
  }

  /** Parks the values that are needed last, until those that outlive this call leave it enough registers. */
  private makeRoom(registers: number, spared: readonly Value[]): void {
    const laterUse = (value: Value): number => this.nextUse(value, this.now + 1);
    const waiting = [...this.inRegisters].filter(
      (value) => laterUse(value) < Infinity && !spared.includes(value),
    );
    waiting.sort((a, b) => laterUse(a) - laterUse(b));
    for (const value of waiting.splice(VECTOR_REGISTERS - registers)) this.park(value);
    this.sweep.registers = Math.max(this.sweep.registers, registers + waiting.length);
  }

  private park(value: Value): void {
    if (!isReplaceable(value)) this.tileOf(value);
    this.inRegisters.delete(value);
  }

  private read(value: Value): void {
    if (value.kind === "scalar" || this.inRegisters.has(value)) return;
    const tile = this.tiles.indexOf(value);
    this.sweep.actions.push({ kind: "read", value, tile, isHalves: this.inHalves.has(tile) });
    this.inRegisters.add(value);
  }

  /** Copies a value into a tile, which then belongs to `owner`. */
  private write(value: Value, owner: Value, into = this.spareTiles()[0], isHalves = false): number {
    this.read(value);
    const tile = this.claim(into, owner);
    this.sweep.actions.push({ kind: "write", value, tile, isHalves });
    this.sweep.registers = Math.max(this.sweep.registers, this.inRegisters.size + 1);
    return tile;
  }

  /** Over itself, if it has a tile. */
  private rewrite(value: Value, isHalves: boolean): number {
    return this.write(
      value,
      value,
      this.tiles.includes(value) ? this.tiles.indexOf(value) : undefined,
      isHalves,
    );
  }

  /** A tile that holds all 32 bits of a value. */
  private tileOf(value: Value): number {
    const tile = this.tiles.indexOf(value);
    return tile < 0 || this.inHalves.has(tile) ? this.rewrite(value, false) : tile;
  }

  private endSweep(): void {
    for (const value of this.inRegisters) this.park(value);
    if (this.sweep.actions.length > 0) this.stages.push(this.sweep);
    this.sweep = { kind: "sweep", actions: [], registers: 0 };
  }
}
