// Writes the parts that stages are made of, in the order that native/cpu/plan/reader.cpp reads them.
import { dtypeNumber, numberOf } from "../../addon/numberings.js";
import type { Access, Slot } from "../../compiler/kernel.js";
import { type ComputeType, categoryOf, type Element } from "../../ir/dtype.js";
import type { Body } from "./kernels/body.js";
import type { Program } from "./program.js";

export interface PackedFlag {
  readonly slot: Slot;
  readonly word: number;
}

export class Writer {
  readonly words: number[] = [];
  readonly packedFlags: PackedFlag[] = [];

  kernel(kind: string, ...words: number[]): this {
    return this.add(numberOf("kernel", kind), ...words);
  }

  add(...words: number[]): this {
    this.words.push(...words);
    return this;
  }

  /** A word that is set to 1 while the slot's buffer is packed. */
  packedFlag(slot: Slot): this {
    this.packedFlags.push({ slot, word: this.words.length });
    return this.add(0);
  }

  body({ program, output }: Body): this {
    return this.access(output).program(program);
  }

  program({ operations }: Program): this {
    this.add(operations.length);
    for (const operation of operations) {
      this.add(numberOf("step", operation.kind));
      if (operation.kind === "load") this.access(operation.access);
      if (operation.kind === "constant")
        this.add(dtypeNumber(operation.computeType), ...wordsOf(operation.value, operation.computeType));
      if (operation.kind === "instruction")
        this.add(numberOf("instruction", operation.name), ...operation.operands.map(({ index }) => index));
    }
    return this;
  }

  access(access: Access): this {
    const { lookup } = access;
    if (!lookup) return this.add(numberOf("access", "strided")).walk(access);
    const kind = numberOf("access", lookup.accumulates ? "accumulating" : "indexed");
    return this.add(kind, lookup.length, lookup.stride).walk(lookup.indices).walk(access);
  }

  walk({ slot, buffer, view: { shape, strides, offset } }: Access): this {
    this.words.push(slot, dtypeNumber(buffer.dtype), offset, shape.length);
    for (let axis = 0; axis < shape.length; axis++) this.words.push(shape[axis], strides[axis]);
    return this;
  }

  optionalWalk(access: Access | undefined): this {
    return access ? this.add(1).walk(access) : this.add(0);
  }
}

/** The parts of a complex number, or the low and high 32 bits of an integer. A true bool has every bit set. */
function wordsOf(value: Element, computeType: ComputeType): [number, number] {
  if (typeof value === "object") return [value.re, value.im];
  if (computeType === "bool") return [value ? 2 ** 32 - 1 : 0, 0];
  if (categoryOf(computeType) !== "integer") return [Number(value), 0];
  const bits = BigInt.asUintN(64, BigInt(value));
  return [Number(BigInt.asUintN(32, bits)), Number(bits >> 32n)];
}
