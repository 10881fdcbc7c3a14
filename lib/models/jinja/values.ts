// The values of @huggingface/jinja's interpreter, and what Python makes of them.
import { Environment } from "@huggingface/jinja";

export type Value = { __bool__(): { value: boolean } } & (
  | { readonly type: "StringValue"; readonly value: string }
  | { readonly type: "IntegerValue" | "FloatValue"; readonly value: number }
  | { readonly type: "BooleanValue"; readonly value: boolean }
  | { readonly type: "ArrayValue" | "TupleValue"; value: readonly Value[] }
  | { readonly type: "ObjectValue"; readonly value: Map<string, Value> }
  | {
      readonly type: "NullValue" | "UndefinedValue" | "NamespaceValue" | "FunctionValue";
      readonly value: unknown;
    }
);

/** The package does not export its classes, but an environment converts what it is given. */
export function wrap(plain: unknown): Value {
  return new Environment().set("value", plain);
}

export function listOf(items: readonly Value[]): Value {
  return Object.assign(wrap([]), { value: items });
}

export function tupleOf(items: readonly Value[]): Value {
  return Object.assign(listOf(items), { type: "TupleValue" });
}

export const isList = (x: Value): x is Value & { value: readonly Value[] } => Array.isArray(x.value);
export const isNumber = (x: Value): boolean => typeof x.value === "number" || x.type === "BooleanValue";
export const isIterable = (x: Value): boolean =>
  isList(x) || ["StringValue", "ObjectValue", "UndefinedValue"].includes(x.type);

/** What a loop goes through: a list's items, a string's code points or a mapping's keys. */
export function itemsOf(x: Value): readonly Value[] {
  if (isList(x)) return x.value;
  if (x.type === "StringValue") return Array.from(x.value, wrap);
  if (x.type === "ObjectValue") return Array.from(x.value.keys(), wrap);
  if (x.type === "UndefinedValue") return [];
  throw new Error(`${repr(x)} is not iterable`);
}

export function areEqual(a: Value, b: Value): boolean {
  if (isNumber(a) && isNumber(b)) return Number(a.value) === Number(b.value);
  if (a.type !== b.type) return false;
  if (isList(a) && isList(b))
    return (
      a.value.length === b.value.length && a.value.every((item, index) => areEqual(item, b.value[index]))
    );
  if (a.type !== "ObjectValue" || b.type !== "ObjectValue") return a.value === b.value;
  const isInB = ([key, item]: [string, Value]): boolean =>
    areEqual(item, b.value.get(key) ?? wrap(undefined));
  return a.value.size === b.value.size && [...a.value].every(isInB);
}

export function contains(whole: Value, part: Value): boolean {
  if (whole.type !== "StringValue") return itemsOf(whole).some((item) => areEqual(item, part));
  if (part.type === "StringValue") return whole.value.includes(part.value);
  throw new Error(`a string cannot hold ${repr(part)}`);
}

/** `path` may have dots. */
export function attributeOf(x: Value, path: Value): Value {
  const step = (owner: Value, key: string): Value =>
    (owner.value instanceof Map ? owner.value.get(key) : isList(owner) && owner.value[Number(key)]) ||
    wrap(undefined);
  return str(path).split(".").reduce(step, x);
}

/** How a template prints a value. */
export function str(x: Value): string {
  if (x.type === "StringValue") return x.value;
  return x.type === "UndefinedValue" ? "" : repr(x);
}

export function repr(x: Value): string {
  switch (x.type) {
    case "StringValue":
      return quote(x.value);
    case "BooleanValue":
      return x.value ? "True" : "False";
    case "NullValue":
      return "None";
    case "UndefinedValue":
      return "Undefined";
    case "ArrayValue":
      return `[${x.value.map(repr).join(", ")}]`;
    case "TupleValue":
      return `(${x.value.map(repr).join(", ")}${x.value.length === 1 ? "," : ""})`;
    case "ObjectValue":
      return `{${Array.from(x.value, ([key, item]) => `${quote(key)}: ${repr(item)}`).join(", ")}}`;
    default:
      return String(x);
  }
}

const ESCAPES: Readonly<Record<string, string>> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function quote(text: string): string {
  const mark = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escaped = text.replace(/\\|(?! )[\p{C}\p{Z}]/gu, (character) => {
    const hex = (character.codePointAt(0) as number).toString(16);
    if (hex.length <= 2) return ESCAPES[character] ?? `\\x${hex.padStart(2, "0")}`;
    return hex.length <= 4 ? `\\u${hex.padStart(4, "0")}` : `\\U${hex.padStart(8, "0")}`;
  });
  return mark + escaped.replaceAll(mark, `\\${mark}`) + mark;
}
