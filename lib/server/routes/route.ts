// What the routes that run a model have in common: a checked body, a place in the queue, and cancellation.
import { Readable } from "node:stream";
import { type Static, type TObject, type TProperties, type TUnsafe, Type } from "@sinclair/typebox";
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
export const TEXTS = Type.Union([Type.String(), Type.Array(Type.String(), { minItems: 1 })], {
  description: "a string, or a list of at least one string (token ids are not supported)",
});

export function listOf(texts: Static<typeof TEXTS>): string[] {
  return typeof texts === "string" ? [texts] : texts;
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

export function post<Body>(
  url: string,
  schema: TUnsafe<Body>,
  handle: (exchange: Exchange<Body>) => Promise<unknown>,
): Route {
  return (app, dispatcher) => {
    app.post(url, {
      schema: { body: schema },
      preValidation: async ({ body }) => dropNulls(body),
      schemaErrorFormatter: describeViolation,
      handler: ({ body, lifetime: { signal, ended } }, reply) =>
        dispatcher.admit(() => handle({ body: body as Body, dispatcher, reply, signal }), ended),
    });
  };
}

/** Clients send null for what they leave out, in the body and in its messages. */
function dropNulls(body: unknown): void {
  if (!isPlainObject(body)) return;
  for (const object of [body, body.messages].flat().filter(isPlainObject))
    for (const name of Object.keys(object)) if (object[name] === null) delete object[name];
}

/** With Ajv's `verbose` option. */
interface Violation extends FastifySchemaValidationError {
  readonly data?: unknown;
  readonly parentSchema?: { readonly description?: string };
}

function describeViolation(violations: Violation[]): RequestError {
  // Of a union, the last one is about the whole.
  const { keyword, instancePath, params, data, parentSchema } = violations[violations.length - 1];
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

const ROWS_AT_ONCE = 16;

/**
 * Answers with a list, between two pieces of JSON. A long one is written in parts, since printing a million
 * numbers at once would hold up every other request.
 */
export function sendRows<Row>(
  reply: FastifyReply,
  rows: readonly Row[],
  toJson: (row: Row, index: number) => unknown,
  [before, after] = ["", ""],
): string | Readable {
  const part = (start: number): string => {
    const values = rows.slice(start, start + ROWS_AT_ONCE).map((row, place) => toJson(row, start + place));
    const isLast = start + ROWS_AT_ONCE >= rows.length;
    return `${start === 0 ? `${before}[` : ","}${JSON.stringify(values).slice(1, -1)}${isLast ? `]${after}` : ""}`;
  };
  async function* parts(): AsyncGenerator<string> {
    for (let start = 0; start < rows.length; start += ROWS_AT_ONCE) yield await inOwnTurn(() => part(start));
  }
  reply.type("application/json; charset=utf-8");
  return rows.length <= ROWS_AT_ONCE ? part(0) : Readable.from(parts(), { objectMode: false });
}
