// One program of every kind that the backend generates, for the SDK's compiler to check.
import { lower } from "#lib/backends/tenstorrent/lower/index.js";
import { withWholeSources } from "#lib/backends/tenstorrent/lower/program.js";
import { CARD_TARGET, NATIVE_CARD_TARGET } from "#lib/backends/tenstorrent/target.js";
import { computeTypeOf, DTYPES } from "#lib/ir/dtype.js";
import { ELEMENTWISE } from "#lib/ir/ops/elementwise.js";
import { justAnchor, loadOf, matmulKernel, normalizeKernel, reduceKernel, whole } from "./kernels.js";

const SHAPE = [64, 64];
const COMPUTE_TYPES = ["f32", "i32", "u32", "bool"];
const GRIDS = { wormhole: { columns: 8, rows: 8 }, blackhole: { columns: 11, rows: 10 } };
const { cost, holds, limits } = CARD_TARGET;

const operand = (dtype, shape = SHAPE) => whole(0, dtype, shape);
const cast = (dtype) => ({ op: "cast", dtype, computeType: computeTypeOf(dtype) });

/** Each link takes a value in `computeType` through one op and back to that compute type. */
function linksOf(computeType) {
  const returning = (step) => (step.computeType === computeType ? [step] : [step, cast(computeType)]);
  const ops = Object.entries(ELEMENTWISE)
    .filter(([op]) => cost(op, computeType) !== undefined)
    .map(([op, { arity, gives }]) => ({
      op,
      computeType: gives === "bool" ? "bool" : computeType,
      others: arity > 1 ? [computeType] : [],
    }));
  const casts = Object.keys(DTYPES).filter((dtype) => holds(dtype) && dtype !== computeType);
  const powers =
    computeType === "f32"
      ? ["i32", "u32"].map((exponent) => ({ op: "powi", computeType, others: [exponent] }))
      : [];
  const where = [cast("bool"), { op: "where", computeType, others: [computeType, computeType] }];
  return [...[...ops, ...casts.map(cast), ...powers].map(returning), where];
}

/** Chains links from a first step. `others` are the compute types of a step's further arguments, which it loads. */
function chainOf(first, links) {
  const steps = COMPUTE_TYPES.map((computeType, index) => ({
    op: "load",
    operand: index,
    computeType,
    args: [],
  }));
  steps.push(first);
  for (const { others = [], ...step } of links.flat()) {
    steps.push({
      ...step,
      args: [steps.length - 1, ...others.map((computeType) => COMPUTE_TYPES.indexOf(computeType))],
    });
  }
  // Floats come as bf16, whose widening takes room too.
  return {
    steps,
    operands: COMPUTE_TYPES.map((computeType) => operand(computeType === "f32" ? "bf16" : computeType)),
    scalars: [],
  };
}

/** Every op of a compute type, in as few groups as the limit on cost allows. */
function groupsOf(computeType, target = CARD_TARGET) {
  const groups = [];
  let spent = Number.POSITIVE_INFINITY;
  for (const link of linksOf(computeType)) {
    const price = link.reduce((sum, { op }) => sum + target.cost(op, computeType), 0);
    if (spent + price > limits.cost) {
      groups.push([]);
      spent = 0;
    }
    groups.at(-1).push(link);
    spent += price;
  }
  return groups;
}

function elementwiseKernels(computeType, target) {
  const first = { op: "load", operand: COMPUTE_TYPES.indexOf(computeType), computeType, args: [] };
  return groupsOf(computeType, target).map((links, index) => [
    `elementwise ${computeType} ${index + 1}`,
    { shape: SHAPE, body: chainOf(first, links), output: operand(computeType) },
  ]);
}

/** The anchors get the costliest body that there may be, since that is what must fit beside them. */
function fullBody(computeType) {
  const links = [[cast("f32")], ...groupsOf("f32")[0].slice(1)];
  return chainOf({ op: "anchor", computeType, args: [] }, links);
}

function withFullBody(kernel, dtype) {
  return {
    ...kernel,
    body: fullBody(kernel.body.steps[0].computeType),
    output: operand(dtype, kernel.shape),
  };
}

function reduction(op, computeType) {
  const kernel = reduceKernel(op, computeType, [2, ...SHAPE], [0]);
  const isLargest = op === "std" || (op === "prod" && computeType === "i32");
  return [`${op} ${computeType}`, isLargest ? withFullBody(kernel, "f32") : kernel];
}

function normalization(op) {
  return [op, withFullBody(normalizeKernel(op, SHAPE, 1), "bf16")];
}

