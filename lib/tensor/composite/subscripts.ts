// Reads einsum's equation, and checks it against the operands' shapes.

import { formatShape, type Shape } from "../../ir/shape.js";
import { expected, TenstileError } from "../../support/errors.js";

/** A letter, or for an axis under an ellipsis, a digit that counts from its last axis. */
export type Label = string;

export interface Subscripts {
  /** A label for each axis of each operand. */
  readonly inputs: readonly (readonly Label[])[];
  readonly output: readonly Label[];
  /** After broadcasting. */
  readonly lengths: ReadonlyMap<Label, number>;
}

const ELLIPSIS = "...";
const TERM = /^[a-zA-Z]*(\.\.\.[a-zA-Z]*)?$/;

const isLetter = (label: Label): boolean => label >= "A";
const unnamed = (count: number): string => Array.from({ length: count }, (_, i) => count - 1 - i).join("");

export function parseSubscripts(equation: unknown, shapes: readonly Shape[]): Subscripts {
  const [left, right, ...more] = typeof equation === "string" ? equation.replace(/\s/g, "").split("->") : [];
  const terms = left?.split(",");
  if (!terms || more.length > 0 || ![...terms, right ?? ""].every((term) => TERM.test(term)))
    throw expected("einsum", 'an equation such as "ij,jk->ik" or "...i,...i"', equation);
  if (terms.length !== shapes.length)
    throw expected("einsum", `a tensor for each of the equation's ${terms.length} terms`, shapes.length);

  const inputs = terms.map((term, i) => labelsOf(term, shapes[i]));
  const lengths = lengthsOf(inputs, shapes);
  const spread = unnamed([...lengths.keys()].filter((label) => !isLetter(label)).length);
  const output = [...(right?.replace(ELLIPSIS, spread) ?? spread + usedOnce(inputs).join(""))];
  if (output.some((label, i) => !lengths.has(label) || output.indexOf(label) < i))
    throw expected("einsum", "an output of the operands' labels, with none twice", right);
  return { inputs, output, lengths };
}

function labelsOf(term: string, shape: Shape): Label[] {
  const spare = shape.length - term.replace(ELLIPSIS, "").length;
  if (term.includes(ELLIPSIS) ? spare >= 0 : spare === 0) return [...term.replace(ELLIPSIS, unnamed(spare))];
  throw expected("einsum", `a label for each axis of ${formatShape(shape)}`, term, "INVALID_SHAPE");
}

/** A length of 1 broadcasts between operands, but not along a diagonal. */
function lengthsOf(inputs: readonly Label[][], shapes: readonly Shape[]): Map<Label, number> {
  const sources = new Map<Label, { length: number; shape: Shape }>();
  for (const [i, labels] of inputs.entries()) {
    const shape = shapes[i];
    for (const [axis, label] of labels.entries()) {
      const own = { length: shape[axis], shape };
      const isRepeat = labels.indexOf(label) < axis;
      const other = isRepeat ? { length: shape[labels.indexOf(label)], shape } : (sources.get(label) ?? own);
      if (own.length !== other.length && (isRepeat || (own.length !== 1 && other.length !== 1))) {
        const [first, second] = [other, own].map((seen) => `${seen.length} in ${formatShape(seen.shape)}`);
        const axes = isLetter(label) ? label : `an axis of ${ELLIPSIS}`;
        throw new TenstileError("INVALID_SHAPE", `einsum: ${axes} has length ${first}, but ${second}`);
      }
      if (own.length !== 1 || !sources.has(label)) sources.set(label, own);
    }
  }
  return new Map(Array.from(sources, ([label, { length }]) => [label, length]));
}

export function countsOf(labels: readonly Label[]): Map<Label, number> {
  const counts = new Map<Label, number>();
  for (const label of labels) counts.set(label, (counts.get(label) ?? 0) + 1);
  return counts;
}

function usedOnce(inputs: readonly Label[][]): Label[] {
  const counts = countsOf(inputs.flat().filter(isLetter));
  return [...counts.keys()].filter((label) => counts.get(label) === 1).sort();
}
