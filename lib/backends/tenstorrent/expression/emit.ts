// Generates the C++ for an elementwise expression.
import { TenstileError } from "../../../errors.js";
import type { Expression } from "../../../schedule/kernel.js";
import { type Allocation, allocate, type Pass, type Stage } from "./allocate.js";
import type { ExpressionCode, ExpressionContext } from "./code.js";
import { callOf, describeError, headerOf, TILE_FUNCTIONS, type TileFunction } from "./native.js";
import { definePass, instructionsOf, scalarsOf } from "./pass.js";
import { type Call, type Computation, computationOf } from "./values.js";

const HALF_DST_TILES = 4;
const WHOLE_DST_TILES = 8;
const NAMESPACE = "tenstile::math";

/** The headers whose routines approximate. The rest are exact, so native mode has nothing to say about them. */
const APPROXIMATE_HEADER = /activation|divide|exp|hyperbolic|log|pow|root|trigonometry/;

/** Its definitions go at global scope. */
export function emitExpression(expression: Expression, context: ExpressionContext): ExpressionCode {
  const isNative = context.math === "native";
  const computation = computationOf(expression, context.roundTo, isNative ? TILE_FUNCTIONS : {});
  const { stages, resultTile, dstTiles } = bestAllocation(computation);

  const passes = stages.filter((stage) => stage.kind === "pass");
  const nameOf = (pass: Pass): string =>
    passes.length === 1 ? `${context.name}_pass` : `${context.name}_pass${passes.indexOf(pass) + 1}`;

  function statementsOf(stage: Stage): string[] {
    if (stage.kind === "load") return context.load(stage.operand.index, stage.tile);
    if (stage.kind === "native") return callOf(stage.tileFunction, stage.tiles);
    const scalars = scalarsOf(stage).map(({ index }) => context.scalar(index));
    return [
      `MATH((${NAMESPACE}::run_pass(${[0, `${NAMESPACE}::${nameOf(stage)}`, ...scalars].join(", ")})));`,
    ];
  }

  const ours = computation.calls.filter(({ tileFunction }) => !tileFunction);
  const theirs = distinct(computation.calls.flatMap(({ tileFunction }) => tileFunction ?? []));
  const ourHeaders = passes.length > 0 ? ["math/vector.h", ...ours.map(({ routine }) => routine.header)] : [];
  return {
    headers: distinct([...theirs.map(headerOf), ...ourHeaders]).sort(),
    definitions: forMathThread(passes.map((pass) => definePass(nameOf(pass), pass, computation))),
    statements: stages.flatMap(statementsOf),
    resultTile,
    dstTiles,
    instructions: passes.reduce((sum, pass) => sum + instructionsOf(pass, computation), 0),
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
