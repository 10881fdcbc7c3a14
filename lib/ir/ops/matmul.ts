import { computeTypeOf, type Element } from "../dtype.js";
import { matrices } from "../reference/arrays.js";
import { fold, uniformMeaning } from "../reference/elementwise.js";
import { sameShape, type TensorType } from "../shape.js";
import type { OpDefinition, Rules, Values } from "./definition.js";

/**
 * "highest" is true f32 everywhere. The others choose the fidelity of a card's matrix unit: HiFi4, HiFi2, LoFi. On the
 * CPU they allow quicker ways for 3x3 convolutions, and for weights that are quantized or bf16.
 */
export type Precision = "highest" | "high" | "medium" | "low";

/**
 * `[...batch, M, K]` times `[...batch, K, N]`. The operands' dtypes may differ but share a compute type, which is not
 * bool. The sum is kept in that type or a wider one.
 */
export interface Matmul {
  readonly op: "matmul";
  readonly precision: Precision;
}

export const matmul = {
  arity: () => 2,
  anchor: {
    reads: "views",
    writes: "epilogue",
    shape: ({ inputs: [a, b] }) => a.shape.with(-1, b.shape[a.shape.length - 1]),
  },
  *rules(node) {
    const [a, b] = node.inputs;
    yield* factorRules(node, node.inputs);
    yield [a.shape.length >= 2 && a.shape.at(-1) === b.shape.at(-2), "the inner lengths must match"];
  },
  attributes: ({ precision }) => [`precision ${precision}`],
  reference({ dtype, inputs }, [a, b]) {
    const mul = uniformMeaning("mul", dtype);
    const columns = matrices(b, inputs[1].shape).map(transposed);
    const dot = (row: Values, column: Values): Element => {
      const products = row.map((x, k) => mul(x, column[k]));
      return fold("add", products, dtype);
    };
    return matrices(a, inputs[0].shape).flatMap((rows, batch) =>
      rows.flatMap((row) => columns[batch].map((column) => dot(row, column))),
    );
  },
} satisfies OpDefinition<Matmul>;

/** What all products of matrices ask of their factors. */
export function* factorRules(product: TensorType, factors: readonly TensorType[]): Rules {
  const type = computeTypeOf(product.dtype);
  yield [
    factors.every(({ dtype }) => computeTypeOf(dtype) === type),
    "the inputs must share its compute type",
  ];
  yield batchRule(factors);
}

export function batchRule(inputs: readonly TensorType[]): [boolean, string] {
  const batch = inputs[0].shape.slice(0, -2);
  return [inputs.every(({ shape }) => sameShape(shape.slice(0, -2), batch)), "the batches must match"];
}

function transposed<T>(matrix: readonly T[][]): T[][] {
  return matrix[0].map((_, column) => matrix.map((row) => row[column]));
}
