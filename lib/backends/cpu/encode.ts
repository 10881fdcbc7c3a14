// Writes a plan as numbers, in the order that native/cpu/plan/{reader,decode}.cpp read them.
import { TenstileError } from "../../errors.js";
import { categoryOf, type Element, type Lane, laneOf } from "../../graph/dtype.js";
import type { NormalizeOp } from "../../graph/ops.js";
import { bytesOf, sizeOf, type TensorType } from "../../graph/shape.js";
import { DTYPE_NUMBERS } from "../../native/dtype.js";
import { foldNumber, instructionNumber } from "../../native/plan.js";
import type { Access, AttentionHead, Plan, Slot, TileHead } from "../../schedule/kernel.js";
import { costOfKernel } from "./cost.js";
import { lowerKernel } from "./lower.js";
import { type Body, type LoweredKernel, lastLength } from "./lowered.js";
import type { Operation, Program } from "./program.js";

const KERNEL_KINDS = {
  elementwise: 0,
  reduce: 1,
  normalize: 2,
  matmul: 3,
  attention: 4,
  tilize: 5,
  untilize: 5,
  pack: 6,
};
const STEP_KINDS: Record<Operation["kind"], number> = { load: 0, constant: 1, head: 2, instruction: 3 };
const NORMALIZATIONS: Record<NormalizeOp, number> = { softmax: 0, logSoftmax: 1, layerNorm: 2, rmsNorm: 3 };
/** An access with no lookup is 0, and one with a plain lookup 1. */
const ACCUMULATING = 2;
const TEMPORARY = -1;
const REPACKING = 4;

interface PackedFlag {
  readonly slot: Slot;
  readonly word: number;
}

export interface EncodedPlan {
  readonly words: Float64Array;
  /** The slots whose buffers follow the inputs' in a call: the outputs that are not inputs. */
  readonly fresh: readonly Slot[];
  /** For each product, the word to set to 1 while its right-hand side is packed. */
  readonly packedFlags: readonly PackedFlag[];
  /** Roughly how long it takes on one thread, in the units of the target's costs. */
  readonly cost: number;
}

export function encodePlan(plan: Plan): EncodedPlan {
  const slots = [...plan.slots];
  // Each kernel is written as soon as it is lowered, so that a long plan never holds them all.
  const writer = new Writer();
  let cost = 0;
  for (const kernel of plan.kernels) {
    for (const lowered of lowerKernel(kernel, (type) => slots.push(type) - 1)) {
      writer.kernel(lowered);
      cost += costOfKernel(lowered);
    }
  }

  const fresh = plan.outputs.filter((slot) => slot >= plan.inputs);
  const buffers = slots.map((_, slot) => (slot < plan.inputs ? slot : TEMPORARY));
  for (const [place, slot] of fresh.entries()) buffers[slot] = plan.inputs + place;
  const header = [slots.length];
  for (const [slot, type] of slots.entries()) header.push(bytesOf(type), buffers[slot]);

  const words = new Float64Array(header.length + writer.words.length);
  words.set(header);
  words.set(writer.words, header.length);
  const packedFlags = writer.packedFlags.map(({ slot, word }) => ({ slot, word: header.length + word }));
  return { words, fresh, packedFlags, cost };
}

/** A plan that packs its one buffer, or undoes that. */
export function encodeRepacking(type: TensorType, isUndoing: boolean): EncodedPlan {
  const [columns, depth] = type.shape;
  const slots = [1, bytesOf(type), 0];
  const kernel = [KERNEL_KINDS.pack, 0, depth, columns, Number(isUndoing)];
  return {
    words: Float64Array.of(...slots, ...kernel),
    fresh: [],
    packedFlags: [],
    cost: sizeOf(type.shape) * REPACKING,
  };
}

class Writer {
  readonly words: number[] = [];
  readonly packedFlags: PackedFlag[] = [];

