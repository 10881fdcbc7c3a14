// One check: a small program, from the graph to the device and back, judged by the f64 reference.
import type { MathMode } from "../../backends/backend.js";
import { TILE_FUNCTIONS } from "../../backends/tenstorrent/codegen/tile-functions.js";
import { type Device, explain, type Shape, scope, type Tensor, tensor } from "../../index.js";
import { categoryOf, type DType } from "../../ir/dtype.js";
import type { UniformOp } from "../../ir/ops/elementwise.js";
import type { Interval } from "../../ir/reference/accuracy.js";
import { ulpError } from "../../ir/reference/ulp.js";
import { sizeOf } from "../../ir/shape.js";
import { reference } from "../../passes.js";
import { type Bound, recordedFor } from "./bounds.js";

/** Makes an input whose values are spread over a range. By default it is f32, of several ragged tiles. */
export type Input = (range: Interval, options?: { shape?: Shape; dtype?: DType }) => Tensor;

export interface Check {
  readonly name: string;
  readonly bound: Bound;
  /** Its only inexact op. If native math leaves that to the SDK, the SDK's recorded error is the bound. */
  readonly op?: UniformOp;
  build(input: Input): Tensor;
}

export interface Result {
  readonly name: string;
  readonly math: MathMode;
  readonly ok: boolean;
  readonly rewrites: Readonly<Record<string, number>>;
  readonly launches: number;
  readonly tileFunctions: readonly string[];
  readonly bound: string;
  readonly worstError: number;
  /** Only where the bound is relative to each result. */
  readonly worstUlps?: number;
  /** The worst error as a share of its bound: over 1 is a mismatch. */
  readonly worstShareOfBound: number;
  /** To compute it on the device: the first time, which compiles, and again. */
  readonly firstMs: number;
  readonly againMs?: number;
}

/** Several tiles, so several cores, and ragged on both sides. */
const SHAPE = [70, 100];
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** Each input is another walk over its range, the same at every run. */
function inputsOn(device: Device): Input {
  let made = 0;
  return ([low, high], { shape = SHAPE, dtype = "f32" } = {}) => {
    const step = GOLDEN_RATIO * Math.sqrt(++made);
    const length = sizeOf(shape);
    const values = Array.from({ length }, (_, at) => low + (high - low) * (((at + 1) ** 2 * step) % 1));
    const isFloat = categoryOf(dtype) === "float";
    return tensor(isFloat ? values : values.map(Math.floor), { shape, dtype, device });
  };
}

async function timed(result: Tensor): Promise<number> {
  const start = performance.now();
  await result.eval();
  return performance.now() - start;
}

function judge(actual: ArrayLike<unknown>, exact: readonly number[], bound: Bound) {
  const worst = (measure: (actual: number, exact: number) => number): number =>
    exact.reduce((most, value, at) => {
      const given = Number(actual[at]);
      if (given === value) return most;
      return Math.max(most, Number.isNaN(given) ? Infinity : measure(given, value));
    }, 0);
  const largest = exact.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const { ulpsOf } = bound;
  return {
    worstError: worst((given, value) => Math.abs(given - value)),
    worstUlps: ulpsOf && worst((given, value) => ulpError(given, value, ulpsOf)),
    worstShareOfBound: worst((given, value) => Math.abs(given - value) / bound.tolerance(value, largest)),
  };
}

export function runCheck(check: Check, device: Device, math: MathMode, repeat: boolean): Promise<Result> {
  return scope(async () => {
    const result = check.build(inputsOn(device));
    const { rewrites, kernels } = await explain(result);
    const exact = (await reference(result)).map(Number);
    const before = device.stats().launches;
    const firstMs = await timed(result);
    const launches = device.stats().launches - before;

    const tileFunctions = kernels.flatMap((kernel) => kernel.tileFunctions);
    const tileFunction = math === "native" && check.op ? TILE_FUNCTIONS[check.op] : undefined;
    const bound = tileFunction ? recordedFor(tileFunction) : check.bound;
    const errors = judge(await result.data(), exact, bound);
    const ok = errors.worstShareOfBound <= 1 && (!tileFunction || tileFunctions.includes(tileFunction.name));
    const againMs = repeat ? await timed(check.build(inputsOn(device))) : undefined;
    return {
      name: check.name,
      math,
      ok,
      rewrites,
      launches,
      tileFunctions,
      bound: bound.text,
      ...errors,
      firstMs,
      againMs,
    };
  });
}
