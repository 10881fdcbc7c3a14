// What the routes that run a model have in common: a checked body, a place in the queue, and cancellation.
import { Readable } from "node:stream";
import {
  type Static,
  type TInteger,
  type TNumber,
  type TObject,
  type TProperties,
  type TSchema,
  type TUnsafe,
  Type,
} from "@sinclair/typebox";
import type { FastifyInstance, FastifyReply, FastifySchemaValidationError } from "fastify";
import { isPlainObject } from "../../support/arguments.js";
import { expected } from "../../support/errors.js";
import type { Dispatcher } from "../dispatcher.js";
import { RequestError } from "../errors.js";
import { inOwnTurn } from "../pacing.js";

export interface Exchange<Body> {
  readonly body: Body;
  readonly dispatcher: Dispatcher;
  readonly reply: FastifyReply;
  /** Aborted when the client goes away, or the server can wait no longer. */
  readonly signal: AbortSignal;
}

export type Route = (app: FastifyInstance, dispatcher: Dispatcher) => void;

/** A field's description is what an error says was expected. */
export const A_TEXT = Type.String({ description: "a string" });
export const A_FLAG = Type.Boolean({ description: "true or false" });
export const A_COUNT = Type.Integer({ minimum: 1, description: "a positive integer" });
export const IDS = Type.Array(Type.Integer({ minimum: 0, maximum: 2 ** 31 }), { minItems: 1 });
export const INPUTS = Type.Union(
  [Type.String(), Type.Array(Type.String(), { minItems: 1 }), IDS, Type.Array(IDS, { minItems: 1 })],
  {
    description: "a string, a list of token ids, or a list of at least one of either",
  },
);

export function between(minimum: number, maximum: number): TNumber {
  return Type.Number({ minimum, maximum, description: `a number from ${minimum} to ${maximum}` });
}

export function wholeBetween(minimum: number, maximum: number): TInteger {
  return Type.Integer({ minimum, maximum, description: `an integer from ${minimum} to ${maximum}` });
}

export function oneOf<const Name extends string>(...names: Name[]): TUnsafe<Name> {
  return Type.Unsafe({ enum: names, description: `one of ${names.join(", ")}` });
}

export function conditional(test: object, passed: object, failed: object): object {
  // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword.
  return { if: test, then: passed, else: failed };
}

/** Chooses by a field, so that an error is about the one that was meant. */
export function byField<const Schemas extends Record<string, TSchema>>(
  field: string,
  schemas: Schemas,
  otherwise: TSchema = Type.Unsafe({
    type: "object",
    properties: { [field]: oneOf(...Object.keys(schemas)) },
    required: [field],
  }),
): TUnsafe<Static<Schemas[keyof Schemas]>> {
  const choose = (rest: object, [value, schema]: [string, TSchema]): object =>
    conditional(
      { type: "object", properties: { [field]: { const: value } }, required: [field] },
      schema,
      rest,
    );
  return Type.Unsafe(Object.entries(schemas).reduce(choose, otherwise));
}

/** The same, by whether it is a string. */
export function textOr<Text extends TSchema, Other extends TSchema>(
  text: Text,
  other: Other,
): TUnsafe<Static<Text> | Static<Other>> {
  return Type.Unsafe(conditional({ type: "string" }, text, other));
}

/** Token ids go to other threads in typed arrays. */
export function listOf(inputs: Static<typeof INPUTS>): string[] | Uint32Array[] {
  const list = typeof inputs === "string" || typeof inputs[0] === "number" ? [inputs] : inputs;
  return typeof list[0] === "string"
    ? (list as string[])
    : (list as number[][]).map((ids) => Uint32Array.from(ids));
}

/** An object that may hold nothing else, since what is ignored in silence may be meant to change the answer. */
export function fields<Required extends TProperties, Optional extends TProperties>(
  required: Required,
  optional: Optional,
): TUnsafe<Static<TObject<Required>> & Partial<Static<TObject<Optional>>>> {
  return Type.Unsafe({
    type: "object",
    properties: { ...required, ...optional },
    required: Object.keys(required),
    additionalProperties: false,
  });
}

/** A parameter that is not supported, but that clients send with the value that turns it off. */
export function only(value: unknown): TUnsafe<unknown> {
  return Type.Unsafe({ const: value });
}

