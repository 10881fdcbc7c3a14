// The ops with no inputs.
import type { Element } from "../dtype.js";
import { formatElement } from "../element.js";
import { sizeOf } from "../shape.js";
import type { OpDefinition } from "./definition.js";

/** The graph's argument number `index`. */
export interface Input {
  readonly op: "input";
  readonly index: number;
  /** The value of all its elements, where that is known. */
  readonly uniform?: number;
}

/** Every element is `value`, which has the precision of the dtype's compute type. */
export interface Constant {
  readonly op: "constant";
  readonly value: Element;
}

/** Memory that updates are about to fill. */
export interface Blank {
  readonly op: "blank";
}

const SOURCE = { arity: () => 0, rules: () => [] };

export const input = {
  ...SOURCE,
  attributes: ({ index }) => [String(index)],
  // The interpreter hands it the graph's arguments.
  reference: ({ index }, args) => args[index],
} satisfies OpDefinition<Input>;

export const constant = {
  ...SOURCE,
  attributes: ({ value }) => [formatElement(value)],
  reference: ({ shape, value }) => new Array<Element>(sizeOf(shape)).fill(value),
} satisfies OpDefinition<Constant>;

export const blank = {
  ...SOURCE,
  attributes: () => [],
  reference: ({ shape }) => new Array<Element>(sizeOf(shape)).fill(Number.NaN),
} satisfies OpDefinition<Blank>;
