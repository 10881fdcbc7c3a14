// A kernel as a listing of the instructions that run.
import type { Element } from "../../graph/dtype.js";
import { formatShape, formatType } from "../../graph/shape.js";
import { contiguousView, sameWalk } from "../../graph/view.js";
import { type Access, type Kernel, readsOf } from "../../schedule/kernel.js";
import type { KernelDescription } from "../backend.js";
import { lowerKernel } from "./lower.js";
import type { LoweredHead, LoweredKernel } from "./lowered.js";
import type { Operation, Program } from "./program.js";

export function describeKernel(kernel: Kernel): KernelDescription {
  let unusedSlot = Math.max(kernel.output.slot, ...readsOf(kernel).map(({ slot }) => slot)) + 1;
  const passes = lowerKernel(kernel, () => unusedSlot++);
  return { sources: [passes.flatMap(listKernel).join("\n")], tileFunctions: [], notes: [] };
}

function listKernel({ shape, head, program, output }: LoweredKernel): string[] {
  return [
    ...(head ? listHead(head) : []),
    `for each of ${formatShape(shape)}:`,
    ...listProgram(program),
    `  ${output.lookup?.accumulates ? "add to" : "store"} ${formatAccess(output)}`,
  ];
}

function listHead(head: LoweredHead): string[] {
  switch (head.kind) {
    case "reduce":
      return [
        `head = ${head.fold} along the middle of ${formatShape(head.sides)}, of:`,
        ...listProgram(head.input),
      ];
    case "normalize":
      return [`head = ${head.op} along rows of ${head.length}, of:`, ...listProgram(head.input)];
    case "matmul":
      return [`head = matmul ${formatAccess(head.a)}, ${formatAccess(head.b)}`];
    case "attention":
      return [`head = attention ${[head.q, head.k, head.v].map(formatAccess).join(", ")}`];
    default:
      return [`head = ${head.kind} ${formatAccess(head.source)}`];
  }
}

function listProgram({ operations }: Program): string[] {
  return operations.map((operation, index) => `  v${index} = ${formatOperation(operation)}`);
}

function formatOperation(operation: Operation): string {
  switch (operation.kind) {
    case "load":
      return `load ${formatAccess(operation.access)}`;
    case "constant":
      return `${operation.lane} ${formatConstant(operation.value)}`;
    case "head":
      return "head";
    default:
      return `${operation.name} ${operation.operands.map(({ index }) => `v${index}`).join(", ")}`;
  }
}

function formatConstant(value: Element): string {
  return typeof value === "object" ? `(${value.re}, ${value.im})` : String(value);
}

function formatAccess({ slot, buffer, view, lookup }: Access): string {
  const isWhole = sameWalk(view, contiguousView(buffer.shape));
  const walk = isWhole ? "" : ` from ${view.offset} by ${formatShape(view.strides)}`;
  return `#${slot} ${formatType(buffer)}${walk}${lookup ? ` at (${formatAccess(lookup.indices)})` : ""}`;
}
