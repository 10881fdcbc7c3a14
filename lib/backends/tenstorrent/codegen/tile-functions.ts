// The SDK's own tile functions, which `math: "native"` calls, and how accurate each was found to be.
import type { UniformOp } from "../../../ir/ops/elementwise.js";
import type { Interval } from "../../../ir/reference/accuracy.js";

export interface TileFunction {
  readonly name: string;
  /** Under api/compute/, if it is not compute_kernel_api.h. */
  readonly header?: string;
  readonly templateArguments?: string;
  /** The template arguments of its init, if they differ. */
  readonly initArguments?: string;
  readonly lastArgument?: string;
  /** Where the error was measured, for each operand. Outside it the function may give anything. */
  readonly domain: readonly Interval[];
  /** In f32, `|result - exact| <= absolute + relative * |exact|` on both chips. */
  readonly relative: number;
  readonly absolute: number;
}

export type TileFunctions = Readonly<Partial<Record<UniformOp, TileFunction>>>;

const TRIGONOMETRY = "eltwise_unary/trigonometry.h";
/** Not the fast approximation, which is the default of some. */
const EXACT_MODE = "<false>";
const LOG2_E_BITS = "0x3fb8aa3b";
/** A smaller result may be flushed to zero. */
const SMALLEST_NORMAL = 2 ** -126;
const POSITIVE: Interval = [1e-30, 1e30];
const WIDE: Interval = [-1000, 1000];

function errs(relative: number, absolute: number, ...domain: Interval[]) {
  return { relative, absolute, domain };
}

/** Measured on ttsim by `npm run accuracy`, and rounded up. */
export const TILE_FUNCTIONS: TileFunctions = {
  reciprocal: { name: "recip_tile", header: "eltwise_unary/recip.h", ...errs(1e-7, 0, POSITIVE) },
  sqrt: { name: "sqrt_tile", header: "eltwise_unary/sqrt.h", ...errs(1.2e-7, 0, POSITIVE) },
  rsqrt: { name: "rsqrt_tile", header: "eltwise_unary/rsqrt.h", ...errs(1e-7, 0, POSITIVE) },
  exp: { name: "exp_tile", header: "eltwise_unary/exp.h", ...errs(1e-7, 0, [-87, 88]) },
  exp2: { name: "exp2_tile", ...errs(1.1e-7, 0, [-125, 127]) },
  expm1: { name: "expm1_tile", ...errs(1.1e-7, 0, [-87, 88]) },
  log: { name: "log_tile", ...errs(1.1e-7, 0, POSITIVE) },
  log2: {
    name: "log_with_base_tile",
    templateArguments: "<false, true>",
    initArguments: "",
    lastArgument: LOG2_E_BITS,
    ...errs(2e-7, 0, POSITIVE),
  },
  log1p: { name: "log1p_tile", header: "eltwise_unary/log1p.h", ...errs(1.1e-7, 0, [-0.99, 1e30]) },
  sin: { name: "sin_tile", header: TRIGONOMETRY, ...errs(2e-7, 0, [-100, 100]) },
  cos: { name: "cos_tile", header: TRIGONOMETRY, ...errs(2e-7, 0, [-100, 100]) },
  tan: { name: "tan_tile", header: TRIGONOMETRY, ...errs(1.6e-7, 0, [-1.45, 1.45]) },
  asin: { name: "asin_tile", header: TRIGONOMETRY, ...errs(2e-7, 0, [-1, 1]) },
  acos: { name: "acos_tile", header: TRIGONOMETRY, ...errs(1.8e-7, 0, [-1, 1]) },
  atan: { name: "atan_tile", header: TRIGONOMETRY, ...errs(2.2e-7, 0, WIDE) },
  tanh: { name: "tanh_tile", ...errs(2.2e-7, 0, WIDE) },
  pow: { name: "power_binary_tile", header: "eltwise_binary_sfpu.h", ...errs(3.7e-7, 0, [0.1, 10], [-3, 3]) },
  erf: {
    name: "erf_tile",
    header: "eltwise_unary/erf_erfc.h",
    templateArguments: EXACT_MODE,
    ...errs(0, 3.3e-3, WIDE),
  },
  sigmoid: { name: "sigmoid_tile", ...errs(2.1e-7, 0, WIDE) },
  silu: { name: "silu_tile", ...errs(3e-7, 1.1e-36, WIDE) },
  gelu: {
    name: "gelu_tile",
    header: "eltwise_unary/gelu.h",
    templateArguments: EXACT_MODE,
    ...errs(1.2e-7, 1.1e-6, WIDE),
  },
};

/** The most that a tile function's f32 result differs from the exact one, inside its domain. */
export function toleranceOf({ relative, absolute }: TileFunction, exact: number): number {
  return SMALLEST_NORMAL + absolute + relative * Math.abs(exact);
}

export function describeError({ relative, absolute }: TileFunction): string {
  const parts = Object.entries({ relative, absolute }).filter(([, error]) => error > 0);
  return parts.map(([kind, error]) => `${error.toExponential()} ${kind}`).join(" plus ");
}

export function headerOf({ header = "compute_kernel_api.h" }: TileFunction): string {
  return `api/compute/${header}`;
}

/** Its init and its call. The result replaces the first tile. */
export function callOf(tileFunction: TileFunction, tiles: readonly number[]): string[] {
  const { name, templateArguments = "", initArguments = templateArguments, lastArgument } = tileFunction;
  const resultTile = tiles.length > 1 ? tiles[0] : [];
  return [
    `ckernel::${name}_init${initArguments}();`,
    `ckernel::${name}${templateArguments}(${[tiles, resultTile, lastArgument ?? []].flat().join(", ")});`,
  ];
}
