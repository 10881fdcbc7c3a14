// Writes the part of a compute kernel that varies: its expressions, and the call of a template in kernels/compute/.
import type { DType } from "../../graph/dtype.js";
import { type Access, type Expression, expressionsOf, type Kernel } from "../../schedule/kernel.js";
import { printKernel } from "../../schedule/print.js";
import type { MathMode } from "../backend.js";
import { bitsOfFloat } from "./arguments.js";
import type { ExpressionCode } from "./expression/code.js";
import { emitExpression } from "./expression/emit.js";
import { travelsAsBf16 } from "./storage.js";

/** With no more than half of DST in use, the other half is packed meanwhile. */
const HALF_OF_DST = 4;
/** To widen or narrow a tile of bf16, as the emulator counts them. */
const WIDTH_INSTRUCTIONS = { kKept: 564, kAny: 124 };

/** A function template, in the header of its name, and its arguments before the expressions. */
export interface Template {
  readonly name: "elementwise" | "reduce" | "normalize" | "matmul" | "attention";
  readonly variant?: string;
  /** Whether the template itself uses more than half of DST. */
  readonly needsWholeDst?: boolean;
}

export interface ComputeCode {
  readonly source: string;
  readonly fullSync: boolean;
  readonly scalars: readonly number[];
  /** The vector instructions of each expression, for a tile. */
  readonly instructions: Partial<Record<Part["name"], number>>;
  readonly tileFunctions: string[];
  readonly notes: string[];
}

interface Part {
  readonly name: "Input" | "Body";
  readonly expression: Expression;
  readonly firstOperand: number;
  readonly code: ExpressionCode;
}

export function writeCompute(kernel: Kernel, template: Template, math: MathMode): ComputeCode {
  const parts = emitParts(kernel, math);
  const codes = parts.map(({ code }) => code);
  const headers = new Set([
    `compute/${template.name}.h`,
    ...(convertedBy(kernel).some(travelsAsBf16) ? ["compute/bf16.h"] : []),
    ...codes.flatMap(({ headers }) => headers),
  ]);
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
    scalars: parts.flatMap(({ expression }) => scalarBitsOf(expression)),
    instructions: Object.fromEntries(parts.map((part) => [part.name, instructionsOf(part, kernel)])),
    tileFunctions: [...new Set(codes.flatMap(({ tileFunctions }) => tileFunctions))],
    notes: [...new Set(codes.flatMap(({ notes }) => notes))],
  };
}

/** The accesses whose tiles pass through the vector unit. */
function convertedBy(kernel: Kernel): Access[] {
  return [kernel.output, ...expressionsOf(kernel).flatMap(({ operands }) => operands)];
}

/** As in kernels/compute/bf16.h. */
function orderFor(kernel: Kernel): "kKept" | "kAny" {
  return !kernel.head && convertedBy(kernel).every(travelsAsBf16) ? "kAny" : "kKept";
}

function instructionsOf({ name, expression, code }: Part, kernel: Kernel): number {
  const changed = [...expression.operands, ...(name === "Body" ? [kernel.output] : [])].filter(travelsAsBf16);
  return code.instructions + changed.length * WIDTH_INSTRUCTIONS[orderFor(kernel)];
}

/** The body's operands and scalars are numbered on from those of the head's input. */
function emitParts(kernel: Kernel, math: MathMode): Part[] {
  const parts: Part[] = [];
  const expressions = expressionsOf(kernel);
  const changeWidth = (change: "widen" | "narrow", access: Access, dstTile: number): string[] =>
    travelsAsBf16(access) ? [`${change}_tile<Order::${orderFor(kernel)}>(${dstTile});`] : [];
  for (const [index, expression] of expressions.entries()) {
    const isBody = index === expressions.length - 1;
    const name = isBody ? "Body" : "Input";
    const firstOperand = parts[0]?.expression.operands.length ?? 0;
    const firstScalar = parts[0]?.expression.scalars.length ?? 0;
    const roundTo: DType = isBody
      ? kernel.output.buffer.dtype
      : expression.steps[expression.steps.length - 1].lane;
    const code = emitExpression(expression, {
      math,
      name: name.toLowerCase(),
      roundTo,
      load: (operand, dstTile) => [
        `load_tile(${firstOperand + operand}, ${dstTile});`,
        ...changeWidth("widen", expression.operands[operand], dstTile),
      ],
      scalar: (scalar) => `scalar(${firstScalar + scalar})`,
    });
    const narrowing = isBody ? changeWidth("narrow", kernel.output, code.resultTile) : [];
    parts.push({
      name,
      expression,
      firstOperand,
      code: { ...code, statements: [...code.statements, ...narrowing] },
    });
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
