// The key of a draw: its seed's high word and low word, as a u32[2].
import { getRandomValues } from "node:crypto";
import { categoryOf, DTYPES } from "../../ir/dtype.js";
import { formatType, sizeOf } from "../../ir/shape.js";
import type { Device } from "../../runtime/device.js";
import type { Session } from "../../runtime/session.js";
import type { Value } from "../../runtime/value.js";
import { expected, TenstileError } from "../../support/errors.js";
import { literal, zeros } from "../create.js";
import { concat } from "../movement.js";
import { isTracing } from "../storage.js";
import { deviceOf, Tensor } from "../tensor.js";

export type Seed = number | bigint | Tensor;

const freshKeys = new WeakSet<Value>();

export function freshKey(session: Session): Value {
  const key = literal("rand", getRandomValues(new Uint32Array(2)), session, {});
  freshKeys.add(key);
  return key;
}

/** Whether it is the key of a draw with no seed. Each call of a jitted function puts a new one in its place. */
export function isFreshKey(value: Value): boolean {
  return freshKeys.has(value);
}

export function keyOf(where: string, seed: Seed | undefined, device: Device): Tensor {
  if (seed === undefined) return new Tensor(device, freshKey(device.session));
  if (seed instanceof Tensor) return keyOfTensor(where, seed, device);
  if (!(typeof seed === "bigint" || Number.isSafeInteger(seed)) || seed < 0 || seed >= 2 ** 64)
    throw expected(where, "a seed that is a whole number from 0 below 2^64, or a tensor of one", seed);
  if (isTracing()) {
    throw new TenstileError(
      "UNSUPPORTED",
      `${where}: a jitted function would keep the seed ${seed} for every call. Pass the seed in as a tensor, or give none`,
    );
  }
  const words = BigUint64Array.of(BigInt(seed) >> 32n, BigInt.asUintN(32, BigInt(seed)));
  return new Tensor(device, literal(where, words, device.session, { dtype: "u32" }));
}

function keyOfTensor(where: string, seed: Tensor, device: Device): Tensor {
  if (categoryOf(seed.dtype) !== "integer")
    throw expected(where, "a seed of an integer dtype", formatType(seed), "INVALID_DTYPE");
  if (sizeOf(seed.shape) !== 1) throw expected(where, "a seed of one element", seed.shape, "INVALID_SHAPE");
  seed.storage(where);
  const zero = zeros([1], { dtype: "u32", device });
  deviceOf(where, [zero, seed]);
  const whole = seed.reshape([1]);
  const high = DTYPES[seed.dtype].bytes > 4 ? whole.rightShift(32).cast("u32") : zero;
  return concat([high, whole.cast("u32")]);
}
