// What the table of ONNX's ops says of each.

import type { Graph } from "../file/graph.js";
import type { Call, Operand } from "../trace/call.js";
import { Static } from "../trace/static.js";

class Attribute<Value> {
  /** Only its type is used. */
  declare readonly value: Value;

  constructor(
    readonly holds: (value: unknown) => boolean,
    readonly fallback?: unknown,
    readonly isRequired = false,
    readonly choices?: readonly unknown[],
  ) {}
}

const listOf = (type: string) => (value: unknown) =>
  Array.isArray(value) && value.every((each) => typeof each === type);

export const NUMBER = new Attribute<number | undefined>((value) => typeof value === "number");
export const NUMBERS = new Attribute<number[] | undefined>(listOf("number"));
export const STRING = new Attribute<string | undefined>((value) => typeof value === "string");
export const STRINGS = new Attribute<string[] | undefined>(listOf("string"));
export const TENSOR = new Attribute<Static | undefined>((value) => value instanceof Static);
export const GRAPH = new Attribute<Graph>((value) => Object(value).nodes !== undefined, undefined, true);

export const required = <Value>({ holds }: Attribute<Value | undefined>): Attribute<Value> =>
  new Attribute(holds, undefined, true);

/** Any other value is not supported. The first is the default. */
export const oneOf = <const Choice extends string | number>(...choices: Choice[]): Attribute<Choice> =>
  new Attribute((value) => typeof value === typeof choices[0], choices[0], false, choices);

/** A number stands for an attribute with that default. */
export type Attributes = Readonly<Record<string, number | Attribute<unknown>>>;
export type ValuesOf<Own extends Attributes> = {
  readonly [Name in keyof Own]: Own[Name] extends Attribute<infer Value> ? Value : number;
};

type Results = Operand | readonly (Operand | undefined)[];

interface Traits {
  /** An input whose contents it does not need. */
  readonly readsOnlyTypeOf?: number;
  /** An input that it takes through `weights` alone, which prepares it. */
  readonly weightsAt?: number;
  readonly isRandom?: boolean;
  /** It runs graphs, whose nodes are static or not by themselves. */
  readonly isControl?: boolean;
  /** It reads its inputs back, and computes in JavaScript. */
  readonly isOnHost?: boolean;
}

export interface Op extends Traits {
  readonly mostInputs: number;
  readonly attributes: Attributes;
  run(call: Call, attributes: never): Results | Promise<Results>;
}

export type Ops = Readonly<Record<string, Op>>;

export function op<Own extends Attributes>(
  mostInputs: number,
  attributes: Own,
  run: (call: Call, attributes: ValuesOf<Own>) => Results | Promise<Results>,
  traits: Traits = {},
): Op {
  return { mostInputs, attributes, run, ...traits };
}

/** Gives every attribute its value. One that the op does not know may change its meaning, so it goes to `lacks`. */
export function checkAttributes(
  type: string,
  { attributes }: Op,
  given: ReadonlyMap<string | undefined, unknown>,
  lacks: (what: string) => void,
): Record<string, unknown> {
  for (const name of given.keys()) if (!Object.hasOwn(attributes, name ?? "")) lacks(`the attribute ${name}`);
  const values: Record<string, unknown> = {};
  for (const [name, own] of Object.entries(attributes)) {
    const { holds, fallback, isRequired, choices } =
      typeof own === "number" ? { ...NUMBER, fallback: own } : own;
    const value = given.get(name);
    if (given.has(name) ? !holds(value) : isRequired)
      throw new Error(`a ${type} node's attribute ${name} is missing, or of another type`);
    if (given.has(name) && choices?.includes(value) === false) lacks(`${name} ${JSON.stringify(value)}`);
    values[name] = value ?? fallback;
  }
  return values;
}
