// Checks on what JavaScript callers pass, whom the type checker does not bind.
import { isAsyncFunction } from "node:util/types";
import { expected } from "./errors.js";

type Check = readonly [wanted: string, holds: (value: unknown) => boolean];

export const A_BOOLEAN: Check = ["true or false", (value) => typeof value === "boolean"];
export const A_NUMBER: Check = ["a finite number", Number.isFinite];
export const A_NON_NEGATIVE: Check = [
  "a number that is not negative",
  (value) => Number.isFinite(value) && Number(value) >= 0,
];
export const A_POSITIVE: Check = ["a number above 0", (value) => Number.isFinite(value) && Number(value) > 0];
export const A_COUNT: Check = [
  "a positive integer",
  (value) => Number.isSafeInteger(value) && Number(value) > 0,
];
export const A_STRING: Check = ["a string", (value) => typeof value === "string"];
export const A_FRACTION: Check = [
  "a number from 0 to 1",
  (value) => typeof value === "number" && value >= 0 && value <= 1,
];
export const A_FUNCTION: Check = ["a function", (value) => typeof value === "function"];
export const A_SIGNAL: Check = ["an AbortSignal", (value) => value instanceof AbortSignal];
/** For an option that its user checks. */
export const ANYTHING: Check = ["anything", () => true];

export function oneOf(...choices: readonly string[]): Check {
  return [`one of ${choices.join(", ")}`, (value) => choices.includes(value as string)];
}

export function checkString(where: string, name: string, value: string): string {
  if (typeof value !== "string") throw expected(where, `the ${name} as a string`, value);
  return value;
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
