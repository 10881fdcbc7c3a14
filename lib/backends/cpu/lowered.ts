// Kernels as the addon takes them. See native/cpu/plan/plan.h.
import type { Lane } from "../../graph/dtype.js";
import type { NormalizeOp } from "../../graph/ops.js";
import type { Shape, TensorType } from "../../graph/shape.js";
import { permuteView } from "../../graph/view.js";
import type { Access, AttentionHead, MatmulHead, TileHead } from "../../schedule/kernel.js";
import type { Program } from "./program.js";

/** Makes a temporary, for a kernel that takes several passes. */
export type AddSlot = (type: TensorType) => number;

export interface Body {
  readonly program: Program;
  readonly output: Access;
}

/** Folds the middle axis of an input that is walked as `[outer, length, inner]`. */
export interface LoweredReduce {
  readonly kind: "reduce";
  readonly fold: string;
  readonly sides: readonly [outer: number, length: number, inner: number];
  readonly input: Program;
}

export interface LoweredNormalize {
  readonly kind: "normalize";
  readonly op: NormalizeOp;
  readonly lane: Lane;
  /** Of the last axis. */
  readonly length: number;
  readonly epsilon: number;
  readonly input: Program;
}

export type LoweredHead = LoweredReduce | LoweredNormalize | MatmulHead | AttentionHead | TileHead;

export interface LoweredKernel extends Body {
  readonly shape: Shape;
  readonly head?: LoweredHead;
}

/** The same elements, walked with the axes in another order. */
export function permuteAccess(access: Access, axes: readonly number[]): Access {
  const { lookup } = access;
  return {
    ...access,
    view: permuteView(access.view, axes),
    lookup: lookup && { ...lookup, indices: permuteAccess(lookup.indices, axes) },
  };
}

export function lastLength({ view }: Access): number {
  return view.shape[view.shape.length - 1];
}
