// Resampling one axis, as a weighted sum of a few gathered neighbours.

import { tensor } from "./create.js";
import { equal, gather, mul, sum, where } from "./functions.js";
import type { Tensor } from "./tensor.js";

export interface Filter {
  /** Where a result lies among the input's elements. */
  centreOf(result: number): number;
  /** Of Keys's cubic convolution, at a distance of 1. With none the filter is linear. */
  readonly cubicSlope?: number;
  readonly widening: number;
  /** Otherwise it sees the edge repeated. */
  readonly endsAtEdge: boolean;
}

export function resampled(x: Tensor, axis: number, to: number, filter: Filter): Tensor {
  const { dtype, device } = x;
  const [indices, weights] = tapsOf(x.shape[axis], to, filter);
  const shape = [indices.length / to, to];
  const neighbours = gather(x, tensor(indices, { shape, device }), axis);
  const factors = tensor(weights, { shape: [...shape, ...x.shape.slice(axis + 1).fill(1)], dtype, device });
  // An infinity or a NaN reaches only the results that it has a share in.
  return sum(where(equal(factors, 0), 0, mul(neighbours, factors)), axis);
}

/** For each neighbour, a row with its index and its weight for each result. */
function tapsOf(
  from: number,
  to: number,
  { centreOf, cubicSlope, widening, endsAtEdge }: Filter,
): [Int32Array, Float64Array] {
  const radius = (cubicSlope === undefined ? 1 : 2) * widening;
  const filter = cubicSlope === undefined ? (distance: number) => 1 - distance : keysCubic(cubicSlope);
  const count = Math.ceil(2 * radius);
  const [indices, weights] = [new Int32Array(count * to), new Float64Array(count * to)];
  for (let i = 0; i < to; i++) {
    const centre = centreOf(i);
    let total = 0;
    for (let tap = 0; tap < count; tap++) {
      const index = Math.floor(centre - radius) + 1 + tap;
      const nearest = Math.min(Math.max(index, 0), from - 1);
      const isSeen = Math.abs(index - centre) < radius && (!endsAtEdge || index === nearest);
      indices[tap * to + i] = nearest;
      weights[tap * to + i] = isSeen ? filter(Math.abs(index - centre) / widening) : 0;
      total += weights[tap * to + i];
    }
    for (let tap = 0; tap < count; tap++) weights[tap * to + i] /= total;
  }
  return [indices, weights];
}

function keysCubic(slope: number): (distance: number) => number {
  return (d) => (d < 1 ? ((slope + 2) * d - (slope + 3)) * d * d + 1 : slope * (((d - 5) * d + 8) * d - 4));
}