/** With `takesParameters`, the optional fields may also stand in `parameters`, where Hugging Face's clients put them. */
export function post<Body>(
  url: string,
  schema: TUnsafe<Body>,
  handle: (exchange: Exchange<Body>) => Promise<unknown>,
  takesParameters = false,
): Route {
  return (app, dispatcher) => {
    app.post(url, {
      schema: { body: schema },
      async preValidation(request) {
        const { body } = request;
        if (takesParameters && isPlainObject(body) && isPlainObject(body.parameters ?? {}))
          request.body = { ...(body.parameters as object), ...body, parameters: null };
        dropNulls(request.body);
      },
      schemaErrorFormatter: describeViolation,
      handler: ({ body, lifetime: { signal, ended } }, reply) =>
        dispatcher.admit(() => handle({ body: body as Body, dispatcher, reply, signal }), ended),
    });
  };
}

/** The fields that hold fields of the API's own. In a schema, null is a value. */
const NESTED = [
  "messages",
  "input",
  "content",
  "stream_options",
  "tools",
  "tool_calls",
  "function",
  "response_format",
  "json_schema",
  "text",
  "format",
  "reasoning",
];
const DEEPEST = 3;

/** Clients send null for what they leave out. */
function dropNulls(object: unknown, depth = 0): void {
  if (!isPlainObject(object) || depth > DEEPEST) return;
  for (const name of Object.keys(object)) {
    if (object[name] === null) delete object[name];
    else if (NESTED.includes(name)) for (const part of [object[name]].flat()) dropNulls(part, depth + 1);
  }
}

/** With Ajv's `verbose` option. */
interface Violation extends FastifySchemaValidationError {
  readonly data?: unknown;
  readonly parentSchema?: { readonly description?: string };
}

function describeViolation(violations: Violation[]): RequestError {
  // Of a union, the last one is about the whole.
  const { keyword, instancePath, params, data, parentSchema } = violations.findLast(
    ({ keyword }) => keyword !== "if",
  ) as Violation;
  const steps = [...instancePath.split("/"), params.additionalProperty ?? params.missingProperty];
  const name = steps.filter(Boolean).join(".").slice(0, 200);
  if (keyword === "additionalProperties")
    return new RequestError("unsupported_parameter", `${name} is not supported`, name);
  if (keyword === "const") {
    const problem = `${name} is not supported, other than as ${JSON.stringify(params.allowedValue)}`;
    return new RequestError("unsupported_parameter", problem, name);
  }
  if (keyword === "required") return new RequestError("invalid_request", `${name} is required`, name);
  const { message } = expected(name || "the body", parentSchema?.description ?? "an object", data);
  return new RequestError("invalid_request", message, name || undefined);
}

export const JSON_TYPE = "application/json; charset=utf-8";
const ROWS_AT_ONCE = 16;

/**
 * Answers with a list, between two pieces of JSON. A long one is written in parts, since printing a million
 * numbers at once would hold up every other request.
 */
export function sendRows<Row>(
  reply: FastifyReply,
  rows: readonly Row[],
  toJson: (row: Row, index: number) => unknown,
  around = ["", ""],
  atOnce = ROWS_AT_ONCE,
): string | Readable {
  const parts = partsOf(rows, toJson, around, atOnce);
  reply.type(JSON_TYPE);
  return parts.length === 1 ? parts[0]() : streamOf(parts);
}

/** The same for a list of long lists. */
export function sendLists<Row>(
  reply: FastifyReply,
  lists: readonly (readonly Row[])[],
  toJson: (row: Row) => unknown,
): Readable {
  const last = lists.length - 1;
  reply.type(JSON_TYPE);
  return streamOf(
    lists.flatMap((rows, i) =>
      partsOf(rows, toJson, [i === 0 ? "[" : ",", i === last ? "]" : ""], ROWS_AT_ONCE),
    ),
  );
}

/** Each makes its text when it is called. */
function partsOf<Row>(
  rows: readonly Row[],
  toJson: (row: Row, index: number) => unknown,
  [before, after]: string[],
  atOnce: number,
): (() => string)[] {
  return Array.from({ length: Math.ceil(rows.length / atOnce) || 1 }, (_, part) => () => {
    const start = part * atOnce;
    const values = rows.slice(start, start + atOnce).map((row, place) => toJson(row, start + place));
    const isLast = start + atOnce >= rows.length;
    return `${start === 0 ? `${before}[` : ","}${JSON.stringify(values).slice(1, -1)}${isLast ? `]${after}` : ""}`;
  });
}

function streamOf(parts: readonly (() => string)[]): Readable {
  async function* texts(): AsyncGenerator<string> {
    for (const part of parts) yield await inOwnTurn(part);
  }
  return Readable.from(texts(), { objectMode: false });
}
