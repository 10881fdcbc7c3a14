// What `smoke --full` adds: every op that a card has, in each kind of compute type, and a tiny model.

import * as tt from "../../index.js";
import type { DType } from "../../ir/dtype.js";
import { ELEMENTWISE, infoOf, opsOn, type UniformOp } from "../../ir/ops/elementwise.js";
import { type Interval, PROMISED_ACCURACY } from "../../ir/reference/accuracy.js";
import { STORAGE_FORMAT_NAMES } from "../../ir/storage-formats.js";
import { type Bound, EXACT, F32_SUMS, MATRIX_UNIT, shareOfLargest, ulps } from "./bounds.js";
import type { Check, Input } from "./check.js";

const FUNCTIONS = tt as unknown as Record<UniformOp, (...operands: tt.Tensor[]) => tt.Tensor>;
const ONE_ROUNDING = "as it rounds once";
const RANGES = { f32: [-9, 9], i32: [-1e9, 1e9], u32: [0, 4e9], bool: [0, 2] } as const;
const FEW_BITS = shareOfLargest(0.1, "as the matrix unit then multiplies only the leading bits");

type ComputeType = keyof typeof RANGES;

function operandsOf(op: UniformOp, computeType: ComputeType, input: Input): tt.Tensor[] {
  return Array.from({ length: ELEMENTWISE[op].arity }, () =>
    input(RANGES[computeType], { dtype: computeType }),
  );
}

/** Exact ops share a kernel, which adds up their results as integers. A wrong one spoils the total. */
function exactOps(computeType: ComputeType, ops: readonly UniformOp[]): Check {
  const build = (input: Input): tt.Tensor => {
    const operands = operandsOf("maximum", computeType, input);
    const results = ops.map((op) => FUNCTIONS[op](...operands.slice(0, ELEMENTWISE[op].arity)).cast("i32"));
    return results.reduce((total, result) => total.mul(3).add(result));
  };
  return { name: `${computeType}: ${ops.join(", ")}`, bound: EXACT, build };
}

/** Results stay well inside the normal numbers, and inside the domains of the SDK's tile functions. */
const NARROWER_RANGES: Partial<Record<string, readonly Interval[]>> = {
  sinh: [[-80, 80]],
  cosh: [[-80, 80]],
  gelu: [[-10, 6]],
  pow: [
    [0.5, 2],
    [-3, 3],
  ],
};

/** But for `complex`, whose result a card cannot hold. */
function floatOpsThatAre(accuracy: "exact" | "rounded"): UniformOp[] {
  return opsOn("float").filter((op) => op !== "complex" && infoOf(op).accuracy === accuracy);
}

function elementwiseChecks(): Check[] {
  const approximations = PROMISED_ACCURACY.map(({ name, ulps: count, focus }): Check => {
    const ranges = NARROWER_RANGES[name] ?? focus;
    const build = (input: Input) => FUNCTIONS[name](...ranges.map((range) => input(range)));
    return { name, op: name, bound: ulps(count, "as promised"), build };
  });
  const arithmetic = floatOpsThatAre("rounded").map((op): Check => {
    const build = (input: Input) => FUNCTIONS[op](...operandsOf(op, "f32", input));
    return { name: op, bound: ulps(1, ONE_ROUNDING), build };
  });
  return [
    ...approximations,
    ...arithmetic,
    exactOps("f32", floatOpsThatAre("exact")),
    exactOps("i32", opsOn("integer")),
    exactOps("u32", opsOn("integer")),
    exactOps("bool", opsOn("bool")),
    {
      name: "powi",
      bound: ulps(8, "as it rounds at each product"),
      build: (input) => input([0.5, 2]).powi(input([-4, 5], { dtype: "i32" })),
    },
    {
      name: "where",
      bound: EXACT,
      build: (input) => tt.where(input([0, 2], { dtype: "bool" }), input([-1, 1]), 7),
    },
  ];
}

