// One program of every kind that the backend generates, for the SDK's compiler to check.
import { lower } from "#lib/backends/tenstorrent/lower/index.js";
import { withWholeSources } from "#lib/backends/tenstorrent/program.js";
import { CARD_TARGET } from "#lib/backends/tenstorrent/target.js";
import { DTYPES, laneOf } from "#lib/graph/dtype.js";
import { OPS } from "#lib/graph/ops.js";
import { justHead, loadOf, whole } from "./kernels.js";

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
  const loaded = ["f32", "i32", "u32", "bool"];
  const steps = loaded.map((lane, index) => ({ op: "load", operand: index, lane, args: [] }));
  steps.push(first);
  for (const { others = [], ...step } of links.flat()) {
    steps.push({ ...step, args: [steps.length - 1, ...others.map((lane) => loaded.indexOf(lane))] });
  }
  return { steps, operands: loaded.map((dtype) => operand(dtype)), scalars: [] };
}

/** Every op of a lane, in as few groups as the limit on cost allows. */
function groupsOf(lane) {
  const groups = [];
  let spent = Number.POSITIVE_INFINITY;
  for (const link of linksOf(lane)) {
    const price = link.reduce((sum, { op }) => sum + cost(op, lane), 0);
    if (spent + price > limits.cost) {
      groups.push([]);
      spent = 0;
    }
    groups.at(-1).push(link);
    spent += price;
  }
  return groups;
}

function elementwiseKernels(lane) {
  const first = { op: "load", operand: LANES.indexOf(lane), lane, args: [] };
  return groupsOf(lane).map((links, index) => [
    `elementwise ${lane} ${index + 1}`,
    { shape: SHAPE, body: chainOf(first, links), output: operand(lane) },
  ]);
}

/** The heads get the costliest body that there may be, since that is what must fit beside them. */
function fullBody(lane) {
  const links = [[cast("f32")], ...groupsOf("f32")[0].slice(1)];
  return chainOf({ op: "head", lane, args: [] }, links);
}

function reduceKernel(op, lane) {
  const head = { kind: "reduce", op, shape: [2, ...SHAPE], axes: [0], correction: 0 };
  const gives = op === "argmax" ? "i32" : lane;
  const isLargest = op === "std" || (op === "prod" && lane === "i32");
  return [
    `${op} ${lane}`,
    {
      shape: [1, ...SHAPE],
      head: { ...head, input: loadOf(operand(lane, head.shape)) },
      body: isLargest ? fullBody(gives) : justHead(gives),
      output: operand(isLargest ? "f32" : gives, [1, ...SHAPE]),
    },
  ];
}

function normalizeKernel(op) {
  const head = { kind: "normalize", op, axis: 1, epsilon: 1e-5, input: loadOf(operand("f32")) };
  return [op, { shape: SHAPE, head, body: fullBody("f32"), output: operand("bf16") }];
}

function matmulKernel([precision, left, right]) {
  const head = { kind: "matmul", a: operand(left), b: operand(right), precision };
  const body = precision === "default" ? fullBody(laneOf(left)) : justHead("f32");
  return [`matmul ${precision} ${left} ${right}`, { shape: SHAPE, head, body, output: operand("f32") }];
}

function attentionKernel(dtype) {
  const head = { kind: "attention", q: operand(dtype), k: operand(dtype), v: operand(dtype), scale: 1 };
  return [`attention ${dtype}`, { shape: SHAPE, head, body: justHead("f32"), output: operand(dtype) }];
}

function preciseKernels() {
  const folds = ["sum", "prod", "max", "min", "argmax"];
  const products = [
    ["default", "f32", "bf16"],
    ["medium", "bf16", "bf16"],
    ["low", "f32", "f32"],
    ["highest", "f32", "f32"],
    ["default", "i32", "i32"],
  ];
  return [
    ["copy", { shape: SHAPE, body: loadOf(operand("f32")), output: operand("f32") }],
    ...LANES.flatMap(elementwiseKernels),
    ...["f32", "i32", "u32"].flatMap((lane) => folds.map((op) => reduceKernel(op, lane))),
    ...["mean", "var", "std"].map((op) => reduceKernel(op, "f32")),
    ...["softmax", "logSoftmax", "layerNorm", "rmsNorm"].map(normalizeKernel),
    ...products.map(matmulKernel),
    ...["f32", "bf16"].map(attentionKernel),
  ];
}

/** Gives `{ name, program }` for each, with whole sources. Most programs share their reader and writer. */
export function catalogue(chip, sdkVersion = "0.59.0") {
  const grid = GRIDS[chip];
  const [nocColumns, nocRows] = [grid.columns, grid.rows].map((length) =>
    Array.from({ length }, (_, at) => at),
  );
  const info = { chip, grid, nocColumns, nocRows, l1Bytes: 1360 * 1024, dramBytes: 2 ** 33, sdkVersion };
  const entry =
    (math) =>
    ([name, kernel]) => ({
      name: `${name} (${math})`,
      program: withWholeSources(lower(kernel, { info, math }).program, sdkVersion),
    });
  return [...preciseKernels().map(entry("precise")), ...elementwiseKernels("f32").map(entry("native"))];
}
