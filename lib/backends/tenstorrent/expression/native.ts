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

/** Measured on ttsim by `npm run accuracy`, and rounded up. */
const SDK_0_59: TileFunctions = {
  reciprocal: {
    name: "recip_tile",
    header: "eltwise_unary/recip.h",
    domain: [[1e-30, 1e30]],
    relative: 1,
    absolute: 0,
  },
  sqrt: {
    name: "sqrt_tile",
    header: "eltwise_unary/sqrt.h",
    domain: [[1e-30, 1e30]],
    relative: 1,
    absolute: 0,
  },
  rsqrt: {
    name: "rsqrt_tile",
    templateArguments: EXACT_MODE,
    domain: [[0.01, 100]],
    relative: 1,
    absolute: 0,
  },
  exp: { name: "exp_tile", header: "eltwise_unary/exp.h", domain: [[-10, 10]], relative: 0.1, absolute: 0 },
  exp2: { name: "exp2_tile", domain: [[-10, 10]], relative: 0.1, absolute: 0 },
  expm1: { name: "expm1_tile", domain: [[-10, 10]], relative: 1, absolute: 0 },
  log: { name: "log_tile", domain: [[1e-30, 1e30]], relative: 0, absolute: 0.03 },
  log2: {
    name: "log_with_base_tile",
    lastArgument: LOG2_E_AS_F16,
    domain: [[1e-30, 1e30]],
    relative: 0,
    absolute: 1,
  },
  log1p: {
    name: "log1p_tile",
    header: "eltwise_unary/log1p.h",
    domain: [[-0.99, 100]],
    relative: 0,
    absolute: 1,
  },
  sin: { name: "sin_tile", header: TRIGONOMETRY, domain: [[-100, 100]], relative: 0, absolute: 1 },
  cos: { name: "cos_tile", header: TRIGONOMETRY, domain: [[-100, 100]], relative: 0, absolute: 1 },
  tan: { name: "tan_tile", header: TRIGONOMETRY, domain: [[-1.45, 1.45]], relative: 1, absolute: 0 },
  asin: { name: "asin_tile", domain: [[-1, 1]], relative: 0, absolute: 1 },
  acos: { name: "acos_tile", domain: [[-1, 1]], relative: 0, absolute: 1 },
  atan: { name: "atan_tile", domain: [[-100, 100]], relative: 0, absolute: 1 },
  tanh: { name: "tanh_tile", domain: [[-100, 100]], relative: 0, absolute: 1 },
  pow: {
    name: "power_binary_tile",
    header: "eltwise_binary_sfpu.h",
    domain: [
      [0.1, 10],
      [-3, 3],
    ],
    relative: 1,
    absolute: 0,
  },
  erf: {
    name: "erf_tile",
    header: "eltwise_unary/erf_erfc.h",
    templateArguments: EXACT_MODE,
    domain: [[-100, 100]],
    relative: 0,
    absolute: 1,
  },
  sigmoid: { name: "sigmoid_tile", domain: [[-10, 10]], relative: 0, absolute: 1 },
  silu: { name: "silu_tile", domain: [[-10, 10]], relative: 0, absolute: 1 },
  gelu: {
    name: "gelu_tile",
    header: "eltwise_unary/gelu.h",
    templateArguments: EXACT_MODE,
    domain: [[-10, 10]],
    relative: 0,
    absolute: 1,
  },
};

/** The tile functions that have been measured for an SDK. Without a measurement, an op stays with our own code. */
export function tileFunctionsOf(sdkVersion: string): TileFunctions {
  return /^0\.59(\.|$)/.test(sdkVersion) ? SDK_0_59 : {};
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