function product([precision, left, right]) {
  const kernel = matmulKernel(operand(left), operand(right), precision);
  return [
    `matmul ${precision} ${left} ${right}`,
    precision === "high" ? withFullBody(kernel, "f32") : kernel,
  ];
}

function convolution([op, precision, dtype]) {
  const [computeType, shape] = [computeTypeOf(dtype), [1, 1, ...SHAPE]];
  const anchor = {
    op,
    operands: [operand(dtype, shape), operand(dtype, [1, 1, 1, 1])],
    stride: [1, 1],
    dilation: [1, 1],
    padding: [
      [0, 0],
      [0, 0],
    ],
    groups: 1,
    computeType,
    precision,
  };
  return [
    `${op} ${precision} ${dtype}`,
    withFullBody({ shape, anchor, body: justAnchor(computeType) }, "f32"),
  ];
}

function attention([precision, dtype]) {
  const anchor = {
    op: "attention",
    operands: [dtype, dtype, dtype].map((each) => operand(each)),
    extras: [],
    scale: 1,
    precision,
  };
  return [
    `attention ${precision} ${dtype}`,
    { shape: SHAPE, anchor, body: justAnchor("f32"), output: operand(dtype) },
  ];
}

function quantizing() {
  const output = { ...operand("f32"), buffer: { dtype: "f32", shape: SHAPE, format: "bfp8_b" } };
  return [
    "quantize",
    {
      shape: SHAPE,
      anchor: { op: "quantize", format: "bfp8_b", operands: [operand("f32")] },
      body: justAnchor("f32"),
      output,
    },
  ];
}

function sorting() {
  const anchor = {
    op: "sort",
    isDescending: false,
    count: 64,
    results: ["values"],
    operands: [operand("f32")],
  };
  return ["sort", { shape: SHAPE, anchor, body: justAnchor("f32"), output: operand("f32") }];
}

/** A long line, which has the most programs. */
function runningTotals(dtype) {
  const line = operand(dtype, [4096]);
  const anchor = { op: "cumsum", axis: 0, operands: [line] };
  return [`cumsum ${dtype}`, { shape: [4096], anchor, body: justAnchor(computeTypeOf(dtype)), output: line }];
}

function preciseKernels() {
  const folds = ["sum", "prod", "max", "min", "argmax"];
  const products = [
    ["high", "f32", "bf16"],
    ["medium", "bf16", "bf16"],
    ["low", "f32", "f32"],
    ["highest", "f32", "f32"],
    ["high", "i32", "i32"],
  ];
  return [
    ["copy", { shape: SHAPE, body: loadOf(operand("f32")), output: operand("f32") }],
    quantizing(),
    sorting(),
    ...["bf16", "i32"].map(runningTotals),
    ...COMPUTE_TYPES.flatMap((computeType) => elementwiseKernels(computeType, CARD_TARGET)),
    ...["f32", "i32", "u32"].flatMap((computeType) => folds.map((op) => reduction(op, computeType))),
    ...["mean", "var", "std"].map((op) => reduction(op, "f32")),
    ...["softmax", "logSoftmax", "layerNorm", "rmsNorm"].map(normalization),
    ...products.map(product),
    ...[
      ["conv", "high", "bf16"],
      ["conv", "highest", "f32"],
      ["conv", "highest", "i32"],
      ["convTranspose", "highest", "f32"],
    ].map(convolution),
    ...[
      ["high", "f32"],
      ["high", "bf16"],
      ["medium", "bf16"],
      ["highest", "bf16"],
    ].map(attention),
  ];
}

/** Gives `{ name, program }` for each, with whole sources. Most programs share their reader and writer. */
export function catalogue(chip) {
  const grid = GRIDS[chip];
  const [nocColumns, nocRows] = [grid.columns, grid.rows].map((length) =>
    Array.from({ length }, (_, at) => at),
  );
  const info = { chip, grid, nocColumns, nocRows, l1Bytes: 1360 * 1024, dramBytes: 2 ** 33, dramBanks: 1 };
  const entries =
    (math) =>
    ([name, kernel]) => {
      const programs = lower(kernel, { info, math }).map(({ program }) => [JSON.stringify(program), program]);
      return [...new Map(programs).values()].map((program, index, all) => ({
        name: `${name}${all.length > 1 ? ` ${index + 1}` : ""} (${math})`,
        program: withWholeSources(program),
      }));
    };
  return [
    ...preciseKernels().flatMap(entries("precise")),
    ...elementwiseKernels("f32", NATIVE_CARD_TARGET).flatMap(entries("native")),
  ];
}
