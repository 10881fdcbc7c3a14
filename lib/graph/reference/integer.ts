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
