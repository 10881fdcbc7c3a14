import type { CustomProgram } from "../../ir/custom-program.js";
import { type Custom, lackOfFallback } from "../../ir/ops/custom.js";
import { sizeOf } from "../../ir/shape.js";
import { targetOf } from "../../runtime/open.js";
import { checkTensor, deviceOf, Tensor } from "../tensor.js";
import { deriveEach, filled } from "../values.js";
import { type TracedFallback, traceFallback } from "./fallback.js";
import { type CustomKernelOptions, programOf } from "./options.js";
import { checkCount, checkTypes, outputTypes } from "./types.js";

interface Definition {
  readonly options: CustomKernelOptions;
  readonly program: CustomProgram;
  readonly serial: number;
}

let definitions = 0;

/**
 * An op made of your own Metalium kernels.
 *
 * It takes 1 to 16 tensors of f32, bf16, i32 or u32, and gives a tensor, or with `outputs` an array of them. It runs on
 * a card, an emulator or a simulator, and on the CPU if it has a `fallback`. Tiles are padded to 32 by 32, and padding
 * may hold anything.
 */
export function customKernel(
  options: CustomKernelOptions & Required<Pick<CustomKernelOptions, "outputs">>,
): (...inputs: Tensor[]) => Tensor[];
export function customKernel(options: CustomKernelOptions): (...inputs: Tensor[]) => Tensor;
export function customKernel(options: CustomKernelOptions): (...inputs: Tensor[]) => Tensor | Tensor[] {
  const definition = { program: programOf(options), options: { ...options }, serial: definitions++ };
  const { name, fallback, outputs } = definition.options;
  return (...inputs) => {
    checkCount(name, "tensors", inputs);
    for (const input of inputs) checkTensor(name, input).storage(name);
    deviceOf(name, inputs);
    const traced = fallback && traceFallback(definition.options, inputs);
    try {
      const results = apply(definition, inputs, traced);
      return outputs ? results : results[0];
    } finally {
      traced?.[Symbol.dispose]();
    }
  };
}

function apply(
  { options, program, serial }: Definition,
  inputs: readonly Tensor[],
  traced?: TracedFallback,
): Tensor[] {
  const { name } = options;
  const [{ device }] = inputs;
  const types = outputTypes(options, inputs, traced?.types);
  checkTypes(name, program, inputs, types);
  const operation: Custom = {
    op: "custom",
    kind: name,
    serial,
    program,
    types,
    arity: inputs.length,
    output: 0,
  };
  const hasKernel = targetOf(device.name).hasKernel(operation);
  if (!hasKernel && !traced) throw lackOfFallback(name);
  if (sizeOf(types[0].shape) === 0)
    return types.map((type) => new Tensor(device, filled(device.session, type, 0)));

  // A card is not made to compute tensors that only the fallback reads.
  const captured = traced?.captured ?? [];
  const operands = [...inputs.map((input) => input.value(name)), ...(hasKernel ? [] : captured)];
  const operationFor = (output: number): Custom => ({
    ...operation,
    arity: operands.length,
    fallback: traced,
    output,
  });
  return deriveEach(operationFor, types, operands, hasKernel ? captured : undefined).map((value) => {
    value.mayFail = true;
    return new Tensor(device, value);
  });
}
