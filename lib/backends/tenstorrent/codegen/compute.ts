// Writes the part of a compute kernel that varies: its expressions, and the call of a template in kernels/compute/.

import {
  type Access,
  type Expression,
  expressionsOf,
  type Kernel,
  prologueOf,
} from "../../../compiler/kernel.js";
import { printKernel } from "../../../compiler/schedule/print.js";
import { TILE_SIDE } from "../../../ir/shape.js";
import type { MathMode } from "../../backend.js";
import { TILE_BYTES } from "../driver/driver.js";
import { bitsOfFloat } from "../lower/arguments.js";
import { DOWN, lengthOf } from "../lower/walk.js";
import { loadOf, PREPARING, sweepOf, together, type VectorWork } from "../roofline/vector.js";
import { travelsAsBf16 } from "../storage.js";
import type { ExpressionCode } from "./code.js";
import { emitExpression } from "./emit.js";

/** With no more than half of DST in use, the other half is packed meanwhile. */
const HALF_OF_DST = 4;
/** In kernels/compute/bf16.h. */
const WIDENING = sweepOf(96);

/** A function template, in the header of its name, and its arguments before the expressions. */
export interface Template {
  readonly name:
    | "elementwise"
    | "reduce"
    | "softmax"
    | "norm"
    | "cumsum"
    | "matmul"
    | "exact_matmul"
    | "attention";
  readonly variant?: string;
  /** Whether the template itself uses more than half of DST. */
  readonly needsWholeDst?: boolean;
  /** Whether it has prepared loads of whole words before each run of the body, and counts on that afterwards. */
  readonly keepsLoadsPrepared?: boolean;
}

export interface ComputeCode {
  readonly source: string;
  readonly fullSync: boolean;
  readonly scalars: readonly number[];
  /** Of each expression, for a tile. */
  readonly work: Partial<Record<Part["name"], VectorWork>>;
  readonly tileFunctions: string[];
  readonly notes: string[];
}

interface Part {
  readonly name: "Prologue" | "Body";
  readonly expression: Expression;
  readonly firstOperand: number;
  readonly rows: number;
  readonly code: ExpressionCode;
}

export function writeCompute(kernel: Kernel, template: Template, math: MathMode): ComputeCode {
  const parts = emitParts(kernel, template, math);
  const codes = parts.map(({ code }) => code);
  const headers = new Set([`compute/${template.name}.h`, ...codes.flatMap(({ headers }) => headers)]);
  const templateArguments = [template.variant ?? [], parts.map(({ name }) => name)].flat();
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
    fullSync: template.needsWholeDst === true || codes.some(({ dstTiles }) => dstTiles > HALF_OF_DST),
    scalars: parts.flatMap(({ expression, rows }) => [rows, ...scalarBitsOf(expression)]),
    work: Object.fromEntries(parts.map(({ name, code }) => [name, code.work])),
    tileFunctions: [...new Set(codes.flatMap(({ tileFunctions }) => tileFunctions))],
    notes: [...new Set(codes.flatMap(({ notes }) => notes))],
  };
}

/** For a template to bring a tile into DST as 32-bit values. */
export function loadingOf(access: Access): VectorWork {
  return together(
    PREPARING,
    ...(travelsAsBf16(access) ? [loadOf(TILE_BYTES.u16), WIDENING] : [loadOf(TILE_BYTES.f32)]),
  );
}

/** The body's operands and scalars are numbered on from those of the anchor's input. Each part's rows precede its scalars. */
function emitParts(kernel: Kernel, template: Template, math: MathMode): Part[] {
  const parts: Part[] = [];
  const { output } = kernel;
  for (const expression of expressionsOf(kernel)) {
    const isBody = parts.length > 0 || !prologueOf(kernel);
    const name = isBody ? "Body" : "Prologue";
    const firstOperand = parts[0]?.expression.operands.length ?? 0;
    const rowsAt = parts[0] ? 1 + parts[0].expression.scalars.length : 0;
    const walked = isBody ? output : expression.operands[0];
    const rows = walked ? Math.min(lengthOf(walked.view.shape, DOWN), TILE_SIDE) : TILE_SIDE;
    const startsPrepared = isBody && template.keepsLoadsPrepared;
    const code = emitExpression(expression, {
      math,
      name: name.toLowerCase(),
      roundTo: isBody ? output.buffer.dtype : expression.steps[expression.steps.length - 1].computeType,
      givesHalves: isBody && travelsAsBf16(output),
      firstOperand,
      startsPrepared,
      rows: { count: rows, source: `scalar(${rowsAt})` },
      scalar: (scalar) => `scalar(${rowsAt + 1 + scalar})`,
    });
    parts.push({ name, expression, firstOperand, rows, code: startsPrepared ? leftPrepared(code) : code });
  }
  return parts;
}

function leftPrepared(code: ExpressionCode): ExpressionCode {
  if (code.endsPrepared) return code;
  return {
    ...code,
    statements: [...code.statements, "prepare_loads(kKept);"],
    work: together(code.work, PREPARING),
  };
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
    bits[step.scalar] = step.computeType === "f32" ? bitsOfFloat(value) : value;
  }
  return bits;
}