  kernel(kernel: LoweredKernel): void {
    const { shape, head } = kernel;
    if (head?.kind === "quantize") throw new TenstileError("INTERNAL", "The CPU quantizes by plain ops");
    this.words.push(KERNEL_KINDS[head?.kind ?? "elementwise"]);
    if (!head) {
      this.words.push(sizeOf(shape));
      this.#body(kernel);
    } else if (head.kind === "reduce") {
      this.words.push(...head.sides, foldNumber(head.fold));
      this.#program(head.input);
      this.#body(kernel);
    } else if (head.kind === "normalize") {
      const { op, length, epsilon, lane } = head;
      this.words.push(NORMALIZATIONS[op], length, epsilon, sizeOf(shape) / length, DTYPE_NUMBERS[lane]);
      this.#program(head.input);
      this.#body(kernel);
    } else if (head.kind === "matmul") {
      this.#product(kernel, laneOf(head.a.buffer.dtype));
      this.words.push(lastLength(head.a));
      this.packedFlags.push({ slot: head.b.slot, word: this.words.push(0) - 1 });
      this.#walk(head.a);
      this.#walk(head.b);
    } else if (head.kind === "attention") {
      this.#product(kernel, "f32");
      this.#attention(head);
    } else {
      this.#tiles(head, kernel.output);
    }
  }

  #product(kernel: LoweredKernel, lane: Lane): void {
    const { shape, program, output } = kernel;
    const isOnlyHead = program.operations.length === 1 && program.operations[0].kind === "head";
    const isDirect =
      isOnlyHead && output.buffer.dtype === lane && !output.lookup && output.view.strides.at(-1) === 1;
    this.words.push(shape.length - 2, ...shape, DTYPE_NUMBERS[lane]);
    this.#optionalWalk(isDirect ? output : undefined);
    this.#body(kernel);
  }

  #attention({ q, k, v, scale, mask, keyStart, keyEnd }: AttentionHead): void {
    this.words.push(...k.view.shape.slice(-2), scale);
    for (const operand of [q, k, v]) this.#walk(operand);
    for (const operand of [mask, keyStart, keyEnd]) this.#optionalWalk(operand);
  }

  #tiles({ kind, source }: TileHead, output: Access): void {
    const [rowMajor, tiles] = kind === "tilize" ? [source, output] : [output, source];
    const { shape } = rowMajor.view;
    this.words.push(Number(kind === "tilize"), DTYPE_NUMBERS[source.buffer.dtype]);
    this.words.push(sizeOf(shape.slice(0, -2)), ...shape.slice(-2), rowMajor.slot, tiles.slot);
  }

  #body({ program, output }: Body): void {
    this.#access(output);
    this.#program(program);
  }

  #program({ operations }: Program): void {
    this.words.push(operations.length);
    for (const operation of operations) {
      this.words.push(STEP_KINDS[operation.kind]);
      if (operation.kind === "load") this.#access(operation.access);
      if (operation.kind === "constant")
        this.words.push(DTYPE_NUMBERS[operation.lane], ...wordsOf(operation.value, operation.lane));
      if (operation.kind !== "instruction") continue;
      this.words.push(instructionNumber(operation.name));
      for (const { index } of operation.operands) this.words.push(index);
    }
  }

  #access(access: Access): void {
    const { lookup } = access;
    this.words.push(lookup?.accumulates ? ACCUMULATING : Number(lookup !== undefined));
    if (lookup) {
      this.words.push(lookup.length, lookup.stride);
      this.#walk(lookup.indices);
    }
    this.#walk(access);
  }

  #walk({ slot, buffer, view: { shape, strides, offset } }: Access): void {
    this.words.push(slot, DTYPE_NUMBERS[buffer.dtype], offset, shape.length);
    for (let axis = 0; axis < shape.length; axis++) this.words.push(shape[axis], strides[axis]);
  }

  #optionalWalk(access: Access | undefined): void {
    this.words.push(access ? 1 : 0);
    if (access) this.#walk(access);
  }
}

/** The parts of a complex number, or the low and high 32 bits of an integer. A true bool has every bit set. */
function wordsOf(value: Element, lane: Lane): [number, number] {
  if (typeof value === "object") return [value.re, value.im];
  if (lane === "bool") return [value ? 2 ** 32 - 1 : 0, 0];
  if (categoryOf(lane) !== "integer") return [Number(value), 0];
  const bits = BigInt.asUintN(64, BigInt(value));
  return [Number(BigInt.asUintN(32, bits)), Number(bits >> 32n)];
}
