// Random tensors, which are computed on their device and have the same bits on every one.
import { checkDType, checkShape } from "../../ir/arguments.js";
import { type Category, categoryOf, type DType } from "../../ir/dtype.js";
import { integerRange } from "../../ir/element.js";
import { isNarrowFloat, NARROW_FLOATS } from "../../ir/narrow-float.js";
import { type Shape, sizeOf } from "../../ir/shape.js";
import { checkDevice } from "../../runtime/device.js";
import { ANYTHING, checkOptions } from "../../support/arguments.js";
import { expected } from "../../support/errors.js";
import type { CreateOptions } from "../create.js";
import { scope } from "../scope.js";
import { Tensor } from "../tensor.js";
import { integersBelow, longWord } from "./integers.js";
import { keyOf, type Seed } from "./key.js";
import { normalFrom } from "./normal.js";
import { wordsFrom } from "./words.js";

/** The options of `rand`, `randn` and `randint`. */
export interface RandomOptions extends CreateOptions {
  /**
   * A whole number from 0 below 2^64, or an integer tensor of one element, whose device is then the default.
   *
   * One seed gives the same bits on every device, so give each draw its own. With none, every draw is new, in a jitted
   * function too. There a seed must be a tensor, as a number would be kept from the first call.
   */
  readonly seed?: Seed;
}

const RANDOM_OPTIONS = { dtype: ANYTHING, device: ANYTHING, seed: ANYTHING };
/** An element's place is one word of the generator's counter. */
const MOST_ELEMENTS = 2 ** 32;
const F32_FRACTION_BITS = 23;
const F64_FRACTION_BITS = 52;

function dtypeFor(
  where: string,
  options: RandomOptions,
  category: Extract<Category, "float" | "integer">,
): DType {
  const { dtype = category === "float" ? "f32" : "i32" } = checkOptions(where, options, RANDOM_OPTIONS);
  if (categoryOf(checkDType(where, dtype)) === category) return dtype;
  throw expected(where, category === "float" ? "a float dtype" : "an integer dtype", dtype, "INVALID_DTYPE");
}

function draw(
  where: string,
  shape: Shape,
  { seed, device = seed instanceof Tensor ? seed.device : undefined }: RandomOptions,
  convert: (nextWord: () => Tensor) => Tensor,
): Tensor {
  const lengths = checkShape(where, shape);
  if (sizeOf(lengths) > MOST_ELEMENTS)
    throw expected(where, "a shape of at most 2^32 elements", lengths, "INVALID_SHAPE");
  return scope(() => convert(wordsFrom(keyOf(where, seed, checkDevice(where, device)), lengths)));
}

/**
 * Uniform random numbers from 0 up to but not including 1, in f32 by default. They are evenly spaced: 2^-23 apart in
 * f32, and in another dtype as its floats from 1 to 2 are.
 */
export function rand(shape: Shape, options: RandomOptions = {}): Tensor {
  const dtype = dtypeFor("rand", options, "float");
  return draw("rand", shape, options, (nextWord) => {
    if (dtype === "f64")
      return longWord(nextWord)
        .rightShift(64 - F64_FRACTION_BITS)
        .cast("f64")
        .mul(2 ** -F64_FRACTION_BITS);
    const bits = isNarrowFloat(dtype) ? NARROW_FLOATS[dtype].mantissaBits : F32_FRACTION_BITS;
    return nextWord()
      .rightShift(32 - bits)
      .cast("f32")
      .mul(2 ** -bits)
      .cast(dtype);
  });
}

/**
 * Normal random numbers of mean 0 and variance 1, in f32 by default. Each is made from 32 random bits, as an f32 that
 * is then cast, so none lies beyond 6.34.
 */
export function randn(shape: Shape, options: RandomOptions = {}): Tensor {
  const dtype = dtypeFor("randn", options, "float");
  return draw("randn", shape, options, (nextWord) => normalFrom(nextWord()).cast(dtype));
}

/** Uniform random integers from `low` up to but not including `high`, in i32 by default. */
export function randint(
  low: number | bigint,
  high: number | bigint,
  shape: Shape,
  options: RandomOptions = {},
): Tensor {
  const dtype = dtypeFor("randint", options, "integer");
  for (const bound of [low, high]) {
    if (typeof bound !== "bigint" && !Number.isSafeInteger(bound))
      throw expected("randint", "bounds that are safe integers or bigints", bound);
  }
  if (low >= high) throw expected("randint", "a low bound below the high one", [low, high]);
  const { min, max } = integerRange(dtype);
  if (low < min || high > max + 1n)
    throw expected("randint", `bounds from ${min} to ${max + 1n} for ${dtype}`, [low, high], "OUT_OF_RANGE");
  // An offset may wrap as it is cast, and the sum then wraps back.
  return draw("randint", shape, options, (nextWord) =>
    integersBelow(BigInt(high) - BigInt(low), nextWord)
      .cast(dtype)
      .add(low),
  );
}
