// Turns an expression into the block interpreter's instructions.

import type { Access, Expression, Step } from "../../compiler/kernel.js";
import {
  type ComputeType,
  categoryOf,
  computeTypeOf,
  DTYPES,
  type DType,
  type Element,
  isSigned,
} from "../../ir/dtype.js";
import { costOf, SLOWDOWN } from "./costs.js";
import { mergersIn } from "./peephole.js";

export type Operation =
  | { readonly kind: "load"; readonly access: Access }
  | { readonly kind: "constant"; readonly computeType: ComputeType; readonly value: Element }
  | { readonly kind: "anchor" }
  | { readonly kind: "instruction"; readonly name: string; readonly operands: readonly Value[] };

/** The result of one of a program's operations. */
export interface Value {
  readonly index: number;
  readonly computeType: ComputeType;
}

/** Its value is that of its last operation. */
export class Program {
  readonly operations: Operation[] = [];
  /** For one element, in the units of the target's costs. */
  cost = 0;

  load(access: Access): Value {
    return this.#add({ kind: "load", access }, computeTypeOf(access.buffer.dtype));
  }

  constant(value: Element, computeType: ComputeType): Value {
    return this.#add({ kind: "constant", computeType, value }, computeType);
  }

  anchor(computeType: ComputeType): Value {
    return this.#add({ kind: "anchor" }, computeType);
  }

  /** An instruction of the compute type `on`, whose result is of the compute type `gives`. */
  apply(name: string, operands: readonly Value[], on = operands[0].computeType, gives = on): Value {
    return this.#add({ kind: "instruction", name: `${name}.${on}`, operands }, gives);
  }

  /** See `Step` for what a cast means. */
  cast(value: Value, dtype: DType): Value {
    const computeType = computeTypeOf(dtype);
    if (computeType === dtype) return this.#convert(value, computeType);
    return this.apply(`to_${dtype}`, [this.#approach(value, dtype)]);
  }

  /** Adds an expression's steps. `reshape` may change how its operands are walked. */
  append(expression: Expression, anchor?: Value, reshape = (access: Access) => access): Value {
    const { steps, operands, scalars } = expression;
    const mergers = mergersIn(expression);
    const absorbed = new Set([...mergers.values()].flatMap((merger) => merger.absorbed));
    const values: Value[] = [];
    const lower = (step: Step): Value => {
      if (step.op === "load") return this.load(reshape(operands[step.operand]));
      if (step.op === "scalar") return this.constant(scalars[step.scalar], step.computeType);
      if (step.op === "anchor") return anchor as Value;
      const merger = mergers.get(step);
      const inputs = (merger ?? step).args.map((arg) => values[arg]);
      if (merger) return this.apply(merger.name, inputs, step.computeType);
      return step.op === "cast"
        ? this.cast(inputs[0], step.dtype)
        : this.#compute(step.op, inputs, step.computeType);
    };
    for (const [index, step] of steps.entries()) if (!absorbed.has(index)) values[index] = lower(step);
    return values[steps.length - 1];
  }

  /** Ends the program with a value that will be stored as `dtype`, which rounds it. */
  finish(value: Value, dtype: DType): this {
    const result = value.computeType === computeTypeOf(dtype) ? value : this.cast(value, dtype);
    this.operations.length = result.index + 1;
    return this;
  }

  #add(operation: Operation, computeType: ComputeType): Value {
    this.cost += SLOWDOWN[computeType];
    return { index: this.operations.push(operation) - 1, computeType };
  }

  #compute(
    op: Exclude<Step["op"], "load" | "scalar" | "anchor" | "cast">,
    inputs: Value[],
    gives: ComputeType,
  ): Value {
    const computeType = op === "where" ? gives : inputs[0].computeType;
    const cost = costOf(op, computeType);
    if (cost === 0) return inputs[0];
    this.cost += cost ?? 0;
    return op === "powi" ? this.#powi(inputs[0], inputs[1]) : this.apply(op, inputs, computeType, gives);
  }

  #powi(base: Value, exponent: Value): Value {
    const isDirect =
      exponent.computeType === "u64" || (exponent.computeType === "i32" && base.computeType === "f32");
    const widened = isDirect ? exponent : this.#convert(exponent, "i64");
    return this.apply(`powi_${widened.computeType}`, [base, widened]);
  }

  #convert(value: Value, computeType: ComputeType): Value {
    if (value.computeType === computeType) return value;
    const [from, to] = [categoryOf(value.computeType), categoryOf(computeType)];
    if (to === "bool")
      return this.apply(
        "notEqual",
        [value, this.constant(0, value.computeType)],
        value.computeType,
        computeType,
      );
    if (from === "bool")
      return this.apply(
        "where",
        [value, this.constant(1, computeType), this.constant(0, computeType)],
        computeType,
      );
    if (
      from === "integer" &&
      to === "integer" &&
      DTYPES[value.computeType].bytes === DTYPES[computeType].bytes
    ) {
      return { index: value.index, computeType };
    }
    if (to !== "complex" || from === "complex")
      return this.apply(`to_${computeType}`, [value], value.computeType, computeType);
    const part = computeType === "c64" ? "f32" : "f64";
    return this.apply("complex", [this.#convert(value, part), this.constant(0, part)], part, computeType);
  }

  /** Converts to a narrow dtype's compute type, so that one rounding or wrapping more gives the right result. */
  #approach(value: Value, dtype: DType): Value {
    if (categoryOf(dtype) === "float") {
      return value.computeType === "f64"
        ? this.apply("to_odd_f32", [value], "f64", "f32")
        : this.#convert(value, "f32");
    }
    const integer = this.#convert(value, "i32");
    if (categoryOf(value.computeType) !== "float") return integer;
    const count = 256 ** DTYPES[dtype].bytes;
    const lowest = isSigned(dtype) ? -count / 2 : 0;
    const raised = this.apply("maximum", [integer, this.constant(lowest, "i32")]);
    return this.apply("minimum", [raised, this.constant(lowest + count - 1, "i32")]);
  }
}
