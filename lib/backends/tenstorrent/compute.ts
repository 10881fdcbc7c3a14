// Writes the part of a compute kernel that varies: its expressions, and the call of a template in kernels/compute/.
import type { DType } from "../../graph/dtype.js";
import { type Expression, expressionsOf, type Kernel } from "../../schedule/kernel.js";
import { printKernel } from "../../schedule/print.js";
import type { MathMode } from "../backend.js";
import { bitsOfFloat } from "./arguments.js";
import type { ExpressionCode } from "./expression/code.js";
import { emitExpression } from "./expression/emit.js";

/** With no more than half of DST in use, the other half is packed meanwhile. */
const HALF_OF_DST = 4;

export interface Dialect {
  readonly math: MathMode;
  readonly sdkVersion: string;
}

/** A function template, in the header of its name, and its arguments before the expressions. */
export interface Template {
  readonly name: "elementwise" | "reduce" | "normalize" | "matmul" | "attention";
  readonly fold?: string;
}

export interface ComputeCode {
  readonly source: string;
  readonly fullSync: boolean;
  readonly scalars: readonly number[];
  readonly tileFunctions: string[];
  readonly notes: string[];
}

interface Part {
  readonly name: "Input" | "Body";
  readonly expression: Expression;
  readonly firstOperand: number;
  readonly code: ExpressionCode;
}

export function writeCompute(kernel: Kernel, template: Template, dialect: Dialect): ComputeCode {
  const parts = emitParts(kernel, dialect);
  const codes = parts.map(({ code }) => code);
  const headers = new Set([`compute/${template.name}.h`, ...codes.flatMap(({ headers }) => headers)]);
  const templateArguments = [template.fold ?? [], parts.map(({ name }) => name)].flat();
  const paragraphs = [
    [`// ${printKernel(kernel)}`, ...[...headers].map((header) => `#include "${header}"`)].join("\n"),
    ...codes.map(({ definitions }) => definitions),
    "namespace tenstile {",
    ...parts.map(structFor),
    `inline void run() { ${template.name}<${templateArguments.join(", ")}>(); }`,
    "}  // namespace tenstile",
    "void kernel_main() { tenstile::run(); }\n",
  ];
  return {
    source: paragraphs.filter((paragraph) => paragraph !== "").join("\n\n"),
    fullSync: codes.some(({ dstTiles }) => dstTiles > HALF_OF_DST),
    scalars: parts.flatMap(({ expression }) => scalarBitsOf(expression)),
    tileFunctions: [...new Set(codes.flatMap(({ tileFunctions }) => tileFunctions))],
    notes: [...new Set(codes.flatMap(({ notes }) => notes))],
  };
}

/** The body's operands and scalars are numbered on from those of the head's input. */
function emitParts(kernel: Kernel, dialect: Dialect): Part[] {
  const parts: Part[] = [];
  const expressions = expressionsOf(kernel);
  for (const [index, expression] of expressions.entries()) {
    const isBody = index === expressions.length - 1;
    const name = isBody ? "Body" : "Input";
    const firstOperand = parts[0]?.expression.operands.length ?? 0;
    const firstScalar = parts[0]?.expression.scalars.length ?? 0;
    const roundTo: DType = isBody
      ? kernel.output.buffer.dtype
      : expression.steps[expression.steps.length - 1].lane;
    const code = emitExpression(expression, {
      ...dialect,
      name: name.toLowerCase(),
      roundTo,
      load: (operand, dstTile) => `load_tile(${firstOperand + operand}, ${dstTile});`,
      scalar: (scalar) => `scalar(${firstScalar + scalar})`,
    });
    parts.push({ name, expression, firstOperand, code });
  }
  return parts;
}

function structFor({ name, expression, firstOperand, code }: Part): string {
  return [
    `struct ${name} {`,
    `  static constexpr uint32_t kFirstOperand = ${firstOperand};`,
    `  static constexpr uint32_t kOperands = ${expression.operands.length};`,
    `  static constexpr uint32_t kResultTile = ${code.resultTile};`,
    "",
    "  static void compute() {",
    ...code.statements.map((statement) => `    ${statement}`),
    "  }",
    "};",
  ].join("\n");
}

function scalarBitsOf({ steps, scalars }: Expression): number[] {
  const bits = scalars.map(() => 0);
  for (const step of steps) {
    if (step.op !== "scalar") continue;
    const value = Number(scalars[step.scalar]);
    bits[step.scalar] = step.lane === "f32" ? bitsOfFloat(value) : value;
  }
  return bits;
}
