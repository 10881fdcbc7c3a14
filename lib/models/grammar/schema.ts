// From a JSON Schema to a grammar of texts that fit it. They are on one line, with the properties in the schema's order.
// XGrammar's own converter passes over keywords, lets control characters into strings, and aborts on a quote in a name.
import { isDeepStrictEqual } from "node:util";
import { ANY_NUMBER, numbersWithin } from "./numbers.js";
import { ANY_UNESCAPED, FORMATS, matchesOf } from "./patterns.js";
import { either, literal, markOf, type Rules, repeated } from "./rules.js";
import { type JsonType, type Keywords, SchemaNode, TYPES } from "./schema-node.js";

const [MOST_PARTS, MOST_COMPARISONS] = [4000, 50_000];
const PARTS = "subschemas, values and counted items";
/** XGrammar writes out so many of a repetition. */
const MOST_UNROLLED = 128;
const [QUOTE, COMMA] = [literal('"'), literal(", ")];
/** Only control characters take \u, so that each escape is one whole character. */
const ESCAPE = String.raw`"\\" (["\\/bfnrt] | "u00" [01] [0-9a-f])`;

const typesOf = ({ type = TYPES }: Keywords): JsonType[] => [type].flat();

function isOfType(value: unknown, type: JsonType): boolean {
  if (type === "integer") return Number.isInteger(value);
  if (value === null || Array.isArray(value)) return type === (value === null ? "null" : "array");
  return typeof value === type;
}

const valuesOf = (keywords: Keywords): readonly unknown[] | undefined =>
  "const" in keywords ? [keywords.const] : keywords.enum;

/** Gives the name of a rule. `where` names the schema in errors. */
export function ruleOfSchema(where: string, schema: unknown, rules: Rules, onlyType?: JsonType): string {
  const keys = new Map<unknown, object>();

  function ruleOf(node: SchemaNode): string {
    rules.spend(PARTS, 1, MOST_PARTS);
    const { keywords } = node;
    if (Object.keys(keywords).length === 0)
      return rules.once("any", () => either(TYPES.map((type) => BY_TYPE[type](node))));
    if (keywords.$ref !== undefined) {
      const rest = node.without("$ref");
      if (Object.keys(rest.keywords).length > 0) return ruleOf(rest.and(node.referred()));
      // One object may be a part of two schemas, and mean something else in each.
      const key = keys.get(node.target) ?? {};
      keys.set(node.target, key);
      return rules.once(key, () => ruleOf(node.referred()));
    }
    if (keywords.allOf)
      return ruleOf(
        branchesOf(node, "allOf")
          .map(resolved)
          .reduce((all, each) => all.and(each), node.without("allOf")),
      );
    for (const name of ["anyOf", "oneOf"] as const) {
      if (!keywords[name]) continue;
      const branches = branchesOf(node, name).map((branch) => node.without(name).and(branch));
      if (name === "oneOf") requireDisjoint(node, branches, rules);
      return rules.named(either(branches.map(ruleOf)));
    }
    const values = valuesOf(keywords);
    return rules.named(
      either(values ? literalsOf(node, values) : typesOf(keywords).map((type) => BY_TYPE[type](node))),
    );
  }

  function branchesOf(node: SchemaNode, name: "allOf" | "anyOf" | "oneOf"): SchemaNode[] {
    rules.spend(PARTS, node.keywords[name]?.length ?? 0, MOST_PARTS);
    return (node.keywords[name] ?? []).map((branch, index) => node.child(`${name}.${index}`, branch));
  }

  function literalsOf(node: SchemaNode, values: readonly unknown[]): string[] {
    rules.spend(PARTS, values.length, MOST_PARTS);
    const [other] = Object.keys(
      node.without("const" in node.keywords ? "const" : "enum", "type", "format").keywords,
    );
    if (other) throw node.unsupported(`${other} beside a list of values`);
    const fitting = values.filter((value) => typesOf(node.keywords).some((type) => isOfType(value, type)));
    if (fitting.length === 0) throw node.impossible();
    return fitting.map((value) => literal(JSON.stringify(value)));
  }

  function number(node: SchemaNode, isInteger: boolean): string {
    const {
      minimum = -Infinity,
      maximum = Infinity,
      exclusiveMinimum = -Infinity,
      exclusiveMaximum = Infinity,
    } = node.keywords;
    const [least, most] = [Math.max(minimum, exclusiveMinimum), Math.min(maximum, exclusiveMaximum)];
    if (!isInteger && least === -Infinity && most === Infinity) return rules.named(ANY_NUMBER);
    const bounds = {
      least,
      most,
      excludesLeast: least === exclusiveMinimum,
      excludesMost: most === exclusiveMaximum,
    };
    return rules.once(`${isInteger} ${Object.values(bounds)}`, () => {
      const numbers = numbersWithin(bounds, isInteger);
      if (!numbers) throw node.unsupported("a range with no number of up to 15 digits");
      return numbers;
    });
  }

  function string(node: SchemaNode): string {
    const { minLength = 0, maxLength = Infinity, pattern, format } = node.keywords;
    const isBounded = minLength > 0 || maxLength < Infinity;
    if (minLength > maxLength) throw node.impossible();
    if (isBounded && pattern !== undefined) throw node.unsupported("pattern beside minLength or maxLength");
    const source = isBounded ? undefined : (pattern ?? FORMATS.get(format));
    if (source !== undefined) return `${QUOTE} ${matchesOf(`${node.where}.pattern`, source, rules)} ${QUOTE}`;
    const rest = rules.once("string", (self) => `${QUOTE} | ${ANY_UNESCAPED} ${self} | ${ESCAPE} ${self}`);
    if (!isBounded) return `${QUOTE} ${rest}`;
    return rules.once(
      `lengths ${minLength} ${maxLength}`,
      () => `${QUOTE} ${literal(markOf(rules.lengths.push([minLength, maxLength]) - 1))} ${rest}`,
    );
  }

  function array(node: SchemaNode): string {
    const { items, prefixItems, additionalItems, minItems = 0, maxItems = Infinity } = node.keywords;
    const [firsts, others = true] = Array.isArray(items)
      ? [items, additionalItems]
      : [prefixItems ?? [], items];
    const most = others === false ? Math.min(maxItems, firsts.length) : maxItems;
    if (minItems > most) throw node.impossible();
    const listed = firsts
      .slice(0, most)
      .map((item, index) => ruleOf(node.child(`prefixItems.${index}`, item)));
    let rest = '""';
    if (most > listed.length) {
      const item = ruleOf(node.child("items", others));
      if (listed.length === 0) listed.push(item);
      rules.spend(PARTS, Math.min(most === Infinity ? minItems : most, MOST_UNROLLED), MOST_PARTS);
      rest = repeated(`${COMMA} ${item}`, Math.max(minItems - listed.length, 0), most - listed.length);
    }
    const all = listed.reduceRight(
      (after, item, index) =>
        rules.named(`(${index > 0 ? COMMA : ""} ${item} ${after})${index < minItems ? "" : "?"}`),
      rest,
    );
    return `"[" ${all} "]"`;
  }

  function object(node: SchemaNode): string {
    const { properties = {}, required = [], additionalProperties = true, propertyNames } = node.keywords;
    const needed = new Set(required);
    const names = [...new Set([...Object.keys(properties), ...needed])].filter(
      (name) => properties[name] !== false || needed.has(name),
    );
    const nameNode = node
      .child("propertyNames", propertyNames ?? true)
      .and(node.child("propertyNames", { type: "string" }));
    if (names.length === 0) {
      // A name that is made up could be one of those that are forbidden.
      if (additionalProperties === false || Object.keys(properties).length > 0) return literal("{}");
      if (node.keywords.properties && !("additionalProperties" in node.keywords)) return literal("{}");
      const entry = rules.named(
        `${ruleOf(nameNode)} ": " ${ruleOf(node.child("additionalProperties", additionalProperties))}`,
      );
      return `"{" (${entry} (${COMMA} ${entry})*)? "}"`;
    }
    const nameKeywords = Object.keys(nameNode.without("type").keywords);
    const areListed =
      nameKeywords.join() === "enum" && names.every((name) => nameNode.keywords.enum?.includes(name));
    if (nameKeywords.length > 0 && !areListed)
      throw node.unsupported("propertyNames beside named properties");
    // The rest of the properties, as the first of all and after some other.
    let [first, later] = ['""', '""'];
    for (const name of names.reverse()) {
      const value = node.child(
        `properties.${name}`,
        Object.hasOwn(properties, name) ? properties[name] : additionalProperties,
      );
      const onwards = rules.named(`${literal(`${JSON.stringify(name)}: `)} ${ruleOf(value)} ${later}`);
      first = needed.has(name) ? onwards : rules.named(`${onwards} | ${first}`);
      later = rules.named(`${COMMA} ${onwards}${needed.has(name) ? "" : ` | ${later}`}`);
    }
    return `"{" ${first} "}"`;
  }

  const BY_TYPE: Readonly<Record<JsonType, (node: SchemaNode) => string>> = {
    object,
    array,
    string,
    number: (node) => number(node, false),
    integer: (node) => number(node, true),
    boolean: () => '("true" | "false")',
    null: () => '"null"',
  };

  const root = SchemaNode.of(where, schema);
  // A reference that leads only to references never ends.
  resolved(root);
  return ruleOf(onlyType ? SchemaNode.of(where, { type: onlyType }).and(root) : root);
}

