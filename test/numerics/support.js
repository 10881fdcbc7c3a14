import * as tt from "tenstile";
import { sizeOf } from "#lib/ir/shape.js";

/** Opens the CPU for the enclosing `describe`. */
export function useCpu(threads = 3) {
  const cpu = {
    tensor: (values, options) => tt.tensor(values, { ...options, device: cpu.device }),

    /** Evenly spread over -1 to 1. */
    random: (shape, dtype = "f32") =>
      cpu
        .tensor(randomValues(sizeOf(shape)), { shape })
        .cast(dtype)
        .eval(),
  };
  before(async () => {
    cpu.device = await tt.openDevice("cpu", { threads });
  });
  after(() => cpu.device.close());
  return cpu;
}

let seed = 1;

export function randomValues(length) {
  const values = new Float32Array(length);
  for (let i = 0; i < length; i++) {
    seed = (Math.imul(seed, 1664525) + 1013904223) | 0;
    values[i] = seed / 2 ** 31;
  }
  return values;
}

/** The first element that is further than `tolerance(index)` from what is expected, as text. */
export function firstMismatch(actual, expected, tolerance) {
  if (actual.length !== expected.length) return `${actual.length} elements, not ${expected.length}`;
  const isWrong = (x, i) => !Object.is(actual[i], x) && !(Math.abs(actual[i] - x) <= tolerance(i));
  const at = expected.findIndex(isWrong);
  return at < 0 ? undefined : `element ${at} is ${actual[at]}, not ${expected[at]}`;
}
