// What `smoke --full` adds: every op that a card has, in each kind of lane, and a tiny model.
import type { DType } from "../../graph/dtype.js";
import { OPS, type UniformOp } from "../../graph/ops.js";
import { type Interval, PROMISED_ACCURACY } from "../../graph/reference/accuracy.js";
import * as tt from "../../index.js";
import { type Bound, EXACT, F32_SUMS, MATRIX_UNIT, shareOfLargest, ulps } from "./bounds.js";
import type { Check, Input } from "./check.js";

const FUNCTIONS = tt as unknown as Record<UniformOp, (...operands: tt.Tensor[]) => tt.Tensor>;
const ONE_ROUNDING = "as it rounds once";
const COMPARISONS = ["equal", "notEqual", "less", "lessEqual", "greater", "greaterEqual"] as const;
const EXACT_ON_NUMBERS = ["neg", "abs", "relu", "maximum", "minimum", ...COMPARISONS] as const;
const RANGES = { f32: [-9, 9], i32: [-1e9, 1e9], u32: [0, 4e9], bool: [0, 2] } as const;
const FEW_BITS = shareOfLargest(0.1, "as the matrix unit then multiplies only the leading bits");

type Lane = keyof typeof RANGES;

function operandsOf(op: UniformOp, lane: Lane, input: Input): tt.Tensor[] {
  return Array.from({ length: OPS[op].arity }, () => input(RANGES[lane], { dtype: lane }));
}

/** Exact ops share a kernel, which adds up their results as integers. A wrong one spoils the total. */
function exactOps(lane: Lane, ops: readonly UniformOp[]): Check {
  const build = (input: Input): tt.Tensor => {
    const operands = operandsOf("maximum", lane, input);
    const results = ops.map((op) => FUNCTIONS[op](...operands.slice(0, OPS[op].arity)).cast("i32"));
    return results.reduce((total, result) => total.mul(3).add(result));
  };
  return { name: `${lane}: ${ops.join(", ")}`, bound: EXACT, build };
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

function elementwiseChecks(): Check[] {
  const approximations = PROMISED_ACCURACY.map(({ name, ulps: count, focus }): Check => {
    const ranges = NARROWER_RANGES[name] ?? focus;
    const build = (input: Input) => FUNCTIONS[name](...ranges.map((range) => input(range)));
    return { name, op: name, bound: ulps(count, "as promised"), build };
  });
  const arithmetic = (["add", "sub", "mul"] as const).map((op): Check => {
    const build = (input: Input) => FUNCTIONS[op](...operandsOf(op, "f32", input));
    return { name: op, bound: ulps(1, ONE_ROUNDING), build };
  });
  const integerOps = ["add", "sub", "mul", "floorDivide", "remainder", ...EXACT_ON_NUMBERS] as const;
  return [
    ...approximations,
    ...arithmetic,
    exactOps("f32", ["ceil", "floor", "round", ...EXACT_ON_NUMBERS]),
    exactOps("i32", integerOps),
    exactOps("u32", integerOps),
    exactOps("bool", ["logicalAnd", "logicalOr", "logicalXor", "logicalNot", ...COMPARISONS]),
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
    { name: "quantize", bound: EXACT, build: (input) => input([-9, 9]).quantize("bfp8_b") },
  ];
}

function lineChecks(): Check[] {
  const along = (
    op: "sum" | "prod" | "mean" | "var" | "std" | "max" | "min" | "argmax",
    lane: Lane,
    range: Interval,
    bound: Bound,
  ): Check[] =>
    [0, 1].map((axis) => ({
      name: `${op} of ${lane} along axis ${axis}`,
      bound,
      build: (input) => input(range, { dtype: lane })[op](axis),
    }));
  return [
    ...(["sum", "prod", "mean", "var", "std"] as const).flatMap((op) =>
      along(op, "f32", [0.8, 1.25], F32_SUMS),
    ),
    ...(["f32", "i32", "u32"] as const).flatMap((lane) =>
      (["max", "min", "argmax"] as const).flatMap((op) => along(op, lane, RANGES[lane], EXACT)),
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
    {
      name: "matmul over the grid, by bfp8_b",
      bound: MATRIX_UNIT,
      build: (input) =>
        input([-1, 1], { shape: [330, 96] }).matmul(
          input([-1, 1], { shape: [360, 96] })
            .quantize("bfp8_b")
            .transpose(),
        ),
    },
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
    const mixed = tt.attention(project(normal), project(normal), project(normal), {
      causal: true,
      precision: "high",
    });
    x = x.add(linear(mixed.transpose(0, 1).reshape([tokens, width]), width));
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
    ...productChecks(),
    ...MOVEMENT_CHECKS,
    model,
  ];
}
