import { TenstileError } from "../errors.js";
import { categoryOf, laneOf } from "./dtype.js";
import {
  type Graph,
  gatheredShape,
  isHead,
  type Node,
  type NodeOf,
  naturalShape,
  nodesOf,
  writtenShape,
} from "./node.js";
import {
  isElementwise,
  isUniformOp,
  NORMALIZATIONS,
  OPS,
  OTHER_ARITHMETIC,
  REDUCTIONS,
  resultDType,
} from "./ops.js";
import { printNode } from "./print.js";
import { broadcastsTo, formatType, sameShape, sizeOf, tiledShape } from "./shape.js";
import { extentOf, isBroadcast, type View } from "./view.js";

/** Throws unless every node is well formed. A pass that keeps this true has kept shapes and dtypes right. */
export function checkGraph(graph: Graph): void {
  for (const node of nodesOf(graph)) {
    for (const [holds, rule] of rulesFor(node)) {
      if (holds) continue;
      const printed = printNode(node, node.inputs.map(formatType));
      throw new TenstileError("INVALID_ARGUMENT", `checkGraph: in ${printed}, ${rule}`);
    }
  }
}

type Rules = Iterable<[holds: boolean, rule: string]>;

/** Lazy, so that each rule may rely on those before it. */
function* rulesFor(node: Node): Rules {
  yield [sizeOf(node.shape) > 0, "the node must have elements"];
  yield [node.inputs.length === arityOf(node), `there must be ${arityOf(node)} inputs`];
  if (isElementwise(node.op)) yield* elementwiseRules(node);
  else if (isHead(node)) {
    yield [sizeOf(naturalShape(node)) === sizeOf(node.shape), "the shape must follow from the inputs"];
    yield* headRules(node);
  } else if (node.inputs.length > 0) yield* movementRules(node);
}

function arityOf(node: Node): number {
  if (isUniformOp(node.op)) return OPS[node.op].arity;
  if (node.op === "attention") return 3 + node.extras.length;
  if (node.op === "update") return node.axis === undefined ? 2 : 3;
  const others: Partial<Record<Node["op"], number>> = {
    input: 0,
    constant: 0,
    blank: 0,
    gather: 2,
    sumRepeats: 2,
    matmul: 2,
    powi: 2,
    where: 3,
  };
  return others[node.op] ?? 1;
}

function* elementwiseRules({ op, dtype, shape, inputs }: Node): Rules {
  const [first, second, third] = inputs.map((input) => input.dtype);
  yield [inputs.every((input) => broadcastsTo(input.shape, shape)), "the inputs must broadcast to the shape"];
  if (isUniformOp(op)) {
    yield [categoryOf(first) in OPS[op], `the op must be defined on ${first}`];
    yield [first === (second ?? first), "the inputs must have one dtype"];
    yield [dtype === resultDType(op, first), `the result must be ${resultDType(op, first)}`];
  } else if (op === "where") {
    yield [
      first === "bool" && second === dtype && third === dtype,
      "a bool must choose between two of the dtype",
    ];
  } else if (op === "powi") {
    yield [
      first === dtype && categoryOf(dtype) in OTHER_ARITHMETIC.powi,
      "the base must be a float or complex",
    ];
    yield [categoryOf(second) === "integer", "the exponent must be an integer"];
  } else {
    const dropsPart = categoryOf(first) === "complex" && categoryOf(dtype) !== "complex" && dtype !== "bool";
    yield [!dropsPart, "a cast must not drop an imaginary part"];
  }
}

function* movementRules(node: Node): Rules {
  const [base, second, third] = node.inputs;
  yield [base.dtype === node.dtype, "the dtype must be the first input's"];
  if (node.op === "view") {
    yield [sameShape(node.view.shape, node.shape), "the shape must be the view's"];
    yield [isInside(node.view, base), "the view must lie inside its base"];
  } else if (node.op === "gather") {
    yield indexRule(second);
    yield [
      sameShape(gatheredShape(base.shape, node.axis, second.shape), node.shape),
      "the shape must be the gather's",
    ];
  } else if (node.op === "sumRepeats") {
    yield indexRule(second);
    yield [
      sameShape(base.shape, node.shape) &&
        base.shape.length === 3 &&
        sameShape(second.shape, [base.shape[1]]),
      "the indices must run along the middle of three axes",
    ];
  } else if (node.op === "update") {
    yield [sameShape(base.shape, node.shape) && second.dtype === node.dtype, "the type must be the base's"];
    yield [isInside(node.view, base) && !isBroadcast(node.view), "the view must lie inside its base, once"];
    if (third) yield indexRule(third);
    yield [broadcastsTo(second.shape, writtenShape(node)), "the value must broadcast to the view"];
  }
}

function indexRule({ dtype }: Node): [boolean, string] {
  return [dtype === "i32" || dtype === "i64", "the indices must be i32 or i64"];
}

function isInside(view: View, base: Node): boolean {
  const { first, last } = extentOf(view);
  return first >= 0 && last < sizeOf(base.shape);
}

function* headRules(node: Node): Rules {
  const [first] = node.inputs;
  const category = categoryOf(first.dtype);
  if (node.op === "reduce") {
    if (node.isExact)
      yield [category === "integer" || category === "bool", "the input must be integers or bools"];
    else {
      yield [category in REDUCTIONS[node.kind], `the op must be defined on ${first.dtype}`];
      yield [
        node.kind === "argmax"
          ? node.dtype === "i32"
          : [node.dtype, laneOf(node.dtype)].includes(first.dtype),
        "the dtype must be the reduction's",
      ];
    }
    yield [node.axes.length > 0 && node.axes.every((axis) => axis in first.shape), "the axes must exist"];
  } else if (node.op === "normalize") {
    yield [
      category in NORMALIZATIONS[node.kind] && node.dtype === first.dtype,
      "the input must be of its float dtype",
    ];
    yield [sameShape(first.shape, node.shape) && node.axis in node.shape, "the axis must exist"];
  } else if (node.op === "matmul" || node.op === "attention") {
    yield* productRules(node);
  } else if (node.op === "quantize") {
    yield [
      laneOf(first.dtype) === "f32" && node.dtype === first.dtype,
      "the input must be of its dtype, f32 or narrower",
    ];
    yield [
      sameShape(first.shape, node.shape) && node.shape.length >= 2,
      "the input must be matrices of its shape",
    ];
  } else {
    const [plain, tiled] = node.op === "tilize" ? [first, node] : [node, first];
    yield [
      plain.shape.length >= 2 && sameShape(tiledShape(plain.shape), tiled.shape),
      "the shape must be whole tiles",
    ];
  }
}

function* productRules(node: NodeOf<"matmul" | "attention">): Rules {
  const [a, b] = node.inputs.map((input) => input.shape);
  const factors = node.inputs.slice(0, 3);
  yield [
    factors.every(({ dtype }) => laneOf(dtype) === laneOf(node.dtype)),
    "the inputs must share its lane",
  ];
  yield [
    node.inputs.every(({ shape }) => sameShape(shape.slice(0, -2), a.slice(0, -2))),
    "the batches must match",
  ];
  yield [a.length >= 2 && a.at(-1) === b.at(node.op === "matmul" ? -2 : -1), "the inner lengths must match"];
}
