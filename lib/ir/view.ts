import { formatShape, type Shape, sizeOf } from "./shape.js";

/**
 * A window on a base tensor. Element `i` of the view is element `offset + dot(i, strides)` of the base, counted
 * in row-major order whatever the device's layout. Strides may be negative, or 0 to broadcast.
 */
export interface View {
  readonly shape: Shape;
  readonly strides: readonly number[];
  readonly offset: number;
}

export function contiguousView(shape: Shape): View {
  const strides = new Array<number>(shape.length);
  for (let axis = shape.length - 1, stride = 1; axis >= 0; stride *= shape[axis--]) strides[axis] = stride;
  return { shape, strides, offset: 0 };
}

/** Whether the view runs through consecutive elements of its base. */
export function isContiguous({ shape, strides }: View): boolean {
  for (let axis = shape.length - 1, stride = 1; axis >= 0; stride *= shape[axis--]) {
    if (shape[axis] !== 1 && strides[axis] !== stride) return false;
  }
  return true;
}

export function isBroadcast({ shape, strides }: View): boolean {
  return sizeOf(shape) > 0 && shape.some((length, axis) => length > 1 && strides[axis] === 0);
}

/** Whether two views of one shape reach the same elements in the same order. */
export function sameWalk(a: View, b: View): boolean {
  return (
    a.offset === b.offset &&
    a.shape.length === b.shape.length &&
    a.shape.every(
      (length, axis) => length === b.shape[axis] && (length === 1 || a.strides[axis] === b.strides[axis]),
    )
  );
}

export function permuteView({ shape, strides, offset }: View, axes: readonly number[]): View {
  return { shape: axes.map((axis) => shape[axis]), strides: axes.map((axis) => strides[axis]), offset };
}

export function broadcastView(view: View, shape: Shape): View {
  const added = shape.length - view.shape.length;
  const strides = shape.map((length, axis) =>
    view.shape[axis - added] === length ? view.strides[axis - added] : 0,
  );
  return { shape, strides, offset: view.offset };
}

/** `length` elements of one axis, `step` apart, from `start`. */
export function sliceView(view: View, axis: number, start: number, length: number, step = 1): View {
  return {
    shape: view.shape.with(axis, length),
    strides: view.strides.with(axis, length > 1 ? view.strides[axis] * step : view.strides[axis]),
    offset: length > 0 ? view.offset + start * view.strides[axis] : view.offset,
  };
}

/** The same elements in another shape, or undefined where no strides can say that. */
export function reshapeView(view: View, shape: Shape): View | undefined {
  if (sizeOf(shape) === 0) return contiguousView(shape);
  const runs = mergeAxes(view);
  const strides = new Array<number>(shape.length);
  let run = { length: 1, stride: 1 };
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    if (run.length === 1) run = runs.pop() ?? run;
    if (run.length % shape[axis] !== 0) return undefined;
    strides[axis] = run.stride;
    run = { length: run.length / shape[axis], stride: run.stride * shape[axis] };
  }
  return { shape, strides, offset: view.offset };
}

/** The view as the fewest evenly spaced runs, outermost first. */
function mergeAxes({ shape, strides }: View): { length: number; stride: number }[] {
  const runs: { length: number; stride: number }[] = [];
  for (const [axis, length] of shape.entries()) {
    if (length === 1) continue;
    const outer = runs.at(-1)?.stride === strides[axis] * length ? runs.pop() : undefined;
    runs.push({ length: length * (outer?.length ?? 1), stride: strides[axis] });
  }
  return runs;
}

/** The lowest and highest element of the base that a view with any elements reaches. */
export function extentOf({ shape, strides, offset }: View): { first: number; last: number } {
  const extent = { first: offset, last: offset };
  for (const [axis, length] of shape.entries()) {
    extent[strides[axis] < 0 ? "first" : "last"] += strides[axis] * (length - 1);
  }
  return extent;
}

export function liesInside(view: View, base: Shape): boolean {
  const { first, last } = extentOf(view);
  return first >= 0 && last < sizeOf(base);
}

/** A window on the elements of `inner`, as a window on its base. Undefined where no strides can say that. */
export function composeViews(outer: View, inner: View): View | undefined {
  let [size, offset] = [1, inner.offset];
  const strides = outer.shape.map(() => 0);
  const unplaced = new Set(
    [...outer.shape.keys()].filter((axis) => outer.shape[axis] > 1 && outer.strides[axis] !== 0),
  );
  // Each axis of `outer` must move along one run of `inner`, and never carry over into the next.
  for (const { length, stride } of mergeAxes(inner).reverse()) {
    const start = Math.floor(outer.offset / size) % length;
    const along = [...unplaced].filter((axis) => Math.abs(outer.strides[axis]) < size * length);
    const steps = along.map((axis) => outer.strides[axis] / size);
    const walk = { shape: along.map((axis) => outer.shape[axis]), strides: steps, offset: start };
    if (!steps.every(Number.isInteger) || !liesInside(walk, [length])) return undefined;
    for (const [i, axis] of along.entries()) {
      strides[axis] = steps[i] * stride + 0;
      unplaced.delete(axis);
    }
    offset += start * stride;
    size *= length;
  }
  return { shape: outer.shape, strides, offset };
}

export function formatView({ shape, strides, offset }: View): string {
  return `${formatShape(shape)} by ${formatShape(strides)} from ${offset}`;
}

/** The element of the base that each element of the view is, in row-major order. */
export function positionsOf({ shape, strides, offset }: View): number[] {
  let positions = [offset];
  for (const [axis, length] of shape.entries()) {
    const outer = positions;
    positions = new Array(outer.length * length);
    for (let i = 0; i < positions.length; i++) {
      positions[i] = outer[Math.floor(i / length)] + (i % length) * strides[axis];
    }
  }
  return positions;
}

/** The two walks of a gather along `axis`, both over its result: that of the source at index 0, and of the indices. */
export function gatherViews(source: View, axis: number, indices: View): { source: View; indices: View } {
  const shape = source.shape.toSpliced(axis, 1, ...indices.shape);
  const still = (strides: readonly number[]): number[] => strides.map(() => 0);
  return {
    source: { ...source, shape, strides: source.strides.toSpliced(axis, 1, ...still(indices.strides)) },
    indices: { ...indices, shape, strides: still(source.strides).toSpliced(axis, 1, ...indices.strides) },
  };
}
