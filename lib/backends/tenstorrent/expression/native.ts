// The SDK's own tile functions, which `math: "native"` calls, and how accurate each was found to be.
import type { UniformOp } from "../../../graph/ops.js";

export type Interval = readonly [low: number, high: number];

export interface TileFunction {
  readonly name: string;
  /** Under compute_kernel_api/, or none for compute_kernel_api.h. */
  readonly header?: string;
  readonly templateArguments?: string;
  readonly lastArgument?: string;
  /** Where the error was measured, for each operand. Outside it the function may give anything. */
  readonly domain: readonly Interval[];
  /** In f32, `|result - exact| <= absolute + relative * |exact|` on both chips. */
  readonly relative: number;
  readonly absolute: number;
}

export type TileFunctions = Readonly<Partial<Record<UniformOp, TileFunction>>>;

const TRIGONOMETRY = "eltwise_unary/trigonometry.h";
const EXACT_MODE = "<false>";
const LOG2_E_AS_F16 = "0x3dc5";
const POSITIVE: Interval = [1e-30, 1e30];
const WIDE: Interval = [-1000, 1000];

function errs(relative: number, absolute: number, ...domain: Interval[]) {
  return { relative, absolute, domain };
}

/** Measured on ttsim by `npm run accuracy`, and rounded up. */
const SDK_0_59: TileFunctions = {
  reciprocal: { name: "recip_tile", header: "eltwise_unary/recip.h", ...errs(1.5e-3, 0, POSITIVE) },
  sqrt: { name: "sqrt_tile", header: "eltwise_unary/sqrt.h", ...errs(6e-6, 0, POSITIVE) },
  rsqrt: { name: "rsqrt_tile", templateArguments: EXACT_MODE, ...errs(1.5e-7, 0, [1e-6, 1e6]) },
  exp: { name: "exp_tile", header: "eltwise_unary/exp.h", ...errs(0.105, 0, [-10, 10]) },
  exp2: { name: "exp2_tile", ...errs(0.065, 0, [-10, 10]) },
  expm1: { name: "expm1_tile", ...errs(0.065, 0.065, [-10, 10]) },
  log: { name: "log_tile", ...errs(4e-4, 0.017, POSITIVE) },
  log2: { name: "log_with_base_tile", lastArgument: LOG2_E_AS_F16, ...errs(6e-4, 0.025, POSITIVE) },
  log1p: { name: "log1p_tile", header: "eltwise_unary/log1p.h", ...errs(4e-4, 0.017, [-0.99, 1e30]) },
  sin: { name: "sin_tile", header: TRIGONOMETRY, ...errs(0, 1e-5, [-100, 100]) },
  cos: { name: "cos_tile", header: TRIGONOMETRY, ...errs(0, 1.4e-5, [-100, 100]) },
  tan: { name: "tan_tile", header: TRIGONOMETRY, ...errs(8e-5, 1e-7, [-1.45, 1.45]) },
  asin: { name: "asin_tile", ...errs(0, 0.24, [-1, 1]) },
  acos: { name: "acos_tile", ...errs(0, 0.24, [-1, 1]) },
  atan: { name: "atan_tile", ...errs(0, 6.5e-4, WIDE) },
  tanh: { name: "tanh_tile", ...errs(0, 0.15, WIDE) },
  pow: { name: "power_binary_tile", header: "eltwise_binary_sfpu.h", ...errs(0.06, 0, [0.1, 10], [-3, 3]) },
  erf: {
    name: "erf_tile",
    header: "eltwise_unary/erf_erfc.h",
    templateArguments: EXACT_MODE,
    ...errs(0, 9e-4, WIDE),
  },
  sigmoid: { name: "sigmoid_tile", ...errs(0, 0.009, WIDE) },
  silu: { name: "silu_tile", ...errs(0, 0.045, WIDE) },
  gelu: {
    name: "gelu_tile",
    header: "eltwise_unary/gelu.h",
    templateArguments: EXACT_MODE,
    ...errs(0, 0.016, WIDE),
  },
};

/** The tile functions that have been measured for an SDK. Without a measurement, an op stays with our own code. */
export function tileFunctionsOf(sdkVersion: string): TileFunctions {
  return /^0\.59(\.|$)/.test(sdkVersion) ? SDK_0_59 : {};
}

/** Whether any SDK's is recorded. */
export function hasTileFunction(op: string): boolean {
  return Object.hasOwn(SDK_0_59, op);
}

/** The most that a tile function's f32 result differs from the exact one, inside its domain. */
export function toleranceOf({ relative, absolute }: TileFunction, exact: number): number {
  return absolute + relative * Math.abs(exact);
}

export function headerOf({ header }: TileFunction): string {
  return header ? `compute_kernel_api/${header}` : "compute_kernel_api.h";
}

/** Its init and its call. The result replaces the first tile. */
export function callOf(
  { name, templateArguments = "", lastArgument }: TileFunction,
  tiles: readonly number[],
): string[] {
  const callArguments = lastArgument ? [...tiles, lastArgument] : tiles;
  return [
    `ckernel::${name}_init${templateArguments}();`,
    `ckernel::${name}${templateArguments}(${callArguments.join(", ")});`,
  ];
}
