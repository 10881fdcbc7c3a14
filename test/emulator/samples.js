// Seeded bit patterns that dwell on the edges of each format.

export function randomWords(seed) {
  let state = seed;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state >>> 0;
  };
}

const EDGE_EXPONENTS = [0, 0, 1, 2, 63, 64, 125, 126, 127, 128, 134, 142, 190, 191, 253, 254, 255, 255];

function fraction(next) {
  const kinds = [0, next() % 4, 0x7fffff - (next() % 4), next() << (next() % 23), next(), next()];
  return kinds[next() % kinds.length] & 0x7fffff;
}

export function floatWith(next, exponent) {
  return ((next() & 0x80000000) | ((exponent & 255) << 23) | fraction(next)) >>> 0;
}

/** Zeros, denormals, infinities and NaN among numbers of every size. */
export const anyFloat = (next) =>
  floatWith(next, next() % 2 ? next() : EDGE_EXPONENTS[next() % EDGE_EXPONENTS.length]);

/** Zeros and numbers near 1, so that sums keep several of their terms. */
export const modestFloat = (next) => (next() % 16 ? floatWith(next, 120 + (next() % 12)) : 0);
