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
  if (x < -40) return -0;
  if (!(x < -1)) return x * (0.5 + 0.5 * erf(x * Math.SQRT1_2));
  // Rounding x^2 would cost x^2 / 2 ULP. The square of an f32 is exact.
  const head = Math.fround(x);
  const bell = Math.exp(-(head * head) / 2) * Math.exp(((head - x) * (head + x)) / 2);
  return x * 0.5 * scaledErfc(-x * Math.SQRT1_2) * bell;
}

/** Below this the series converges quickly, and above it the continued fraction does. */
const ERF_SERIES_LIMIT = 1.5;

export function erf(x: number): number {
  if (!(Math.abs(x) < ERF_SERIES_LIMIT))
    return Math.sign(x) * (1 - Math.exp(-x * x) * scaledErfc(Math.abs(x)));
  let sum = x;
  for (let n = 1, term = x; n < 40; n++) {
    term *= (2 * x * x) / (2 * n + 1);
    sum += term;
  }
  return sum * ((2 / Math.sqrt(Math.PI)) * Math.exp(-x * x));
}

/** e^(x^2) erfc(x), from 0.7 up. */
function scaledErfc(x: number): number {
  let fraction = x;
  for (let n = 20 + Math.ceil(250 / (x * x)); n > 0; n--) fraction = x + n / 2 / fraction;
  return 1 / (Math.sqrt(Math.PI) * fraction);
}
