// ONNX counts in 64-bit integers, which a card lacks. Where a value's range provably fits, it is computed in 32 bits.

import { type Pass, rewrite } from "../../compiler/passes/rewrite.js";
import { cast } from "../../ir/build.js";
import { categoryOf } from "../../ir/dtype.js";
import { valueRange } from "../../ir/element.js";
import type { Node } from "../../ir/node.js";
import { sizeOf } from "../../ir/shape.js";

type Range = readonly [least: number, most: number];

const spanning = (...values: number[]): Range => [Math.min(...values), Math.max(...values)];
const upToMagnitudeOf = (range: Range): Range => spanning(...range, -range[0], -range[1]);
const fits = ([least, most]: Range): boolean => least >= -(2 ** 31) && most < 2 ** 31;

/** The range of a node's values, from those of its inputs. Undefined if it is not known. */
function rangeOf(node: Node, [a, b, c]: readonly Range[]): Range | undefined {
  const totals = (count: number): Range => spanning(0, a[0] * count, a[1] * count);
  switch (node.op) {
    case "view":
    case "gather":
    case "sort":
      return a;
    case "update":
      return spanning(...a, ...b);
    case "where":
      return spanning(...b, ...c);
    case "minimum":
      return [Math.min(a[0], b[0]), Math.min(a[1], b[1])];
    case "maximum":
      return [Math.max(a[0], b[0]), Math.max(a[1], b[1])];
    case "add":
      return [a[0] + b[0], a[1] + b[1]];
    case "sub":
      return [a[0] - b[1], a[1] - b[0]];
    case "mul":
      return spanning(...a.flatMap((x) => b.map((y) => x * y)));
    case "neg":
    case "abs":
    case "sign":
    case "floorDivide":
      return upToMagnitudeOf(a);
    case "remainder":
      return spanning(0, ...b);
    case "cumsum":
      return totals(node.shape[node.axis]);
    case "reduce":
      if (node.kind === "sum") return totals(sizeOf(node.inputs[0].shape) / sizeOf(node.shape));
      return node.kind === "max" || node.kind === "min" ? a : undefined;
    default:
      return undefined;
  }
}

/** Each narrowed node becomes a cast of its 32-bit twin, which the node's users then see through. Outputs stay narrow. */
export const narrowIntegers: Pass = (graph) => {
  const ranges = new Map<Node, Range>();
  function within(range: Range, twin: Node): Node | undefined {
    if (!fits(range)) return undefined;
    ranges.set(twin, range);
    return twin;
  }

  function narrowed(node: Node): Node | undefined {
    if (node.dtype !== "i64") return node;
    if (node.op === "blank") return within([0, 0], { ...node, dtype: "i32" });
    if (node.op === "constant")
      return within(spanning(Number(node.value)), { ...node, dtype: "i32", value: Number(node.value) });
    const [source] = node.inputs;
    if (node.op !== "cast" || !["bool", "integer"].includes(categoryOf(source.dtype))) return undefined;
    const { min, max } = valueRange(source.dtype);
    return within(ranges.get(source) ?? [Number(min), Number(max)], cast(source, "i32"));
  }

  const rewritten = rewrite(graph, "narrowIntegers", {
    any(node) {
      if (!node.inputs.some(({ dtype }) => dtype === "i64")) return undefined;
      const inputs = node.inputs.map(narrowed);
      if (!inputs.every((input) => input !== undefined)) return undefined;
      if (node.op === "cast") return cast(inputs[0], node.dtype);
      if (node.dtype !== "i64") return { ...node, inputs };
      const range = rangeOf(
        node,
        inputs.map((input) => ranges.get(input) as Range),
      );
      const twin = range && within(range, { ...node, dtype: "i32", inputs, isExact: false } as Node);
      return twin && cast(twin, "i64");
    },
  });
  return { ...rewritten, outputs: rewritten.outputs.map((output) => narrowed(output) ?? output) };
};
