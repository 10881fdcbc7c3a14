// One program of every kind that the backend generates, for the SDK's compiler to check.
import { lower } from "#lib/backends/tenstorrent/lower/index.js";
import { withWholeSources } from "#lib/backends/tenstorrent/program.js";
import { CARD_TARGET, NATIVE_CARD_TARGET } from "#lib/backends/tenstorrent/target.js";
import { DTYPES, laneOf } from "#lib/graph/dtype.js";
import { OPS } from "#lib/graph/ops.js";
import { justHead, loadOf, matmulKernel, normalizeKernel, reduceKernel, whole } from "./kernels.js";

const SHAPE = [64, 64];
const LANES = ["f32", "i32", "u32", "bool"];
const GRIDS = { wormhole: { columns: 8, rows: 8 }, blackhole: { columns: 11, rows: 10 } };
const { cost, holds, limits } = CARD_TARGET;

const operand = (dtype, shape = SHAPE) => whole(0, dtype, shape);
const cast = (dtype) => ({ op: "cast", dtype, lane: laneOf(dtype) });

/** Each link takes a value in `lane` through one op and back to that lane. */
function linksOf(lane) {
  const returning = (step) => (step.lane === lane ? [step] : [step, cast(lane)]);
  const ops = Object.entries(OPS)
    .filter(([op]) => cost(op, lane) !== undefined)
    .map(([op, { arity, gives }]) => ({
      op,
      lane: gives === "bool" ? "bool" : lane,
      others: arity > 1 ? [lane] : [],
    }));
  const casts = Object.keys(DTYPES).filter((dtype) => holds(dtype) && dtype !== lane);
  const powers =
    lane === "f32" ? ["i32", "u32"].map((exponent) => ({ op: "powi", lane, others: [exponent] })) : [];
  const where = [cast("bool"), { op: "where", lane, others: [lane, lane] }];
  return [...[...ops, ...casts.map(cast), ...powers].map(returning), where];
}

/** Chains links from a first step. `others` are the lanes of a step's further arguments, which it loads. */
function chainOf(first, links) {
  const steps = LANES.map((lane, index) => ({ op: "load", operand: index, lane, args: [] }));
  steps.push(first);
  for (const { others = [], ...step } of links.flat()) {
    steps.push({ ...step, args: [steps.length - 1, ...others.map((lane) => LANES.indexOf(lane))] });
  }
  // Floats come as bf16, whose widening takes room too.
  return { steps, operands: LANES.map((lane) => operand(lane === "f32" ? "bf16" : lane)), scalars: [] };
}

/** Every op of a lane, in as few groups as the limit on cost allows. */
function groupsOf(lane, target = CARD_TARGET) {
  const groups = [];
  let spent = Number.POSITIVE_INFINITY;
  for (const link of linksOf(lane)) {
    const price = link.reduce((sum, { op }) => sum + target.cost(op, lane), 0);
    if (spent + price > limits.cost) {
      groups.push([]);
      spent = 0;
    }
    groups.at(-1).push(link);
    spent += price;
  }
  return groups;
}

function elementwiseKernels(lane, target) {
  const first = { op: "load", operand: LANES.indexOf(lane), lane, args: [] };
  return groupsOf(lane, target).map((links, index) => [
    `elementwise ${lane} ${index + 1}`,
    { shape: SHAPE, body: chainOf(first, links), output: operand(lane) },
  ]);
}

/** The heads get the costliest body that there may be, since that is what must fit beside them. */
function fullBody(lane) {
  const links = [[cast("f32")], ...groupsOf("f32")[0].slice(1)];
  return chainOf({ op: "head", lane, args: [] }, links);
}

function withFullBody(kernel, dtype) {
  return { ...kernel, body: fullBody(kernel.body.steps[0].lane), output: operand(dtype, kernel.shape) };
}

function reduction(op, lane) {
  const kernel = reduceKernel(op, lane, [2, ...SHAPE], [0]);
  const isLargest = op === "std" || (op === "prod" && lane === "i32");
  return [`${op} ${lane}`, isLargest ? withFullBody(kernel, "f32") : kernel];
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

function attention([precision, dtype]) {
  const head = {
    kind: "attention",
    q: operand(dtype),
    k: operand(dtype),
    v: operand(dtype),
    scale: 1,
    precision,
  };
  return [
    `attention ${precision} ${dtype}`,
    { shape: SHAPE, head, body: justHead("f32"), output: operand(dtype) },
  ];
}

function quantizing() {
  const output = { ...operand("f32"), buffer: { dtype: "f32", shape: SHAPE, isBfp8: true } };
  return [
    "quantize",
    { shape: SHAPE, head: { kind: "quantize", source: operand("f32") }, body: justHead("f32"), output },
  ];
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
    ...LANES.flatMap((lane) => elementwiseKernels(lane, CARD_TARGET)),
    ...["f32", "i32", "u32"].flatMap((lane) => folds.map((op) => reduction(op, lane))),
    ...["mean", "var", "std"].map((op) => reduction(op, "f32")),
    ...["softmax", "logSoftmax", "layerNorm", "rmsNorm"].map(normalization),
    ...products.map(product),
    ...[
      ["high", "f32"],
      ["high", "bf16"],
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
  const info = { chip, grid, nocColumns, nocRows, l1Bytes: 1360 * 1024, dramBytes: 2 ** 33 };
  const entry =
    (math) =>
    ([name, kernel]) => ({
      name: `${name} (${math})`,
      program: withWholeSources(lower(kernel, { info, math }).program),
    });
  return [
    ...preciseKernels().map(entry("precise")),
    ...elementwiseKernels("f32", NATIVE_CARD_TARGET).map(entry("native")),
  ];
}
