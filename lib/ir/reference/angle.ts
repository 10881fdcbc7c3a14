// The angle of a complex power of two, in fixed point with more places than an f64 has whole digits.
const PLACES = 1200n;

/** The series of atanh(1 / n), or with alternating signs that of atan(1 / n). */
function inverseTangent(n: bigint, sign: bigint): bigint {
  let sum = 0n;
  for (let power = (1n << PLACES) / n, k = 1n; power !== 0n; power /= sign * n * n, k += 2n) sum += power / k;
  return sum;
}

let turnsOfLn2: bigint | undefined;

/** y ln(2), less whole turns. Rounding the product first would leave nothing of a large y's angle. */
export function angleOfExp2(y: number): number {
  if (Math.abs(y) < 4 || !Number.isFinite(y)) return y * Math.LN2;
  // ln(2) is 2 atanh(1/3), and pi is 16 atan(1/5) - 4 atan(1/239).
  turnsOfLn2 ??=
    (inverseTangent(3n, 1n) << PLACES) / (16n * inverseTangent(5n, -1n) - 4n * inverseTangent(239n, -1n));
  const fixed = (BigInt(Math.trunc(y)) << 64n) + BigInt((y % 1) * 2 ** 64);
  return Number(BigInt.asIntN(64, (fixed * turnsOfLn2) >> PLACES)) * 2 ** -63 * Math.PI;
}
