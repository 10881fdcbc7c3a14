// The instructions that run, as text.

import type { Access } from "../../compiler/kernel.js";
import type { Element } from "../../ir/dtype.js";
import { formatShape, formatType } from "../../ir/shape.js";
import { contiguousView, sameWalk } from "../../ir/view.js";
import type { Operation, Program } from "./program.js";

export function listProgram({ operations }: Program): string[] {
  return operations.map((operation, index) => `  v${index} = ${formatOperation(operation)}`);
}

function formatOperation(operation: Operation): string {
  switch (operation.kind) {
    case "load":
      return `load ${formatAccess(operation.access)}`;
    case "constant":
      return `${operation.computeType} ${formatConstant(operation.value)}`;
    case "anchor":
      return "anchor";
    default:
      return `${operation.name} ${operation.operands.map(({ index }) => `v${index}`).join(", ")}`;
  }
}

function formatConstant(value: Element): string {
  return typeof value === "object" ? `(${value.re}, ${value.im})` : String(value);
}

export function formatAccess({ slot, buffer, view, lookup }: Access): string {
  const isWhole = sameWalk(view, contiguousView(buffer.shape));
  const walk = isWhole ? "" : ` from ${view.offset} by ${formatShape(view.strides)}`;
  return `#${slot} ${formatType(buffer)}${walk}${lookup ? ` at (${formatAccess(lookup.indices)})` : ""}`;
}
