// A custom kernel's fallback, from a function of tensors to a graph.
import { rewrite } from "../../compiler/passes/rewrite.js";
import type { Fallback } from "../../ir/ops/custom.js";
import { interpret } from "../../ir/reference/interpret.js";
import type { TensorType } from "../../ir/shape.js";
import { captureForReference } from "../../runtime/capture.js";
import type { Value } from "../../runtime/value.js";
import { expected, TenstileError } from "../../support/errors.js";
import { copyOf } from "../composite/define.js";
import { deviceOf, Tensor } from "../tensor.js";
import { Tracer } from "../tracer.js";
import type { CustomKernelOptions } from "./options.js";

export interface TracedFallback extends Fallback, Disposable {
  readonly types: readonly TensorType[];
  /** The other tensors that it reads, which follow the kernel's own inputs. They are held until it is disposed. */
  readonly captured: readonly Value[];
}

export function traceFallback(options: CustomKernelOptions, inputs: readonly Tensor[]): TracedFallback {
  let types: TensorType[] = [];
  const tracer = new Tracer((...standIns) => {
    const results = resultsOf(options, standIns as Tensor[]);
    types = results.map(({ dtype, shape }) => ({ dtype, shape }));
    // A copy is always among the tracer's outputs, even that of an argument.
    return results.map((result) => copyOf(result));
  }, inputs);
  const release = (): void => {
    for (const output of tracer.outputs) output.release();
  };
  if (tracer.writtenStorages.size + tracer.writtenArguments.size > 0) {
    release();
    throw new TenstileError(
      "INVALID_ARGUMENT",
      `${options.name}: the fallback may assign only to tensors that it makes`,
    );
  }

  // A custom kernel inside the fallback needs its own fallback's tensors too.
  const { graph, leaves } = captureForReference(tracer.outputs);
  const parameters = tracer.parameters.map(({ placeholder }) => placeholder);
  const others = leaves.filter((leaf) => !parameters.includes(leaf));
  const closedOver = new Map(
    [...tracer.closedOver].map(([storage, { placeholder }]) => [placeholder, storage.read()]),
  );
  const places = leaves.map((leaf) => [...parameters, ...others].indexOf(leaf));
  return {
    types,
    captured: others.map((leaf) => closedOver.get(leaf) ?? leaf),
    nodes: (nodes) => rewrite(graph, "fallback", { input: ({ index }) => nodes[places[index]] }).outputs,
    reference: (values) =>
      interpret(
        graph,
        places.map((place) => values[place]),
      ),
    [Symbol.dispose]: release,
  };
}

function resultsOf({ name, fallback, outputs }: CustomKernelOptions, inputs: readonly Tensor[]): Tensor[] {
  if (fallback && inputs.length < fallback.length)
    throw expected(name, `${fallback.length} tensors, as its fallback does`, inputs.length);
  const returned = fallback?.(...inputs);
  if (returned instanceof Promise) returned.catch(() => {});
  const results: unknown = outputs ? returned : [returned];
  if (!Array.isArray(results) || !results.every((result) => result instanceof Tensor)) {
    const wanted = outputs ? "an array of tensors" : "a tensor, or outputs to be given";
    throw expected(name, `the fallback to return ${wanted}`, returned);
  }
  deviceOf(name, [...inputs, ...results]);
  return results;
}
