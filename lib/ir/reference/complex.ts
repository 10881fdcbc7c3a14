// Complex functions with C99's branch cuts, arranged so that nothing overflows before the result does.
import type { Complex } from "../dtype.js";
import { angleOfExp2 } from "./angle.js";

const of = (re: number, im: number): Complex => ({ re, im });
const isNegative = (x: number): boolean => x < 0 || Object.is(x, -0);
const copySign = (magnitude: number, sign: number): number =>
  (isNegative(sign) ? -1 : 1) * Math.abs(magnitude);
const scale = (z: Complex, factor: number): Complex => of(z.re * factor, z.im * factor);
const timesI = (z: Complex): Complex => of(-z.im, z.re);
const overI = (z: Complex): Complex => of(z.im, -z.re);
const isZero = (z: Complex): boolean => z.re === 0 && z.im === 0;
const largestPart = (z: Complex): number => Math.max(Math.abs(z.re), Math.abs(z.im));
const isInfinite = (z: Complex): boolean => Math.abs(z.re) === Infinity || Math.abs(z.im) === Infinity;
const hasNaN = (z: Complex): boolean => Number.isNaN(largestPart(z));
const isBounded = (z: Complex): boolean => Number.isFinite(largestPart(z));

const ONE = of(1, 0);
const HUGE = 2 ** 500;
/** Past this, e^-x is lost beside e^x. */
const EXP_DOMINATES = 20;

export const add = (a: Complex, b: Complex): Complex => of(a.re + b.re, a.im + b.im);
export const sub = (a: Complex, b: Complex): Complex => of(a.re - b.re, a.im - b.im);
export const neg = (z: Complex): Complex => of(-z.re, -z.im);
export const conj = (z: Complex): Complex => of(z.re, -z.im);
export const abs = (z: Complex): number => Math.hypot(z.re, z.im);
export const equal = (a: Complex, b: Complex): boolean => a.re === b.re && a.im === b.im;

const plainProduct = (a: Complex, b: Complex): Complex =>
  of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);

export function mul(a: Complex, b: Complex): Complex {
  const plain = plainProduct(a, b);
  if (isBounded(plain) || !isBounded(a) || !isBounded(b)) return plain;
  // A term overflowed, but its part may not.
  const grow = 2 ** 513;
  const rescued = scale(scale(plainProduct(scale(a, 1 / grow), scale(b, 1 / grow)), grow), grow);
  return of(
    Number.isFinite(plain.re) ? plain.re : rescued.re,
    Number.isFinite(plain.im) ? plain.im : rescued.im,
  );
}

export function div(a: Complex, b: Complex): Complex {
  if (isZero(b)) return scale(a, copySign(Infinity, b.re));
  if (isInfinite(b) && isBounded(a)) {
    const direction = (x: number): number => copySign(Number(Math.abs(x) === Infinity), x);
    return plainProduct(scale(a, 0), of(direction(b.re), -direction(b.im)));
  }
  if (Math.abs(b.re) < Math.abs(b.im)) return div(overI(a), overI(b));
  const factor = Math.max(largestPart(a), largestPart(b)) > HUGE ? 0.25 : 2 ** 100;
  const [top, bottom] = [scale(a, factor), scale(b, factor)];
  const ratio = bottom.im / bottom.re;
  const divisor = bottom.re + bottom.im * ratio;
  return of((top.re + top.im * ratio) / divisor, (top.im - top.re * ratio) / divisor);
}

/** Its zeros have the signs of the conjugate's, so it stays on its side of a branch cut. */
export function reciprocal(z: Complex): Complex {
  const { re, im } = div(ONE, z);
  return of(copySign(re, z.re), copySign(im, -z.im));
}

export function sqrt(z: Complex): Complex {
  if (Math.abs(z.im) === Infinity) return of(Infinity, z.im);
  if (isZero(z)) return of(0, z.im);
  const shrink = largestPart(z) > 1 ? 2 ** -2 : 2 ** 100;
  const larger = Math.sqrt((Math.abs(z.re * shrink) + abs(scale(z, shrink))) / 2) / Math.sqrt(shrink);
  const smaller = Math.abs(z.im) / (2 * larger);
  return z.re >= 0 ? of(larger, copySign(smaller, z.im)) : of(smaller, copySign(larger, z.im));
}

export const rsqrt = (z: Complex): Complex => reciprocal(sqrt(z));

/** `factor * e^x`, which may be finite where e^x is not. */
function timesExp(factor: number, x: number): number {
  if (factor === 0) return factor;
  return x > 700 ? factor * Math.exp(x / 2) * Math.exp(x / 2) : factor * Math.exp(x);
}

export function exp(z: Complex): Complex {
  if (Math.abs(z.re) === Infinity && !Number.isFinite(z.im)) return z.re > 0 ? of(Infinity, NaN) : of(0, 0);
  return of(timesExp(Math.cos(z.im), z.re), timesExp(Math.sin(z.im), z.re));
}

export function exp2(z: Complex): Complex {
  const turn = exp(of(0, angleOfExp2(z.im)));
  const half = 2 ** (z.re / 2);
  return z.im === 0 ? of(2 ** z.re, z.im) : scale(scale(turn, half), half);
}

export function expm1(z: Complex): Complex {
  if (Math.abs(z.re) > 1) return sub(exp(z), ONE);
  return of(Math.expm1(z.re) * Math.cos(z.im) - 2 * Math.sin(z.im / 2) ** 2, exp(z).im);
}

