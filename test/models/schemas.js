// Schemas of the kinds that people and their libraries write.
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { z } from "zod";

const object = (properties, rest) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
  ...rest,
});
const short = { type: "string", maxLength: 12 };

export const SCHEMAS = {
  person: object({ name: { type: "string" }, age: { type: "integer" } }),
  "optional fields": object(
    { a: { type: "boolean" }, b: { type: "null" }, c: short, d: { type: "number" } },
    { required: ["c"] },
  ),
  "odd names": object({
    'say "hi"\\\n': { const: 'a"\\\t' },
    "猫 🐈": { enum: ["é", 1.5, null, { x: [1] }] },
    "] ::= (": { type: "boolean" },
  }),
  "whole ranges": object({
    a: { type: "integer", minimum: -12, maximum: 107 },
    b: { type: "integer", exclusiveMinimum: 998.5, exclusiveMaximum: 1003 },
  }),
  "real ranges": object({
    p: { type: "number", minimum: 0, maximum: 1 },
    q: { type: "number", exclusiveMinimum: -0.25, exclusiveMaximum: 0.005 },
  }),
  lengths: object({
    two: { type: "string", minLength: 2, maxLength: 2 },
    some: { type: "string", minLength: 5, maxLength: 9 },
    none: { type: "string", maxLength: 0 },
  }),
  patterns: object({
    code: { type: "string", pattern: "^[A-Z]{2}-\\d{3,4}$" },
    odd: { type: "string", pattern: '^.[^x]\\s"\\\\(é|猫)?\\W$' },
  }),
  "dates and times": object(
    Object.fromEntries(["date", "time", "date-time"].map((format) => [format, { type: "string", format }])),
  ),
  addresses: object(
    Object.fromEntries(
      ["email", "uri", "uuid", "ipv4"].map((format) => [format, { type: "string", format }]),
    ),
  ),
  list: { type: "array", items: { enum: ["red", "green", "blue"] }, minItems: 2, maxItems: 5 },
  tuple: {
    type: "array",
    prefixItems: [{ type: "integer" }, short, { type: "boolean" }],
    items: false,
    minItems: 2,
  },
  record: {
    type: "object",
    propertyNames: { pattern: "^[a-c]{2}$" },
    additionalProperties: { type: "integer", minimum: 1, maximum: 5 },
  },
  nullable: object({
    a: { type: ["string", "null"], maxLength: 4 },
    b: { anyOf: [{ type: "integer" }, { type: "null" }] },
  }),
  tree: { ...object({ leaf: { type: "boolean" }, child: { anyOf: [{ type: "null" }, { $ref: "#" }] } }) },
  definitions: {
    ...object({
      from: { $ref: "#/$defs/a~1b" },
      to: { allOf: [{ $ref: "#/$defs/a~1b" }], description: "Where to" },
    }),
    $defs: { "a/b": object({ x: { type: "integer", minimum: 0, maximum: 9 } }) },
  },
  intersection: { allOf: [{ type: "integer", minimum: 3 }, { maximum: 40 }] },
  "a required name that is not listed": {
    type: "object",
    required: ["x"],
    additionalProperties: { type: "boolean" },
  },
  "any object": { type: "object" },
  "zod's union": z.toJSONSchema(
    z.discriminatedUnion("kind", [
      z.object({ kind: z.literal("circle"), radius: z.number().positive() }),
      z.object({ kind: z.literal("square"), side: z.int() }),
    ]),
  ),
  "zod's nesting": z.toJSONSchema(
    z.object({
      id: z.uuid(),
      day: z.iso.date(),
      tags: z.array(z.object({ label: z.string().min(1).max(6), score: z.number().min(0).max(10) })).max(2),
    }),
  ),
};

const ajv = addFormats(new Ajv({ strict: false }));

/** What is wrong with a value, or undefined. */
export function faultOf(schema, value) {
  return ajv.validate(schema, value) ? undefined : ajv.errorsText();
}

/** Draws answers, and gives what is wrong with each that does not fit. */
export async function faultsOf(model, promptOf, schema, count, options) {
  async function faultOfAnswer(seed) {
    const answer = model.generate(promptOf(schema), { schema, seed, temperature: 1, ...options });
    let text = "";
    for await (const piece of answer) text += piece;
    const fault = answer.finishReason === "stop" ? faultOf(schema, JSON.parse(text)) : "it was cut short";
    return fault ? [`${fault}: ${text}`] : [];
  }
  return (await Promise.all(Array.from({ length: count }, (_, seed) => faultOfAnswer(seed)))).flat();
}

/** A random model closes its strings, lists and objects only by chance, so this gives it more. */
export const CLOSING = Object.fromEntries(
  [...'"]},@'].map((character) => [character.charCodeAt(0) + 4, 3.5]),
);