function resolved(node: SchemaNode): SchemaNode {
  return node.keywords.$ref === undefined ? node : resolved(node.without("$ref").and(node.referred()));
}

/** So that what fits one branch fits no other. */
function requireDisjoint(node: SchemaNode, given: readonly SchemaNode[], rules: Rules): void {
  const branches = given.map(resolved);
  const compare = (count: number): void =>
    rules.spend("comparisons between branches of oneOf", count, MOST_COMPARISONS);
  const differ = (a: Keywords, b: Keywords): boolean => {
    const [mine, theirs] = [valuesOf(a), valuesOf(b)];
    compare((mine?.length ?? 1) * (theirs?.length ?? 1));
    return Boolean(
      mine && theirs && !mine.some((value) => theirs.some((other) => isDeepStrictEqual(value, other))),
    );
  };
  const tagOf = (branch: SchemaNode, name: string): Keywords =>
    resolved(branch.child(`properties.${name}`, branch.keywords.properties?.[name] ?? true)).keywords;
  const kindsOf = ({ keywords }: SchemaNode): string[] =>
    typesOf(keywords).map((type) => (type === "integer" ? "number" : type));
  function areDisjoint(a: SchemaNode, b: SchemaNode): boolean {
    compare(1 + (a.keywords.required?.length ?? 0) * (b.keywords.required?.length ?? 0));
    const shared = kindsOf(a).filter((kind) => kindsOf(b).includes(kind));
    if (shared.length === 0 || differ(a.keywords, b.keywords)) return true;
    const tags = a.keywords.required?.filter((name) => b.keywords.required?.includes(name)) ?? [];
    return shared.join() === "object" && tags.some((name) => differ(tagOf(a, name), tagOf(b, name)));
  }
  if (!branches.every((a, index) => branches.slice(0, index).every((b) => areDisjoint(a, b))))
    throw node.unsupported("oneOf with branches that may overlap, for which anyOf serves,");
}
