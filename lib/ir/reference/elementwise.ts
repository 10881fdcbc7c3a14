import { type Complex, categoryOf, type DType, type Element } from "../dtype.js";
import { castElement, roundToComputeType, wrapInteger } from "../element.js";
import type { Node } from "../node.js";
import { ELEMENTWISE, isUniformOp, type Meanings, type UniformOp } from "../ops/elementwise.js";

export type ElementFunction = (...operands: Element[]) => Element;

/** What an elementwise node does to one element of each input. Floats are not rounded, but by a cast. */
export function meaningOf({ op, dtype, inputs }: Node): ElementFunction {
  if (isUniformOp(op)) return uniformMeaning(op, inputs[0].dtype);
  if (op === "where") return (condition, a, b) => (condition ? a : b);
  if (op === "cast") return (x) => castElement(x, inputs[0].dtype, dtype);
  const [mul, reciprocal] = [uniformMeaning("mul", dtype), uniformMeaning("reciprocal", dtype)];
  return (x, n) =>
    raiseBySquaring(x, BigInt(n as number | bigint), {
      one: () => castElement(1, "i32", dtype),
      mul: (a, b) => roundToComputeType(mul(a, b), dtype),
      reciprocal: (a) => roundToComputeType(reciprocal(a), dtype),
    });
}

export function uniformMeaning(op: UniformOp, dtype: DType): ElementFunction {
  const meanings = ELEMENTWISE[op] as Required<Meanings>;
  const plain = (result: boolean | number | Complex): Element =>
    typeof result === "boolean" ? Number(result) : result;
  switch (categoryOf(dtype)) {
    case "bool":
      return (...operands) => Number(meanings.bool(...operands.map(Boolean)));
    case "integer":
      return (...operands) => {
        const result = meanings.integer(...(operands as (number | bigint)[]).map(BigInt));
        return typeof result === "bigint" ? wrapInteger(result, dtype) : Number(result);
      };
    case "float":
      return (...operands) => plain(meanings.float(...(operands as number[])));
    case "complex":
      return (...operands) => plain(meanings.complex(...(operands as Complex[])));
  }
}

interface Multiplication<T> {
  one(): T;
  mul(a: T, b: T): T;
  reciprocal(a: T): T;
}

/** The definition of `powi`. It serves for numbers and for graph nodes alike. */
export function raiseBySquaring<T>(
  base: T,
  exponent: bigint,
  { one, mul, reciprocal }: Multiplication<T>,
): T {
  let square = exponent < 0n ? reciprocal(base) : base;
  let product: T | undefined;
  for (let bits = exponent < 0n ? -exponent : exponent; bits > 0n; bits >>= 1n) {
    if (bits & 1n) product = product === undefined ? square : mul(product, square);
    if (bits > 1n) square = mul(square, square);
  }
  return product ?? one();
}

/** Combines values with a binary op, from the left. */
export function fold(op: UniformOp, values: readonly Element[], dtype: DType): Element {
  const combine = uniformMeaning(op, dtype);
  return values.reduce((a, b) => combine(a, b));
}
