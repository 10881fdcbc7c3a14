import { TenstileError } from "../../support/errors.js";
import type { CustomProgram } from "../custom-program.js";
import type { Node } from "../node.js";
import { formatType, type TensorType } from "../shape.js";
import type { OpDefinition, Values } from "./definition.js";

/** What a custom kernel's outputs are, in other ops. */
export interface Fallback {
  nodes(inputs: readonly Node[]): readonly Node[];
  reference(inputs: readonly Values[]): readonly Values[];
}

/** One output of a user's own program for a card. */
export interface Custom {
  readonly op: "custom";
  /** The user's name for it. */
  readonly kind: string;
  /** Tells programs apart, since their functions cannot be compared. */
  readonly serial: number;
  readonly program: CustomProgram;
  readonly arity: number;
  readonly types: readonly TensorType[];
  readonly output: number;
  readonly fallback?: Fallback;
}

export function lackOfFallback(name: string): TenstileError {
  return new TenstileError(
    "UNSUPPORTED",
    `${name}: this custom kernel has no fallback for the CPU. Give it one, or use a card or "emulator:wormhole"`,
  );
}

function fallbackOf({ kind, fallback }: Custom): Fallback {
  if (!fallback) throw lackOfFallback(kind);
  return fallback;
}

export const custom = {
  arity: ({ arity }) => arity,
  anchor: { reads: "buffers", writes: "buffer", shape: ({ shape }) => shape },
  *rules(node) {
    yield [formatType(node) === formatType(node.types[node.output]), "the type must be its output's"];
  },
  attributes: ({ serial, types, output }) => [
    `custom ${serial}`,
    `output ${output} of ${types.map(formatType)}`,
  ],
  reference: (node, inputs) => fallbackOf(node).reference(inputs)[node.output],
  decompose: (node) => fallbackOf(node).nodes(node.inputs)[node.output],
  mayFail: () => true,
  outputs: ({ types }) => [...types],
} satisfies OpDefinition<Custom>;
