// Gathers and scatters.

import * as tt from "../../index.js";
import { sizeOf } from "../../ir/shape.js";
import { copyOf } from "../../tensor/composite/define.js";
import { positionsIn } from "../../tensor/positions.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Call } from "../trace/call.js";
import { alongAxis, as, asMatrix, axisOf, counting, demand, isFloat, sliceAlong } from "./common.js";
import { type Ops, oneOf, op } from "./definition.js";

export function gatherElements(x: Tensor, indices: Tensor, axis: number): Tensor {
  return x.reshape([sizeOf(x.shape)]).gather(positionsIn("gather", x, indices, axisOf(x, axis)));
}

/** `x` as a matrix, and the row that each tuple of indices chooses. Looking each index up checks it. */
function rowsFor(x: Tensor, indices: Tensor, batchAxes: number): [Tensor, Tensor] {
  const [tuples, depth] = [indices.shape.slice(0, -1), indices.shape.at(-1) as number];
  const lengths = x.shape.slice(0, batchAxes + depth);
  const isBatched = lengths.slice(0, batchAxes).every((length, axis) => length === tuples[axis]);
  demand(
    isBatched && lengths.length === batchAxes + depth,
    `indices [${indices.shape}] do not fit [${x.shape}]`,
  );
  const rows = lengths.reduce(
    (sum, length, axis) => {
      const steps = counting(x, length).mul(sizeOf(lengths.slice(axis + 1)));
      if (axis < batchAxes) return sum.add(alongAxis(steps, axis, tuples.length));
      return sum.add(steps.gather(sliceAlong(indices, -1, axis - batchAxes)));
    },
    tt.zeros(tuples, { dtype: sizeOf(lengths) < 2 ** 31 ? "i32" : "i64", device: x.device }),
  );
  return [asMatrix(x, lengths.length), rows];
}

const REDUCTION = oneOf("none", "add", "mul", "max", "min", "mean");
type Reduction = (typeof REDUCTION)["value"];
const FOLDS = { mul: tt.mul, max: tt.maximum, min: tt.minimum };

/** `updates` has a row for each of `rows`. */
async function scatterRows(
  call: Call,
  x: Tensor,
  given: Tensor,
  all: Tensor,
  reduction: Reduction,
): Promise<Tensor> {
  const rows = given.reshape([sizeOf(given.shape)]);
  const [result, updates] = [copyOf(x), all.reshape([rows.shape[0], x.shape[1]])];
  if (reduction === "none") return result.assign(updates, { indices: rows });
  if (reduction === "add") return result.assign(updates, { indices: rows, beta: 1 });
  if (reduction === "mean") {
    const wide = x.dtype === "u64" ? "u64" : "i64";
    const sums = copyOf(x, isFloat(x) ? "f64" : wide);
    sums.assign(as(updates, sums.dtype), { indices: rows, beta: 1 });
    const counts = tt.ones([x.shape[0], 1], { dtype: sums.dtype, device: x.device });
    counts.assign(1, { indices: rows, beta: 1 });
    return as(isFloat(x) ? sums.div(counts) : sums.floorDivide(counts), x.dtype);
  }
  for (const round of roundsOf((await call.read(rows)) as number[])) {
    call.interpreter.spend(1);
    const places = call.constant(round);
    const indices = rows.gather(places);
    result.assign(FOLDS[reduction](result.gather(indices), updates.gather(places)), {
      indices,
      uniqueIndices: true,
    });
  }
  return result;
}

/** The places of the indices, in groups within which none repeats. */
function roundsOf(indices: readonly number[]): number[][] {
  const [rounds, seen] = [[] as number[][], new Map<number, number>()];
  for (const [place, index] of indices.entries()) {
    const round = seen.get(index) ?? 0;
    seen.set(index, round + 1);
    rounds[round] ??= [];
    rounds[round].push(place);
  }
  return rounds;
}

/** `cache` with `update` at `positions`, which are `[batch, tokens]`, along an axis. */
export function writtenAt(cache: Tensor, update: Tensor, positions: Tensor, axis: number): Tensor {
  const [batch, length] = [cache.shape[0], cache.shape[axis]];
  const moved = (x: Tensor): Tensor => x.transpose(1, axis);
  const rows = counting(cache, length)
    .gather(positions)
    .add(alongAxis(counting(cache, batch).mul(length), 0, 2));
  const written = copyOf(asMatrix(moved(cache), 2));
  written.assign(asMatrix(moved(update), 2), {
    indices: rows.reshape([sizeOf(rows.shape)]),
    uniqueIndices: true,
  });
  return moved(written.reshape(moved(cache).shape));
}

const scatterElements = op(3, { axis: 0, reduction: REDUCTION }, async (call, { axis, reduction }) => {
  const x = call.input(0);
  const positions = positionsIn("scatter", x, call.input(1), axisOf(x, axis));
  return (await scatterRows(call, asMatrix(x, x.shape.length), positions, call.input(2), reduction)).reshape(
    x.shape,
  );
});

export const INDEXING_OPS: Ops = {
  Gather: op(2, { axis: 0 }, (call, { axis }) => {
    const [x, index] = [call.input(0), call.known(1)];
    const isOne = index !== undefined && call.type(1).shape.length === 0;
    return isOne ? sliceAlong(x, axis, index) : x.gather(call.input(1), axis);
  }),
  GatherElements: op(2, { axis: 0 }, (call, { axis }) => gatherElements(call.input(0), call.input(1), axis)),
  GatherND: op(2, { batch_dims: 0 }, (call, { batch_dims: batchAxes }) => {
    const [x, indices] = [call.input(0), call.input(1)];
    const [matrix, rows] = rowsFor(x, indices, batchAxes);
    return matrix
      .gather(rows)
      .reshape([...rows.shape, ...x.shape.slice(batchAxes + (indices.shape.at(-1) as number))]);
  }),
  ReverseSequence: op(
    2,
    { batch_axis: oneOf(1, 0), time_axis: oneOf(0, 1) },
    (call, { batch_axis, time_axis }) => {
      const x = call.input(0);
      const rank = x.shape.length;
      const times = alongAxis(counting(x, x.shape[time_axis]), time_axis, rank);
      const lengths = alongAxis(call.input(1), batch_axis, rank);
      const sources = tt.where(times.less(lengths), lengths.sub(1).sub(times), times);
      return gatherElements(x, sources.broadcastTo(x.shape), time_axis);
    },
  ),
  Scatter: scatterElements,
  ScatterElements: scatterElements,
  ScatterND: op(3, { reduction: REDUCTION }, async (call, { reduction }) => {
    const x = call.input(0);
    return (await scatterRows(call, ...rowsFor(x, call.input(1), 0), call.input(2), reduction)).reshape(
      x.shape,
    );
  }),
  TensorScatter: op(3, { axis: -2, mode: oneOf("linear", "circular") }, (call, { axis: given, mode }) => {
    const [cache, update] = [call.input(0), call.input(1)];
    const axis = axisOf(cache, given);
    const starts = call.optional(2) ?? tt.zeros([cache.shape[0]], { dtype: "i32", device: call.device });
    const positions = alongAxis(starts, 0, 2).add(counting(call, update.shape[axis]));
    return writtenAt(
      cache,
      update,
      mode === "circular" ? positions.remainder(cache.shape[axis]) : positions,
      axis,
    );
  }),
};
