// One place in a JSON Schema, with its keywords checked. What cannot be enforced is refused by name.
import { unescape as unescapeUri } from "node:querystring";
import { isDeepStrictEqual } from "node:util";
import { A_NUMBER, A_STRING, ANYTHING, isPlainObject } from "../../support/arguments.js";
import { expected, TenstileError } from "../../support/errors.js";

export const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"] as const;
export type JsonType = (typeof TYPES)[number];

export interface Keywords {
  readonly $ref?: string;
  readonly type?: JsonType | readonly JsonType[];
  readonly enum?: readonly unknown[];
  readonly const?: unknown;
  readonly allOf?: readonly unknown[];
  readonly anyOf?: readonly unknown[];
  readonly oneOf?: readonly unknown[];
  readonly properties?: Readonly<Record<string, unknown>>;
  readonly required?: readonly string[];
  readonly additionalProperties?: unknown;
  readonly propertyNames?: unknown;
  readonly items?: unknown;
  readonly prefixItems?: readonly unknown[];
  readonly additionalItems?: unknown;
  readonly minItems?: number;
  readonly maxItems?: number;
  readonly minLength?: number;
  readonly maxLength?: number;
  readonly pattern?: string;
  readonly format?: string;
  readonly minimum?: number;
  readonly maximum?: number;
  readonly exclusiveMinimum?: number;
  readonly exclusiveMaximum?: number;
}

type Check = typeof A_STRING;

const A_LIST: Check = ["a list that is not empty", (value) => Array.isArray(value) && value.length > 0];
const A_SIZE: Check = ["a whole number from 0", (value) => Number.isInteger(value) && Number(value) >= 0];

const CHECKS: Readonly<Record<keyof Keywords, Check>> = {
  $ref: ['a place in this schema, which begins with "#"', (value) => /^#(\/|$)/.test(String(value))],
  type: [
    `one or more of ${TYPES.join(", ")}`,
    (value) => A_LIST[1]([value].flat()) && [value].flat().every((type) => TYPES.includes(type as JsonType)),
  ],
  enum: A_LIST,
  const: ANYTHING,
  allOf: A_LIST,
  anyOf: A_LIST,
  oneOf: A_LIST,
  properties: ["an object", isPlainObject],
  required: ["a list of names", (value) => Array.isArray(value) && value.every(A_STRING[1])],
  additionalProperties: ANYTHING,
  propertyNames: ANYTHING,
  items: ANYTHING,
  prefixItems: A_LIST,
  additionalItems: ANYTHING,
  minItems: A_SIZE,
  maxItems: A_SIZE,
  minLength: A_SIZE,
  maxLength: A_SIZE,
  pattern: A_STRING,
  format: A_STRING,
  minimum: A_NUMBER,
  maximum: A_NUMBER,
  exclusiveMinimum: A_NUMBER,
  exclusiveMaximum: A_NUMBER,
};

/** The other keywords that assert something, each with the value at which it does not. The rest are annotations. */
const UNENFORCED = new Map<string, unknown>([
  ...[
    ...[
      "not",
      "if",
      "contains",
      "multipleOf",
      "maxProperties",
      "patternProperties",
      "dependencies",
      "dependentRequired",
    ],
    ...["dependentSchemas", "unevaluatedItems", "unevaluatedProperties", "$dynamicRef", "$recursiveRef"],
  ].map((name): [string, unknown] => [name, undefined]),
  ["uniqueItems", false],
  ["minProperties", 0],
]);

/** Each pair means something else once it is in one schema. */
const ENTANGLED = [
  ["additionalProperties", "properties"],
  ["items", "prefixItems"],
  ["additionalItems", "items"],
] as const;
const DEEPEST = 64;

export class SchemaNode {
  private constructor(
    readonly where: string,
    readonly keywords: Keywords,
    private readonly root: { readonly where: string; readonly schema: unknown },
    private readonly depth: number,
  ) {}

  static of(where: string, schema: unknown): SchemaNode {
    return new SchemaNode(where, {}, { where, schema }, 0).#at(where, schema);
  }

  child(path: string | number, schema: unknown): SchemaNode {
    return this.#at(`${this.where}.${String(path).slice(0, 80)}`, schema);
  }

  /** What `$ref` points to. */
  get target(): unknown {
    const reference = this.keywords.$ref as string;
    return reference
      .split("/")
      .slice(1)
      .map((step) => unescapeUri(step).replaceAll("~1", "/").replaceAll("~0", "~"))
      .reduce((place, step) => {
        if (Object(place) === place && Object.hasOwn(place as object, step))
          return Reflect.get(place as object, step);
        throw expected(this.where, "$ref to name a place in this schema", reference);
      }, this.root.schema);
  }

  referred(): SchemaNode {
    return this.#at(this.root.where + this.keywords.$ref?.slice(1, 200).replaceAll("/", "."), this.target);
  }

  without(...names: (keyof Keywords)[]): SchemaNode {
    const kept = Object.entries(this.keywords).filter(([name]) => !names.includes(name as keyof Keywords));
    return new SchemaNode(this.where, Object.fromEntries(kept), this.root, this.depth);
  }

  /** What fits both, if their keywords can stand side by side. */
  and(other: SchemaNode): SchemaNode {
    const [mine, theirs] = [this.keywords, other.keywords];
    for (const [name, value] of Object.entries(theirs)) {
      if (name in mine && !isDeepStrictEqual(mine[name as keyof Keywords], value))
        throw other.unsupported(`${name} in two schemas that apply to one value`);
    }
    for (const [first, second] of ENTANGLED) {
      const isApart = (a: Keywords, b: Keywords): boolean => first in a && second in b && !(second in a);
      if (isApart(mine, theirs) || isApart(theirs, mine))
        throw other.unsupported(`${first} apart from its ${second}`);
    }
    return new SchemaNode(other.where, { ...mine, ...theirs }, this.root, other.depth);
  }

  unsupported(what: string): TenstileError {
    return new TenstileError("UNSUPPORTED", `${this.where}: ${what} is not supported`);
  }

  impossible(): TenstileError {
    return new TenstileError("INVALID_ARGUMENT", `${this.where}: no value fits this schema`);
  }

  #at(where: string, schema: unknown): SchemaNode {
    if (this.depth > DEEPEST)
      throw new TenstileError(
        "INVALID_ARGUMENT",
        `${this.root.where} is too large: it nests over ${DEEPEST} deep`,
      );
    if (typeof schema !== "boolean" && !isPlainObject(schema)) throw expected(where, "a JSON Schema", schema);
    const given = Object.entries(schema).filter(([, value]) => value !== undefined);
    const enforced = given.filter(([name]) => Object.hasOwn(CHECKS, name));
    const node = new SchemaNode(where, Object.fromEntries(enforced), this.root, this.depth + 1);
    if (schema === false) throw node.impossible();
    for (const [name, value] of given)
      if (UNENFORCED.has(name) && UNENFORCED.get(name) !== value) throw node.unsupported(name);
    for (const [name, value] of enforced) {
      const [wanted, holds] = CHECKS[name as keyof Keywords];
      if (!holds(value)) throw expected(where, `${name} to be ${wanted}`, value);
    }
    return node;
  }
}
