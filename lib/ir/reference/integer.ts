// As in NumPy: the quotient rounds down, the remainder has the divisor's sign, and dividing by zero gives 0.

export function remainder(a: bigint, b: bigint): bigint {
  return b === 0n ? 0n : ((a % b) + b) % b;
}

export function floorDivide(a: bigint, b: bigint): bigint {
  return b === 0n ? 0n : (a - remainder(a, b)) / b;
}

export function max(a: bigint, b: bigint): bigint {
  return a > b ? a : b;
}

export function min(a: bigint, b: bigint): bigint {
  return a < b ? a : b;
}

const WIDEST = 64n;

/** As in NumPy, a negative count moves every bit out. */
function placesOf(count: bigint): bigint {
  return count < 0n ? WIDEST : min(count, WIDEST);
}

export function leftShift(x: bigint, count: bigint): bigint {
  return x << placesOf(count);
}

export function rightShift(x: bigint, count: bigint): bigint {
  return x >> placesOf(count);
}
