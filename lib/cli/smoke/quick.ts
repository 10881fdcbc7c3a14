// What `smoke` always runs: each kind of kernel once. Most hold an op that native math leaves to the SDK.
import { attention } from "../../index.js";
import { EXACT, F32_SUMS, MATRIX_UNIT, ulps } from "./bounds.js";
import type { Check } from "./check.js";

export const QUICK_CHECKS: readonly Check[] = [
  {
    name: "exp2(x * log2e)",
    bound: ulps(2, "the promise for exp"),
    op: "exp",
    build: (input) => input([-9, 9]).mul(Math.LOG2E).exp2(),
  },
  {
    name: "log2(x) * ln2",
    bound: ulps(2, "the promise for log"),
    op: "log",
    build: (input) => input([0.01, 100]).log2().mul(Math.LN2),
  },
  {
    name: "log(abs(x) + 1) / (1 + exp(-x))",
    bound: ulps(8, "as its five roundings add up"),
    build(input) {
      const x = input([-9, -2]);
      return x.abs().add(1).log().div(x.neg().exp().add(1));
    },
  },
  {
    name: "floorDivide(i, j)",
    bound: EXACT,
    build: (input) => input([-1e9, 1e9], { dtype: "i32" }).floorDivide(input([-99, 99], { dtype: "i32" })),
  },
  { name: "mean(exp(x))", bound: F32_SUMS, build: (input) => input([-3, 3]).exp().mean(-1) },
  { name: "tanh(layerNorm(x))", bound: F32_SUMS, build: (input) => input([-5, 9]).layerNorm().tanh() },
  {
    name: "gelu(matmul(x, w))",
    bound: MATRIX_UNIT,
    build: (input) =>
      input([-1, 1])
        .matmul(input([-1, 1], { shape: [100, 90], dtype: "bf16" }))
        .gelu(),
  },
  {
    name: "attention(q, k, v)",
    bound: MATRIX_UNIT,
    build(input) {
      const heads = () => input([-1, 1], { shape: [2, 40, 64] });
      return attention(heads(), heads(), heads(), { causal: true, precision: "high" });
    },
  },
  {
    name: "gather(x, i)",
    bound: EXACT,
    build: (input) => input([-1, 1]).gather(input([0, 70], { shape: [45], dtype: "i32" })),
  },
  { name: "tilize(x)", bound: EXACT, build: (input) => input([-1, 1]).tilize() },
];
