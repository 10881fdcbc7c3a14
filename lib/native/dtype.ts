import { DTYPES, type DType } from "../graph/dtype.js";

/** The numbers of native/host/dtype.h. */
export const DTYPE_NUMBERS = Object.fromEntries(
  Object.keys(DTYPES).map((dtype, number) => [dtype, number]),
) as Record<DType, number>;
