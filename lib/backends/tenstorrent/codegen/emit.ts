// Generates the C++ for an elementwise expression.

import type { Expression } from "../../../compiler/kernel.js";
import { TenstileError } from "../../../support/errors.js";
import { together } from "../roofline/vector.js";
import { type Allocation, allocate } from "./allocate.js";
import type { ExpressionCode, ExpressionContext } from "./code.js";
import { NAMESPACE, StageWriter } from "./stages.js";
import { describeError, headerOf, TILE_FUNCTIONS, type TileFunction } from "./tile-functions.js";
import { type Call, type Computation, computationOf } from "./values.js";

const HALF_DST_TILES = 4;
const WHOLE_DST_TILES = 8;

/** The headers whose routines approximate. The rest are exact, so native mode has nothing to say about them. */
const APPROXIMATE_HEADER = /activation|divide|exp|hyperbolic|log|pow|root|trigonometry/;

/** Its definitions go at global scope. */
export function emitExpression(expression: Expression, context: ExpressionContext): ExpressionCode {
  const isNative = context.math === "native";
  const computation = computationOf(expression, context, isNative ? TILE_FUNCTIONS : {});
  const { stages, resultTile, dstTiles } = bestAllocation(computation);

  const writer = new StageWriter(computation, context, stages);
  const ours = computation.calls.filter(({ tileFunction }) => !tileFunction);
  const theirs = distinct(computation.calls.flatMap(({ tileFunction }) => tileFunction ?? []));
  const ourHeaders = [
    ...(stages.some(({ kind }) => kind === "load") ? ["compute/broadcast.h"] : []),
    ...(writer.definitions.length > 0 ? ["math/vector.h"] : []),
    ...ours.map(({ routine }) => routine.header),
  ];
  return {
    headers: distinct([...theirs.map(headerOf), ...ourHeaders]).sort(),
    definitions: forMathThread(writer.definitions),
    statements: writer.statements,
    resultTile,
    dstTiles,
    endsPrepared: writer.isPreparedForWords,
    work: together(...writer.works),
    tileFunctions: theirs.map(({ name }) => name),
    notes: isNative ? [...theirs.map(accuracyNote), ...fallbackNotes(ours)] : [],
  };
}

/** Half of DST lets packing overlap the math, which is worth having unless it costs extra loads. */
function bestAllocation(computation: Computation): Allocation {
  const half = allocate(computation, HALF_DST_TILES);
  const whole = allocate(computation, WHOLE_DST_TILES);
  if (!whole) throw new TenstileError("INTERNAL", "An expression has more live values than DST has tiles");
  const loads = ({ stages }: Allocation): number => stages.filter(({ kind }) => kind === "load").length;
  return half && loads(half) <= loads(whole) ? half : whole;
}

function distinct<T>(items: readonly T[]): T[] {
  return [...new Set(items)];
}

function forMathThread(functions: readonly string[]): string {
  if (functions.length === 0) return "";
  const parts = [
    `#ifdef TRISC_MATH\nnamespace ${NAMESPACE} {`,
    ...functions,
    `}  // namespace ${NAMESPACE}\n#endif`,
  ];
  return parts.join("\n\n");
}

function accuracyNote(tileFunction: TileFunction): string {
  const { name, domain } = tileFunction;
  const shown = (bound: number): string => (Math.abs(bound) > 1e6 ? bound.toExponential() : String(bound));
  const intervals = domain.map(([low, high]) => `${shown(low)} to ${shown(high)}`);
  return `${name} errs by up to ${describeError(tileFunction)} on ${intervals.join(" by ")}`;
}

function fallbackNotes(calls: readonly Call[]): string[] {
  const names = calls
    .filter(({ routine }) => APPROXIMATE_HEADER.test(routine.header))
    .map(({ routine }) => routine.name);
  return distinct(names).map((name) => `${name} uses precise math: no tile function is recorded for it`);
}
