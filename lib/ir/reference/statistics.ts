// Sums and moments of a line, right at any scale that f64 holds.

export const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);

/** A power of two near the largest value. In such units no sum or square leaves the range of f64. */
function unitOf(values: readonly number[]): number {
  const largest = values.reduce((a, b) => Math.max(a, Math.abs(b)), 2 ** -1000);
  return largest < Infinity ? 2 ** Math.floor(Math.log2(largest) - 1) : 1;
}

function mean(values: readonly number[]): number {
  const unit = unitOf(values);
  return (sum(values.map((x) => x / unit)) / values.length) * unit;
}

/** The second mean takes away what rounding left of the first. */
export function centred(values: readonly number[]): number[] {
  const less = (row: readonly number[], centre: number): number[] => row.map((x) => x - centre);
  const roughly = less(values, mean(values));
  return less(roughly, mean(roughly));
}

export function rootMeanSquare(values: readonly number[], count = values.length): number {
  const unit = unitOf(values);
  return Math.sqrt(sum(values.map((x) => (x / unit) ** 2)) / count) * unit;
}

export function softmax(row: readonly number[]): number[] {
  const largest = row.reduce((a, b) => Math.max(a, b));
  const powers = row.map((x) => Math.exp(x - largest));
  const total = sum(powers);
  return powers.map((power) => power / total);
}
