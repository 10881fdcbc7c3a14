// Shape arithmetic. Most nodes of an export compute a few integers, which is far quicker in JavaScript than in a plan.

import type { DType } from "../../ir/dtype.js";
import type { Shape } from "../../ir/shape.js";
import { findDType } from "../file/data-types.js";
import type { GraphNode } from "../file/graph.js";
import { SMALL, Static } from "./static.js";

/** A scalar or a vector of i64 or bool. */
interface Small {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly elements: readonly number[];
}

type Rule = (inputs: readonly Small[], attributes: GraphNode["attributes"]) => Small | undefined;

const vector = (dtype: DType, elements: readonly number[]): Small => ({
  dtype,
  shape: [elements.length],
  elements,
});

const elementwise =
  (meaning: (...values: number[]) => number | boolean, arity: number, dtype?: DType): Rule =>
  (inputs) => {
    const { shape } = inputs.find(({ elements }) => elements.length !== 1) ??
      inputs.find((input) => input.shape.length === 1) ?? { shape: [] as Shape };
    const [length = 1] = shape;
    if (inputs.length !== arity || inputs.some(({ elements }) => ![1, length].includes(elements.length)))
      return undefined;
    const at = (i: number): number[] => inputs.map(({ elements }) => elements[i % elements.length]);
    const elements = Array.from({ length }, (_, i) => Number(meaning(...at(i))) + 0);
    return { dtype: dtype ?? inputs[arity - 1].dtype, shape, elements };
  };

const isOnlyAxis = (axes: unknown): boolean => ["0", "-1"].includes(String(axes));

/** A rule gives nothing for a case that is not plain, which the op itself then computes or refuses. */
const RULES: Readonly<Record<string, Rule>> = {
  Add: elementwise((a, b) => a + b, 2),
  Sub: elementwise((a, b) => a - b, 2),
  Mul: elementwise((a, b) => a * b, 2),
  Div: elementwise((a, b) => (a - (a % b)) / b, 2),
  Neg: elementwise((a) => -a, 1),
  Equal: elementwise((a, b) => a === b, 2, "bool"),
  Where: elementwise((condition, a, b) => (condition ? a : b), 3),
  Cast: ([x], { to }) =>
    findDType(to as number) === "i64" ? { dtype: "i64", shape: x.shape, elements: x.elements } : undefined,
  Concat: (parts, { axis }) =>
    isOnlyAxis(axis) && parts.every(({ shape }) => shape.length === 1)
      ? vector(
          parts[0].dtype,
          parts.flatMap(({ elements }) => elements),
        )
      : undefined,
  Gather: ([x, indices], { axis }) =>
    isOnlyAxis(axis) && x.shape.length === 1 && indices
      ? {
          dtype: x.dtype,
          shape: indices.shape,
          elements: indices.elements.map((i) => x.elements.at(i) as number),
        }
      : undefined,
  Unsqueeze: ([x, given], { axes = given?.elements }) =>
    isOnlyAxis(axes) && x.shape.length === 0 ? vector(x.dtype, x.elements) : undefined,
  Reshape: ([x, shape]) => (String(shape?.elements) === "-1" ? vector(x.dtype, x.elements) : undefined),
  ConstantOfShape([{ shape, elements }], { value }) {
    const fills = isSmall(value) && value.elements.length === 1 && String(shape) === "1";
    return fills && elements[0] >= 0 && elements[0] <= SMALL
      ? vector(value.dtype, new Array(elements[0]).fill(value.elements[0]))
      : undefined;
  },
};

function isSmall(x: unknown): x is Small {
  if (!(x instanceof Static) || x.shape.length > 1 || (x.dtype !== "i64" && x.dtype !== "bool")) return false;
  return x.elements?.every((element) => typeof element === "number") ?? false;
}

export function fold({ type, attributes }: GraphNode, inputs: readonly unknown[]): Small | undefined {
  if (!Object.hasOwn(RULES, type) || inputs.length === 0 || !inputs.every(isSmall)) return undefined;
  const result = RULES[type](inputs, attributes);
  return result && result.elements.length <= SMALL && result.elements.every(Number.isSafeInteger)
    ? result
    : undefined;
}
