// The types of a custom kernel's tensors.
import { checkDType, checkShape } from "../../ir/arguments.js";
import { type CustomProgram, FIRST_OUTPUT_BUFFER, TILE_DTYPES } from "../../ir/custom-program.js";
import { formatShape, formatType, sameShape, sizeOf, type TensorType } from "../../ir/shape.js";
import { ANYTHING, checkOptions } from "../../support/arguments.js";
import { expected, TenstileError } from "../../support/errors.js";
import { Tensor } from "../tensor.js";
import type { CustomKernelOptions, KernelOutput } from "./options.js";

export function checkCount(name: string, what: string, tensors: unknown): void {
  const count = Array.isArray(tensors) ? tensors.length : undefined;
  if (!count || count > FIRST_OUTPUT_BUFFER)
    throw expected(name, `1 to ${FIRST_OUTPUT_BUFFER} ${what}`, count ?? tensors);
}

export function outputTypes(
  { name, output, outputs }: CustomKernelOptions,
  inputs: readonly Tensor[],
  ofFallback?: readonly TensorType[],
): TensorType[] {
  const declared = outputs ? outputs(...inputs) : [output ? output(...inputs) : {}];
  checkCount(name, "outputs in an array", declared);
  const types = Array.from(declared, (given, index) => typeOf(name, given, ofFallback?.[index] ?? inputs[0]));
  const [wanted, found = wanted] = [types, ofFallback].map((list) => list?.map(formatType).join(", "));
  if (wanted !== found)
    throw new TenstileError(
      "INVALID_ARGUMENT",
      `${name}: the kernel gives ${wanted}, but its fallback gives ${found}`,
    );
  return types;
}

function typeOf(name: string, given: KernelOutput, byDefault: TensorType): TensorType {
  const where = `${name}: output`;
  const { dtype = byDefault.dtype, shape = byDefault.shape } =
    given instanceof Tensor ? given : checkOptions(where, given, { dtype: ANYTHING, shape: ANYTHING });
  return { dtype: checkDType(where, dtype), shape: checkShape(where, shape) };
}

/** The same on every device, so that what works on the CPU is not refused by a card. */
export function checkTypes(
  name: string,
  { reader, writer }: CustomProgram,
  inputs: readonly TensorType[],
  outputs: readonly TensorType[],
): void {
  const isEmpty = outputs.every(({ shape }) => sizeOf(shape) === 0);
  for (const { dtype, shape } of [...inputs, ...outputs]) {
    if (!TILE_DTYPES.some((allowed) => allowed === dtype))
      throw expected(name, `tensors of ${TILE_DTYPES.join(", ")}`, dtype, "INVALID_DTYPE");
    if (sizeOf(shape) === 0 && !isEmpty)
      throw expected(name, "a shape with elements", shape, "INVALID_SHAPE");
  }
  const [first] = outputs;
  const checkShapes = (role: string, types: readonly TensorType[]): void => {
    const other = types.find(({ shape }) => !sameShape(shape, first.shape));
    const wanted = `the first output's shape, ${formatShape(first.shape)}, since it has no ${role} of its own`;
    if (other) throw expected(name, wanted, other.shape, "INVALID_SHAPE");
  };
  if (!reader) checkShapes("reader", inputs);
  if (!writer) checkShapes("writer", outputs);
}
