// Turns an expression into the block interpreter's instructions.
import {
  categoryOf,
  DTYPES,
  type DType,
  type Element,
  isSigned,
  type Lane,
  laneOf,
} from "../../graph/dtype.js";
import type { Access, Expression, Step } from "../../schedule/kernel.js";
import { CPU_TARGET, SLOWDOWN } from "./target.js";

export type Operation =
  | { readonly kind: "load"; readonly access: Access }
  | { readonly kind: "constant"; readonly lane: Lane; readonly value: Element }
  | { readonly kind: "head" }
  | { readonly kind: "instruction"; readonly name: string; readonly operands: readonly Value[] };

/** The result of one of a program's operations. */
export interface Value {
  readonly index: number;
  readonly lane: Lane;
}

const LANES_WITH_MUL_ADD: readonly Lane[] = ["i32", "u32", "f32", "f64"];

/** Its value is that of its last operation. */
export class Program {
  readonly operations: Operation[] = [];
  /** For one element, in the units of the target's costs. */
  cost = 0;

  load(access: Access): Value {
    return this.#add({ kind: "load", access }, laneOf(access.buffer.dtype));
  }

  constant(value: Element, lane: Lane): Value {
    return this.#add({ kind: "constant", lane, value }, lane);
  }

  head(lane: Lane): Value {
    return this.#add({ kind: "head" }, lane);
  }

  /** An instruction of the lane `on`, whose result is of the lane `gives`. */
  apply(name: string, operands: readonly Value[], on = operands[0].lane, gives = on): Value {
    return this.#add({ kind: "instruction", name: `${name}.${on}`, operands }, gives);
  }

  /** See `Step` for what a cast means. */
  cast(value: Value, dtype: DType): Value {
    const lane = laneOf(dtype);
    if (lane === dtype) return this.#convert(value, lane);
    return this.apply(`to_${dtype}`, [this.#approach(value, dtype)]);
  }

  /** Adds an expression's steps. `reshape` may change how its operands are walked. */
  append(
    { steps, operands, scalars }: Expression,
    head?: Value,
    reshape = (access: Access) => access,
  ): Value {
    const folded = foldedProducts(steps);
    const values: Value[] = [];
    const lower = (step: Step): Value => {
      if (step.op === "load") return this.load(reshape(operands[step.operand]));
      if (step.op === "scalar") return this.constant(scalars[step.scalar], step.lane);
      if (step.op === "head") return head as Value;
      const product = step.args.findIndex((arg) => folded.has(arg));
      const args = product < 0 ? step.args : [...steps[step.args[product]].args, step.args[1 - product]];
      const inputs = args.map((arg) => values[arg]);
      if (step.op === "cast") return this.cast(inputs[0], step.dtype);
      return product < 0 ? this.#compute(step.op, inputs, step.lane) : this.apply("mulAdd", inputs);
    };
    for (const [index, step] of steps.entries()) if (!folded.has(index)) values[index] = lower(step);
    return values[steps.length - 1];
  }

  /** Ends the program with a value that will be stored as `dtype`, which rounds it. */
  finish(value: Value, dtype: DType): this {
    const result = value.lane === laneOf(dtype) ? value : this.cast(value, dtype);
    this.operations.length = result.index + 1;
    return this;
  }

  #add(operation: Operation, lane: Lane): Value {
    this.cost += SLOWDOWN[lane];
    return { index: this.operations.push(operation) - 1, lane };
  }

  #compute(
    op: Exclude<Step["op"], "load" | "scalar" | "head" | "cast">,
    inputs: Value[],
    gives: Lane,
  ): Value {
    const lane = op === "where" ? gives : inputs[0].lane;
    const cost = CPU_TARGET.cost(op, lane);
    const isUnsigned = lane === "u32" || lane === "u64";
    if (cost === 0 || (isUnsigned && (op === "abs" || op === "relu"))) return inputs[0];
    this.cost += cost ?? 0;
    return op === "powi" ? this.#powi(inputs[0], inputs[1]) : this.apply(op, inputs, lane, gives);
  }

  #powi(base: Value, exponent: Value): Value {
    const isNative = exponent.lane === "u64" || (exponent.lane === "i32" && base.lane === "f32");
    const widened = isNative ? exponent : this.#convert(exponent, "i64");
    return this.apply(`powi_${widened.lane}`, [base, widened]);
  }

  #convert(value: Value, lane: Lane): Value {
    if (value.lane === lane) return value;
    const [from, to] = [categoryOf(value.lane), categoryOf(lane)];
    if (to === "bool") return this.apply("notEqual", [value, this.constant(0, value.lane)], value.lane, lane);
    if (from === "bool")
      return this.apply("where", [value, this.constant(1, lane), this.constant(0, lane)], lane);
    if (from === "integer" && to === "integer" && DTYPES[value.lane].bytes === DTYPES[lane].bytes) {
      return { index: value.index, lane };
    }
    if (to !== "complex" || from === "complex") return this.apply(`to_${lane}`, [value], value.lane, lane);
    const part = lane === "c64" ? "f32" : "f64";
    return this.apply("complex", [this.#convert(value, part), this.constant(0, part)], part, lane);
  }

  /** Converts to a narrow dtype's lane, so that one rounding or wrapping more gives the right result. */
  #approach(value: Value, dtype: DType): Value {
    if (categoryOf(dtype) === "float") {
      return value.lane === "f64"
        ? this.apply("to_odd_f32", [value], "f64", "f32")
        : this.#convert(value, "f32");
    }
    const integer = this.#convert(value, "i32");
    if (categoryOf(value.lane) !== "float") return integer;
    const count = 256 ** DTYPES[dtype].bytes;
    const lowest = isSigned(dtype) ? -count / 2 : 0;
    const raised = this.apply("maximum", [integer, this.constant(lowest, "i32")]);
    return this.apply("minimum", [raised, this.constant(lowest + count - 1, "i32")]);
  }
}

/** The multiplications that can become part of the one addition that uses them. */
function foldedProducts(steps: readonly Step[]): Set<number> {
  const uses = new Array<number>(steps.length).fill(0);
  for (const { args } of steps) for (const arg of args) uses[arg]++;
  const folded = new Set<number>();
  for (const { op, args, lane } of steps) {
    if (op !== "add" || !LANES_WITH_MUL_ADD.includes(lane)) continue;
    const product = args.find((arg) => steps[arg].op === "mul" && uses[arg] === 1);
    if (product !== undefined) folded.add(product);
  }
  return folded;
}
