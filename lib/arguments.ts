// Checks on what JavaScript callers pass, whom the type checker does not bind.
import { isAsyncFunction } from "node:util/types";
import { expected, TenstileError } from "./errors.js";
import { DTYPES, type DType, isDType } from "./graph/dtype.js";
import { formatShape, MAX_RANK, type Shape } from "./graph/shape.js";

type Check = readonly [wanted: string, holds: (value: unknown) => boolean];

export const A_BOOLEAN: Check = ["true or false", (value) => typeof value === "boolean"];
export const A_NUMBER: Check = ["a finite number", Number.isFinite];
export const A_NON_NEGATIVE: Check = [
  "a number that is not negative",
  (value) => Number.isFinite(value) && Number(value) >= 0,
];
export const A_COUNT: Check = [
  "a positive integer",
  (value) => Number.isSafeInteger(value) && Number(value) > 0,
];
export const A_STRING: Check = ["a string", (value) => typeof value === "string"];
/** For an option that its user checks. */
export const ANYTHING: Check = ["anything", () => true];

export function oneOf(...choices: readonly string[]): Check {
  return [`one of ${choices.join(", ")}`, (value) => choices.includes(value as string)];
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return (
    typeof value === "object" &&
    value !== null &&
    [null, Object.prototype].includes(Object.getPrototypeOf(value))
  );
}

/** Refuses a wrong value, and a name that is not known: a misspelt option would otherwise be ignored in silence. */
export function checkOptions<Options extends object>(
  where: string,
  options: Options,
  checks: Readonly<Record<keyof Options, Check>>,
): Options {
  if (Object.prototype.toString.call(options) !== "[object Object]")
    throw expected(where, "an object of options", options);
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(checks, name))
      throw expected(where, `an option among ${Object.keys(checks).join(", ")}`, name);
    const [wanted, holds] = checks[name as keyof Options];
    if (value !== undefined && !holds(value)) throw expected(where, `${name} to be ${wanted}`, value);
  }
  return options;
}

type AnyFunction = (...args: never[]) => unknown;

/** How many parameters a function has, so that the type checker notices a count that is out of date. */
type ParameterCount<F> = F extends (...args: infer Args) => unknown ? Required<Args>["length"] : never;

/** `fn`, but it refuses more than `count` arguments, which it would ignore. Every public function goes through this. */
export function limitArguments<F extends AnyFunction>(name: string, fn: F, count: ParameterCount<F>): F {
  function limited(this: unknown, ...args: unknown[]): unknown {
    const extra = args.length > count ? extraArgument(args, count) : undefined;
    if (extra === undefined) return Reflect.apply(fn, this, args);
    const error = expected(name, "no further argument", extra);
    if (isAsyncFunction(fn)) return Promise.reject(error);
    throw error;
  }
  return Object.defineProperties(limited, {
    name: { value: name },
    length: { value: fn.length },
  }) as unknown as F;
}

/** The same for the methods of a prototype or another object, which are replaced. */
export function limitMethods<T extends object>(
  owner: T,
  counts: { readonly [Name in keyof T]?: ParameterCount<T[Name]> },
): void {
  for (const name of Reflect.ownKeys(counts) as (keyof T)[]) {
    const value = limitArguments(String(name), owner[name] as AnyFunction, counts[name] as number);
    Object.defineProperty(owner, name, { value, configurable: true, writable: true });
  }
}

/** `xs.map(exp)` and `xs.reduce(add)` pass an index and the array too, and ask for nothing by that. */
function extraArgument(args: readonly unknown[], count: number): unknown {
  const extras = args.slice(count);
  const [index, array] = extras;
  const isCallback = count > 0 && extras.length === 2 && typeof index === "number" && Array.isArray(array);
  return isCallback && Object.is(array[index], args[count - 1])
    ? undefined
    : extras.find((extra) => extra !== undefined);
}

export function checkDType(where: string, dtype: unknown): DType {
  if (isDType(dtype)) return dtype;
  throw expected(where, `a dtype (${Object.keys(DTYPES).join(", ")})`, dtype, "INVALID_DTYPE");
}

/** Leaves room to count the bytes of the widest dtype exactly. */
const MAX_ELEMENTS = 2 ** 48;

/** Gives a copy. */
export function checkShape(where: string, shape: unknown): Shape {
  const lengths: unknown[] = Array.isArray(shape) && shape.length <= MAX_RANK ? [...shape] : [undefined];
  if (!lengths.every((length): length is number => Number.isSafeInteger(length) && Number(length) >= 0)) {
    throw expected(where, `a shape of at most ${MAX_RANK} whole numbers`, shape, "INVALID_SHAPE");
  }
  if (lengths.reduce((size, length) => size * Math.max(length, 1), 1) > MAX_ELEMENTS) {
    throw new TenstileError(
      "OUT_OF_MEMORY",
      `${where}: no device can hold a tensor of shape ${formatShape(lengths)}`,
    );
  }
  return lengths.map(Math.abs);
}

/** A negative axis counts from the end. */
export function checkAxis(where: string, axis: unknown, shape: Shape): number {
  const rank = shape.length;
  if (Number.isInteger(axis) && Number(axis) >= -rank && Number(axis) < rank)
    return (Number(axis) + rank) % rank;
  throw expected(where, `an axis of shape ${formatShape(shape)}`, axis, "INVALID_SHAPE");
}

export function checkAxes(where: string, axes: unknown, shape: Shape): number[] {
  const checked = Array.from(Array.isArray(axes) ? axes : [axes], (axis) => checkAxis(where, axis, shape));
  if (new Set(checked).size < checked.length) throw expected(where, "no axis twice", axes, "INVALID_SHAPE");
  return checked;
}