function castChecks(): Check[] {
  const cast = (dtype: DType, bound: Bound): Check => ({
    name: `cast to ${dtype}`,
    bound,
    build: (input) => input([-400, 400]).cast(dtype),
  });
  return [
    ...(["bf16", "f16", "f8e4m3", "f8e5m2"] as const).map((dtype) =>
      cast(dtype, ulps(0.5, ONE_ROUNDING, dtype)),
    ),
    ...(["u8", "i16"] as const).map((dtype) => cast(dtype, EXACT)),
    {
      name: "exp in bf16",
      bound: ulps(1, "as promised", "bf16"),
      build: (input) => input([-9, 9], { dtype: "bf16" }).exp(),
    },
    ...STORAGE_FORMAT_NAMES.map(
      (format): Check => ({
        name: `quantize to ${format}`,
        bound: EXACT,
        build: (input) => input([-9, 9]).quantize(format),
      }),
    ),
  ];
}

function lineChecks(): Check[] {
  const along = (
    op: "sum" | "prod" | "mean" | "var" | "std" | "max" | "min" | "argmax",
    computeType: ComputeType,
    range: Interval,
    bound: Bound,
  ): Check[] =>
    [0, 1].map((axis) => ({
      name: `${op} of ${computeType} along axis ${axis}`,
      bound,
      build: (input) => input(range, { dtype: computeType })[op](axis),
    }));
  return [
    ...(["sum", "prod", "mean", "var", "std"] as const).flatMap((op) =>
      along(op, "f32", [0.8, 1.25], F32_SUMS),
    ),
    ...(["f32", "i32", "u32"] as const).flatMap((computeType) =>
      (["max", "min", "argmax"] as const).flatMap((op) => along(op, computeType, RANGES[computeType], EXACT)),
    ),
    ...along("sum", "i32", [-1e6, 1e6], EXACT),
    {
      name: "sum over the grid",
      bound: F32_SUMS,
      build: (input) => input([0, 1], { shape: [300_000] }).sum(),
    },
    ...(["softmax", "logSoftmax", "layerNorm", "rmsNorm"] as const).map(
      (op): Check => ({ name: op, bound: F32_SUMS, build: (input) => input([-9, 9])[op]() }),
    ),
  ];
}

function orderingChecks(): Check[] {
  const row = (input: Input) => input([0, 1], { shape: [5000] });
  return [
    ...(["f32", "i32", "u32"] as const).map(
      (dtype): Check => ({
        name: `sort of ${dtype}`,
        bound: EXACT,
        build: (input) => input(RANGES[dtype], { dtype }).sort(),
      }),
    ),
    { name: "argsort over the grid", bound: EXACT, build: (input) => row(input).argsort() },
    { name: "topK over the grid", bound: EXACT, build: (input) => row(input).topK(50).indices },
    ...[0, 1].map(
      (axis): Check => ({
        name: `cumsum along axis ${axis}`,
        bound: F32_SUMS,
        build: (input) => input([0, 1]).cumsum(axis),
      }),
    ),
    { name: "cumsum over the grid", bound: F32_SUMS, build: (input) => row(input).cumsum(0) },
  ];
}

function convolutionChecks(): Check[] {
  const options = { stride: [1, 2], padding: 1 };
  const check = (op: "conv2d" | "convTranspose2d", dtype: DType, bound: Bound): Check => ({
    name: `${op} of ${dtype}`,
    bound,
    build: (input) =>
      input([-9, 9], { shape: [1, 4, 9, 40], dtype })[op](
        input([-9, 9], { shape: [4, 4, 3, 3], dtype }),
        options,
      ),
  });
  return [
    check("conv2d", "f32", F32_SUMS),
    check("conv2d", "bf16", MATRIX_UNIT),
    check("conv2d", "i32", EXACT),
    check("convTranspose2d", "f32", F32_SUMS),
  ];
}

