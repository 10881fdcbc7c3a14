// Ops that make a tensor from a description.

import * as tt from "../../index.js";
import { sizeOf } from "../../ir/shape.js";
import type { Tensor } from "../../tensor/tensor.js";
import { dtypeOfNumber } from "../file/data-types.js";
import type { Call } from "../trace/call.js";
import { checkHostSize, literalOn, Static } from "../trace/static.js";
import { alongAxis, as, axisOf, counting, demand, isFloat } from "./common.js";
import { NUMBER, NUMBERS, type Op, type Ops, op, required, TENSOR } from "./definition.js";

type Draw = (shape: readonly number[], options: Parameters<typeof tt.rand>[1]) => Tensor;

/** With a seed, every run has the same draw. */
function random(
  draw: Draw,
  spread: (values: Record<string, number>) => number[],
  defaults: Record<string, number>,
): Op[] {
  function drawn({ device }: Call, shape: readonly number[], dtype: Tensor["dtype"], values: object): Tensor {
    const { seed } = values as { seed?: number };
    const bits = seed === undefined ? undefined : new Uint32Array(Float32Array.of(seed).buffer)[0];
    const [scale, shift] = spread(values as Record<string, number>);
    return as(draw(shape, { seed: bits, device }).mul(scale).add(shift), dtype);
  }
  return [
    op(
      0,
      { ...defaults, seed: NUMBER, dtype: 1, shape: required(NUMBERS) },
      (call, values) => drawn(call, values.shape, dtypeOfNumber(values.dtype), values),
      { isRandom: true },
    ),
    op(
      1,
      { ...defaults, seed: NUMBER, dtype: NUMBER },
      (call, values) => {
        const { shape, dtype } = call.type(0);
        return drawn(call, shape, values.dtype ? dtypeOfNumber(values.dtype) : dtype, values);
      },
      { isRandom: true, readsOnlyTypeOf: 0 },
    ),
  ];
}

const [RandomNormal, RandomNormalLike] = random(tt.randn, ({ scale, mean }) => [scale, mean], {
  scale: 1,
  mean: 0,
});
const [RandomUniform, RandomUniformLike] = random(tt.rand, ({ low, high }) => [high - low, low], {
  low: 0,
  high: 1,
});

const OF_TYPE = { readsOnlyTypeOf: 0 };
const integers = ({ interpreter }: Call, shape: number[], elements: readonly number[]): Static =>
  Static.of(interpreter.pool, { dtype: "i64", shape }, elements);

export const SOURCE_OPS: Ops = {
  Constant: op(
    0,
    { value: TENSOR, value_float: NUMBER, value_floats: NUMBERS, value_int: NUMBER, value_ints: NUMBERS },
    // The reader makes it one of the graph's constants.
    () => [],
  ),
  ConstantOfShape: op(1, { value: TENSOR }, async (call, { value }) => {
    const { dtype = "f32", elements = [0] } = value ?? {};
    demand(elements.length === 1 && (!value || sizeOf(value.shape) === 1), "its value must be one element");
    return literalOn(call.device, { dtype, shape: await call.list(0) }, elements);
  }),
  EyeLike: op(
    1,
    { dtype: NUMBER, k: 0 },
    (call, { dtype, k }) => {
      const like = call.type(0);
      demand(like.shape.length === 2, "its input must be a matrix");
      const ones = tt.ones(like.shape, {
        dtype: dtype ? dtypeOfNumber(dtype) : like.dtype,
        device: call.device,
      });
      return ones.triu(k).tril(k);
    },
    OF_TYPE,
  ),
  OneHot: op(3, { axis: -1 }, async (call, { axis }) => {
    const [depth, values] = [Math.trunc(await call.number(1)), call.input(2)];
    const given = (isFloat(call.type(0)) ? call.input(0).cast("i32") : call.input(0)).unsqueeze(axis);
    const places = alongAxis(counting(call, depth), axisOf(given, axis), given.shape.length);
    return tt.where(
      given.equal(places).logicalOr(given.equal(places.sub(depth))),
      values.slice(1),
      values.slice(0),
    );
  }),
  RandomNormal,
  RandomNormalLike,
  RandomUniform,
  RandomUniformLike,
  Range: op(3, { stash_type: 1 }, async (call) => {
    const [start, limit, step] = [await call.number(0), await call.number(1), await call.number(2)];
    const { dtype } = call.type(0);
    const isExact = isFloat({ dtype }) || [start, limit, step].every(Number.isSafeInteger);
    demand(isExact && step !== 0, "its step must not be 0, nor an integer past 2^53");
    const length = checkHostSize(Math.max(Math.ceil((limit - start) / step), 0));
    return call.table([length], dtype, (i) => start + i * step);
  }),
  Shape: op(
    1,
    { start: 0, end: NUMBER },
    (call, { start, end }) => {
      const lengths = call.type(0).shape.slice(start, end);
      return integers(call, [lengths.length], lengths);
    },
    OF_TYPE,
  ),
  Size: op(1, {}, (call) => integers(call, [], [sizeOf(call.type(0).shape)]), OF_TYPE),
};
