// The elementwise work that ends most stages, and is the whole of some.
import type { Access, Expression, Kernel } from "../../../compiler/kernel.js";
import { formatShape, type Shape, sizeOf } from "../../../ir/shape.js";
import { formatAccess, listProgram } from "../listing.js";
import { Program } from "../program.js";
import { REACHING_COST, type Stage } from "./stage.js";

export interface Body {
  readonly shape: Shape;
  readonly program: Program;
  readonly output: Access;
}

const STAGE_COST = 10_000;

/** The body that leaves an anchor's f32 as it is. */
export const ONLY_ANCHOR: Expression = {
  steps: [{ op: "anchor", computeType: "f32", args: [] }],
  operands: [],
  scalars: [],
};

export function bodyOf({ shape, body, output }: Kernel): Body {
  const program = new Program();
  const anchorStep = body.steps.find(({ op }) => op === "anchor");
  const value = program.append(body, anchorStep && program.anchor(anchorStep.computeType));
  return { shape, program: program.finish(value, output.buffer.dtype), output };
}

/** Adds the body's share to the cost and the listing of an anchor's stage. */
export function endingIn({ shape, program, output }: Body, { cost, encode, list }: Stage): Stage {
  return {
    cost: STAGE_COST + cost + sizeOf(shape) * (REACHING_COST + program.cost),
    encode,
    list: () => [
      ...list(),
      `for each of ${formatShape(shape)}:`,
      ...listProgram(program),
      `  ${output.lookup?.accumulates ? "add to" : "store"} ${formatAccess(output)}`,
    ],
  };
}

export function elementwiseStage(body: Body): Stage {
  return endingIn(body, {
    cost: 0,
    encode: (writer) => writer.kernel("elementwise", sizeOf(body.shape)).body(body),
    list: () => [],
  });
}
