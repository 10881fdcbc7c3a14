// The real functions that JavaScript lacks, or defines unlike C99.

export function pow(base: number, exponent: number): number {
  if (base === 1 || (base === -1 && Math.abs(exponent) === Infinity)) return 1;
  return base ** exponent;
}

export function roundHalfToEven(x: number): number {
  return Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x);
}

export function sigmoid(x: number): number {
  return x >= 0 ? 1 / (1 + Math.exp(-x)) : Math.exp(x) / (1 + Math.exp(x));
}

export function silu(x: number): number {
  return x === -Infinity ? -0 : x * sigmoid(x);
}

export function gelu(x: number): number {
  return x === -Infinity ? -0 : x * (0.5 * erfc(-x * Math.SQRT1_2));
}

/** Below this the series converges quickly, and above it the continued fraction does. */
const ERF_SERIES_LIMIT = 1.5;

export function erf(x: number): number {
  if (!(Math.abs(x) < ERF_SERIES_LIMIT)) return Math.sign(x) * (1 - erfcOfLarge(Math.abs(x)));
  let sum = x;
  for (let n = 1, term = x; n < 40; n++) {
    term *= (2 * x * x) / (2 * n + 1);
    sum += term;
  }
  return sum * ((2 / Math.sqrt(Math.PI)) * Math.exp(-x * x));
}

function erfc(x: number): number {
  return x >= ERF_SERIES_LIMIT ? erfcOfLarge(x) : 1 - erf(x);
}

function erfcOfLarge(x: number): number {
  let fraction = x;
  for (let n = 120; n > 0; n--) fraction = x + n / 2 / fraction;
  return Math.exp(-x * x) / (Math.sqrt(Math.PI) * fraction);
}