function productChecks(): Check[] {
  const bounds = { highest: F32_SUMS, high: MATRIX_UNIT, medium: FEW_BITS, low: FEW_BITS } as const;
  const precisions = Object.keys(bounds) as (keyof typeof bounds)[];
  const heads = (input: Input, count: number, dtype: DType) =>
    input([-1, 1], { shape: [count, 70, 64], dtype });
  return [
    ...precisions.map(
      (precision): Check => ({
        name: `matmul at precision ${precision}`,
        bound: bounds[precision],
        build: (input) => input([-1, 1]).matmul(input([-1, 1]).transpose(), { precision }),
      }),
    ),
    ...STORAGE_FORMAT_NAMES.map(
      (format): Check => ({
        name: `matmul over the grid, by ${format}`,
        bound: MATRIX_UNIT,
        build: (input) =>
          input([-1, 1], { shape: [330, 96] }).matmul(
            input([-1, 1], { shape: [360, 96] })
              .quantize(format)
              .transpose(),
          ),
      }),
    ),
    {
      name: "matmul of i32",
      bound: EXACT,
      build: (input) =>
        input([-99, 99], { shape: [5, 100], dtype: "i32" }).matmul(
          input([-99, 99], { dtype: "i32" }).transpose(),
        ),
    },
    {
      name: "attention in f32",
      bound: F32_SUMS,
      build: (input) => tt.attention(heads(input, 1, "f32"), heads(input, 1, "f32"), heads(input, 1, "f32")),
    },
    {
      name: "attention in bf16, with grouped heads and a mask",
      bound: MATRIX_UNIT,
      build: (input) =>
        tt.attention(heads(input, 4, "bf16"), heads(input, 2, "bf16"), heads(input, 2, "bf16"), {
          mask: input([-2, 0], { shape: [70, 70], dtype: "bf16" }),
        }),
    },
  ];
}

const MOVEMENT_CHECKS: readonly Check[] = [
  { name: "transpose", bound: EXACT, build: (input) => input([-1, 1]).transpose().reshape([7000]) },
  {
    name: "concat of slices",
    bound: EXACT,
    build: (input) => tt.concat([input([-1, 1]).slice([3, 60, 2]), input([-1, 1])]),
  },
  {
    name: "scatter",
    bound: EXACT,
    build: (input) =>
      tt.assign(input([-1, 1]), input([2, 3], { shape: [1, 100] }), {
        indices: input([0, 70], { shape: [1], dtype: "i32" }),
      }),
  },
];

const seededBy = (input: Input) => ({ seed: input([0, 4e9], { shape: [1], dtype: "u32" }) });
const DRAWN = [33, 40];

const RANDOM_CHECKS: readonly Check[] = [
  { name: "rand", bound: EXACT, build: (input) => tt.rand(DRAWN, seededBy(input)) },
  { name: "randn", bound: F32_SUMS, build: (input) => tt.randn(DRAWN, seededBy(input)) },
];

/** A decoder of two layers, with bf16 weights. It gives the logits of 40 tokens. */
function tinyModel(input: Input): tt.Tensor {
  const [tokens, vocabulary, heads, depth] = [40, 200, 2, 32];
  const width = heads * depth;
  const linear = (x: tt.Tensor, outputs: number) =>
    x.matmul(input([-0.2, 0.2], { shape: [outputs, x.shape[1]], dtype: "bf16" }).transpose());
  const project = (x: tt.Tensor) => linear(x, width).reshape([tokens, heads, depth]).transpose(0, 1);

  let x = input([-1, 1], { shape: [vocabulary, width] }).gather(
    input([0, vocabulary], { shape: [tokens], dtype: "i32" }),
  );
  for (let layer = 0; layer < 2; layer++) {
    const normal = x.rmsNorm();
    const attended = tt.attention(project(normal), project(normal), project(normal), {
      causal: true,
      precision: "high",
    });
    x = x.add(linear(attended.transpose(0, 1).reshape([tokens, width]), width));
    x = x.add(linear(linear(x.layerNorm(), 4 * width).gelu(), width));
  }
  return linear(x.rmsNorm(), vocabulary);
}

export function catalogue(): Check[] {
  const model = { name: "a transformer of two layers", bound: MATRIX_UNIT, build: tinyModel };
  return [
    ...elementwiseChecks(),
    ...castChecks(),
    ...lineChecks(),
    ...orderingChecks(),
    ...productChecks(),
    ...convolutionChecks(),
    ...MOVEMENT_CHECKS,
    ...RANDOM_CHECKS,
    model,
  ];
}
