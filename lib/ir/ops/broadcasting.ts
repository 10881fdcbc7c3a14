// The elementwise ops as entries of the op table. elementwise.ts says what they do to each element.
import { categoryOf } from "../dtype.js";
import { FLOAT_OR_COMPLEX } from "../promotion.js";
import { broadcast } from "../reference/arrays.js";
import { meaningOf } from "../reference/elementwise.js";
import { broadcastsTo } from "../shape.js";
import type { Applied, OpDefinition, Rules } from "./definition.js";
import { ELEMENTWISE, type ElementwiseOp, resultDType, UNIFORM_OPS, type UniformOp } from "./elementwise.js";

/** The inputs broadcast to the node's shape. */
export interface Broadcasting {
  readonly op: ElementwiseOp;
}

type Definition = Pick<OpDefinition<Broadcasting>, "arity" | "rules" | "attributes" | "reference">;

function define(arity: number, dtypeRules: (node: Applied<Broadcasting>) => Rules): Definition {
  return {
    arity: () => arity,
    *rules(node) {
      const fits = node.inputs.every(({ shape }) => broadcastsTo(shape, node.shape));
      yield [fits, "the inputs must broadcast to the shape"];
      yield* dtypeRules(node);
    },
    attributes: () => [],
    reference(node, inputs) {
      const meaning = meaningOf(node);
      const [a, b, c] = inputs.map((values, i) => broadcast(values, node.inputs[i].shape, node.shape));
      if (c) return a.map((x, i) => meaning(x, b[i], c[i]));
      return b ? a.map((x, i) => meaning(x, b[i])) : a.map((x) => meaning(x));
    },
  };
}

function uniform(op: UniformOp): Definition {
  return define(ELEMENTWISE[op].arity, function* ({ dtype, inputs }) {
    const operand = inputs[0].dtype;
    yield [categoryOf(operand) in ELEMENTWISE[op], `the op must be defined on ${operand}`];
    yield [inputs.every((input) => input.dtype === operand), "the inputs must have one dtype"];
    yield [dtype === resultDType(op, operand), `the result must be ${resultDType(op, operand)}`];
  });
}

export const BROADCASTING: Readonly<Record<ElementwiseOp, Definition>> = {
  ...(Object.fromEntries(UNIFORM_OPS.map((op) => [op, uniform(op)])) as Record<UniformOp, Definition>),
  where: define(3, function* ({ dtype, inputs: [condition, a, b] }) {
    const chooses = condition.dtype === "bool" && a.dtype === dtype && b.dtype === dtype;
    yield [chooses, "a bool must choose between two of the dtype"];
  }),
  powi: define(2, function* ({ dtype, inputs: [base, exponent] }) {
    yield [
      base.dtype === dtype && categoryOf(dtype) in FLOAT_OR_COMPLEX,
      "the base must be a float or complex",
    ];
    yield [categoryOf(exponent.dtype) === "integer", "the exponent must be an integer"];
  }),
  cast: define(1, function* ({ dtype, inputs: [x] }) {
    const keepsBothParts = categoryOf(dtype) === "complex" || dtype === "bool";
    yield [categoryOf(x.dtype) !== "complex" || keepsBothParts, "a cast must not drop an imaginary part"];
  }),
};
