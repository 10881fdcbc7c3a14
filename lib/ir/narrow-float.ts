// The floats that are narrower than f32, as bit patterns.

interface Format {
  readonly exponentBits: number;
  readonly mantissaBits: number;
  /** Without infinities the top exponent holds ordinary numbers, and only the pattern of all ones is NaN. */
  readonly infinities: boolean;
}

export const NARROW_FLOATS = {
  bf16: { exponentBits: 8, mantissaBits: 7, infinities: true },
  f16: { exponentBits: 5, mantissaBits: 10, infinities: true },
  f8e5m2: { exponentBits: 5, mantissaBits: 2, infinities: true },
  f8e4m3: { exponentBits: 4, mantissaBits: 3, infinities: false },
} as const satisfies Record<string, Format>;

export type NarrowFloat = keyof typeof NARROW_FLOATS;

export function isNarrowFloat(dtype: string): dtype is NarrowFloat {
  return Object.hasOwn(NARROW_FLOATS, dtype);
}

const scratch = new DataView(new ArrayBuffer(8));

/** floor(log2(|x|)), exactly, for a normal double. */
export function exponentOf(x: number): number {
  scratch.setFloat64(0, x);
  return ((scratch.getUint16(0) >> 4) & 0x7ff) - 1023;
}

function powerOfTwo(exponent: number): number {
  scratch.setUint32(0, (exponent + 1023) << 20);
  scratch.setUint32(4, 0);
  return scratch.getFloat64(0);
}

function landmarks({ exponentBits, mantissaBits, infinities }: Format) {
  const sign = 1 << (exponentBits + mantissaBits);
  const overflow = infinities ? sign - (1 << mantissaBits) : sign - 1;
  return { sign, overflow, minExponent: 2 - (1 << (exponentBits - 1)) };
}

/** Adding this to a smaller positive double leaves no fraction, and rounds to nearest even on the way. */
const ROUNDER = 2 ** 52;

/** Rounds to nearest even. */
export function encodeNarrow(x: number, dtype: NarrowFloat): number {
  const format = NARROW_FLOATS[dtype];
  const { sign, overflow, minExponent } = landmarks(format);
  if (Number.isNaN(x)) return overflow | (1 << (format.mantissaBits - 1));
  const exponent = Math.max(exponentOf(x), minExponent);
  const units = Math.abs(x) * powerOfTwo(format.mantissaBits - exponent) + ROUNDER - ROUNDER;
  const magnitude = ((exponent - minExponent) << format.mantissaBits) + units;
  return (x < 0 || Object.is(x, -0) ? sign : 0) | Math.min(magnitude, overflow);
}

export function decodeNarrow(bits: number, dtype: NarrowFloat): number {
  const format = NARROW_FLOATS[dtype];
  const { sign, overflow, minExponent } = landmarks(format);
  const magnitude = bits & (sign - 1);
  const direction = bits & sign ? -1 : 1;
  if (magnitude >= overflow) return magnitude === overflow && format.infinities ? direction * Infinity : NaN;
  const binade = Math.max((magnitude >> format.mantissaBits) - 1, 0);
  const units = magnitude - (binade << format.mantissaBits);
  return direction * units * powerOfTwo(binade + minExponent - format.mantissaBits);
}
