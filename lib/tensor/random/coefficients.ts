// Written by scripts/coefficients/normal.py. Polynomials list their lowest power first.
// biome-ignore-all lint/suspicious/noApproximativeNumericConstant: they are fitted

export const OFFSET = 2;

/** -log2(1 - f) / f, up to 1/2. Error 2^-25.2. */
export const LOG = [
  1.442695, 0.72134304, 0.48125437, 0.35255584, 0.37355384, -0.2344524, 1.6855009, -2.297904, 2.0086482,
];

/** 1 / sqrt(a), from 2 to 34. Error 2^-3.5. */
export const ROOT = [0.7782654, -0.072934605, 0.0031208103, -4.452028e-5];

/** z / w in t = 1 / sqrt(w + OFFSET), where |Z| exceeds z with probability 2^-w. Error 2^-23.8. */
export const DEVIATE = [
  0.00052271073, 1.1626205, 0.14548677, -2.6718984, 13.660335, -42.787777, 94.65684, -143.09673, 141.67426,
  -82.70262, 21.860369,
];