function logOfAbs(z: Complex): number {
  const [larger, smaller] = [largestPart(z), Math.min(Math.abs(z.re), Math.abs(z.im))];
  if (larger > 0.5 && larger < 2) return Math.log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2;
  return larger > HUGE ? Math.log(abs(scale(z, 0.5))) + Math.LN2 : Math.log(abs(z));
}

export const log = (z: Complex): Complex => of(logOfAbs(z), Math.atan2(z.im, z.re));
export const log2 = (z: Complex): Complex => scale(log(z), Math.LOG2E);

export function log1p(z: Complex): Complex {
  if (!(largestPart(z) < 0.5)) return log(of(1 + z.re, z.im));
  return of(Math.log1p(z.re * (2 + z.re) + z.im * z.im) / 2, Math.atan2(z.im, 1 + z.re));
}

export function sinh(z: Complex): Complex {
  if (!Number.isFinite(z.im) && (z.re === 0 || Math.abs(z.re) === Infinity)) return of(z.re, NaN);
  if (Math.abs(z.re) < EXP_DOMINATES)
    return of(Math.sinh(z.re) * Math.cos(z.im), Math.cosh(z.re) * Math.sin(z.im));
  const x = Math.abs(z.re);
  return of(timesExp((Math.sign(z.re) * Math.cos(z.im)) / 2, x), timesExp(Math.sin(z.im) / 2, x));
}

export function cosh(z: Complex): Complex {
  if (!isBounded(z) && (z.re === 0 || (Number.isNaN(z.re) && z.im === 0))) return of(NaN, 0);
  if (Math.abs(z.re) < EXP_DOMINATES)
    return of(Math.cosh(z.re) * Math.cos(z.im), Math.sinh(z.re) * Math.sin(z.im));
  return scale(sinh(z), Math.sign(z.re));
}

export function tanh(z: Complex): Complex {
  if (z.im === 0) return of(Math.tanh(z.re), z.im);
  if (!Number.isFinite(z.im) && z.re === 0) return of(z.re, NaN);
  if (!Number.isFinite(z.im) && Math.abs(z.re) === Infinity) return of(Math.sign(z.re), 0);
  const [sine, cosine] = [Math.sin(z.im), Math.cos(z.im)];
  if (Math.abs(z.re) > EXP_DOMINATES)
    return of(Math.sign(z.re), 4 * sine * cosine * Math.exp(-2 * Math.abs(z.re)));
  const divisor = Math.sinh(z.re) ** 2 + cosine ** 2;
  return of((Math.sinh(z.re) * Math.cosh(z.re)) / divisor, (sine * cosine) / divisor);
}

export const sin = (z: Complex): Complex => overI(sinh(timesI(z)));
export const cos = (z: Complex): Complex => cosh(timesI(z));
export const tan = (z: Complex): Complex => overI(tanh(timesI(z)));

// The inverse functions are built from sqrt(1 - z) and sqrt(1 + z), which carry the branch cuts (Kahan's method).

export function asin(z: Complex): Complex {
  if (z.re === 0 && Number.isNaN(z.im)) return z;
  if (largestPart(z) > HUGE || isInfinite(z))
    return of(Math.atan2(z.re, Math.abs(z.im)), copySign(logOfAbs(z) + Math.LN2, z.im));
  const [below, above] = [sqrt(of(1 - z.re, -z.im)), sqrt(of(1 + z.re, z.im))];
  return of(Math.atan2(z.re, mul(below, above).re), Math.asinh(mul(conj(below), above).im));
}

export function acos(z: Complex): Complex {
  if (hasNaN(z)) return of(Math.PI / 2 - asin(z).re, -asin(z).im);
  if (largestPart(z) > HUGE) return of(Math.atan2(Math.abs(z.im), z.re), -asin(z).im);
  return of(2 * Math.atan2(sqrt(of(1 - z.re, -z.im)).re, sqrt(of(1 + z.re, z.im)).re), -asin(z).im);
}

export function acosh(z: Complex): Complex {
  const angle = acos(z);
  return of(Math.abs(angle.im), copySign(angle.re, z.im));
}

export function atanh(z: Complex): Complex {
  if (isNegative(z.re)) return neg(atanh(neg(z)));
  if (Number.isNaN(z.im) && (z.re === 0 || z.re === Infinity)) return of(0, NaN);
  if (largestPart(z) > HUGE || isInfinite(z)) return of(reciprocal(z).re, copySign(Math.PI / 2, z.im));
  const toOne = Math.hypot(1 - z.re, z.im);
  const re =
    toOne < 1 / HUGE ? (Math.LN2 - Math.log(toOne)) / 2 : Math.log1p((4 * z.re) / (toOne * toOne)) / 4;
  const across = z.re === 1 && z.im === 0 ? 1 : (1 - z.re) * (1 + z.re) - z.im * z.im;
  return of(re, Math.atan2(2 * z.im, across) / 2);
}

export const asinh = (z: Complex): Complex => overI(asin(timesI(z)));
export const atan = (z: Complex): Complex => overI(atanh(timesI(z)));

export function pow(base: Complex, exponent: Complex): Complex {
  if (isZero(exponent)) return ONE;
  if (isZero(base)) return exponent.re > 0 ? of(0, 0) : of(NaN, NaN);
  return exp(mul(exponent, log(base)));
}

export const xlogy = (x: Complex, y: Complex): Complex => (isZero(x) ? of(0, 0) : mul(x, log(y)));
