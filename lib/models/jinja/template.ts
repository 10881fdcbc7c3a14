// Renders a template as transformers does. @huggingface/jinja parses and runs it, but follows JavaScript in places, and
// those are taken over here.
import { Environment, Interpreter, parse, tokenize } from "@huggingface/jinja";
import { FILTERS, GLOBALS, KEYWORDS, OPERATORS, STRING_METHODS, TESTS } from "./builtins.js";
import { format } from "./format.js";
import { lstrip, rstrip } from "./strings.js";
import { attributeOf, itemsOf, listOf, str, type Value, wrap } from "./values.js";

// biome-ignore lint/suspicious/noExplicitAny: the package does not export its syntax tree's types.
type Node = { readonly type: string; [field: string]: any };

interface Scope {
  readonly tests: ReadonlyMap<string, (...values: Value[]) => boolean>;
  set(name: string, plain: unknown): Value;
  setVariable(name: string, value: Value): void;
}

/** What ended a block early. */
type Jump = "Break" | "Continue" | undefined;

const SILENT = ["Set", "Macro", "Comment"];
/** The package renders these statements' bodies. */
const CAPTURING = ["Set", "Macro", "CallStatement", "FilterStatement"];

/** Stands for an expression that has been evaluated, so that the package does not do it again. */
const known = (value: Value): Node => ({ type: "Known", value });
const isPositional = ({ type }: Node): boolean => !/Keyword|Spread/.test(type);

class PythonInterpreter extends Interpreter {
  evaluate(node: Node | undefined, scope: Scope): Value {
    switch (node?.type) {
      case "Known":
        return node.value;
      case "Program": {
        const output: string[] = [];
        this.#write(node.body, scope, output);
        return wrap(output.join(""));
      }
      case "BinaryExpression":
        return this.#binary(node, scope);
      case "TestExpression":
        return wrap(this.#test(node.test.value, scope)(this.evaluate(node.operand, scope)) !== node.negate);
      case "FilterExpression":
        return this.#filter(this.evaluate(node.operand, scope), node.filter, scope);
      case "FilterStatement":
        return this.#filter(this.evaluate(node.body[0], scope), node.filter, scope);
      case "CallExpression":
        return this.#call(node, scope);
      case "MemberExpression":
        return this.#member(node, scope);
      default:
        return super.evaluate(node, scope);
    }
  }

  /** What a block wrote before a `break` or `continue` stays. */
  #write(block: readonly Node[], scope: Scope, output: string[]): Jump {
    for (const node of block) {
      let jump: Jump;
      if (node.type === "Break" || node.type === "Continue") jump = node.type;
      else if (node.type === "If")
        jump = this.#write(this.#holds(node.test, scope) ? node.body : node.alternate, scope, output);
      else if (node.type === "For") this.#loop(node, scope, output);
      else if (SILENT.includes(node.type)) this.evaluate(node, scope);
      else output.push(str(this.evaluate(node, scope)));
      if (jump) return jump;
    }
    return undefined;
  }

  #holds(test: Node, scope: Scope): boolean {
    return this.evaluate(test, scope).__bool__().value;
  }

  /** Each turn has a scope of its own, so what one sets is gone in the next. */
  #loop({ loopvar, iterable, body, defaultBlock }: Node, outer: Scope, output: string[]): void {
    const scopeWith = (item: Value): Scope => {
      const scope = new Environment(outer);
      this.evaluate({ type: "Set", assignee: loopvar, value: known(item) }, scope);
      return scope;
    };
    const items =
      iterable.type === "SelectExpression"
        ? itemsOf(this.evaluate(iterable.lhs, outer)).filter((item) =>
            this.#holds(iterable.test, scopeWith(item)),
          )
        : itemsOf(this.evaluate(iterable, outer));
    if (items.length === 0) this.#write(defaultBlock, new Environment(outer), output);
    for (const [index, item] of items.entries()) {
      const scope = scopeWith(item);
      scope.setVariable("loop", loopAt(items, index));
      if (this.#write(body, scope, output) === "Break") break;
    }
  }

  #binary(node: Node, scope: Scope): Value {
    const operator = OPERATORS.get(node.operator.value);
    if (!operator) return super.evaluate(node, scope);
    const [left, right] = [this.evaluate(node.left, scope), this.evaluate(node.right, scope)];
    return (
      operator(left, right) ?? super.evaluate({ ...node, left: known(left), right: known(right) }, scope)
    );
  }

  #test(name: string, scope: Scope): (...values: Value[]) => boolean {
    const test = TESTS.get(name) ?? scope.tests.get(name);
    if (!test) throw new Error(`the test ${name} is not supported`);
    return test;
  }

  #filter(operand: Value, filter: Node, scope: Scope): Value {
    const name: string = (filter.callee ?? filter).value;
    const args: Node[] = filter.args ?? [];
    const values = (): Value[] => args.map((arg) => this.evaluate(arg, scope));
    if (/^(select|reject)(attr)?$/.test(name)) return this.#select(name, operand, values(), scope);
    if (name === "join" && !args.every(isPositional)) throw new Error("join takes no keyword here");
    const result = args.every(isPositional) ? FILTERS.get(name)?.(operand, ...values()) : undefined;
    return result ?? super.evaluate({ type: "FilterExpression", operand: known(operand), filter }, scope);
  }

  #select(name: string, operand: Value, args: Value[], scope: Scope): Value {
    const attribute = name.endsWith("attr") ? args.shift() : undefined;
    const [testName, ...others] = args;
    const test = testName ? this.#test(str(testName), scope) : (x: Value) => x.__bool__().value;
    const holds = (item: Value): boolean => test(attribute ? attributeOf(item, attribute) : item, ...others);
    return listOf(itemsOf(operand).filter((item) => holds(item) === name.startsWith("select")));
  }

  #call(node: Node, scope: Scope): Value {
    const { callee, args } = node;
    if (callee.type !== "MemberExpression" || callee.computed) return super.evaluate(node, scope);
    const object = this.evaluate(callee.object, scope);
    const name: string = callee.property.value;
    if (object.type !== "StringValue" || !(name === "format" || STRING_METHODS.has(name)))
      return super.evaluate({ ...node, callee: { ...callee, object: known(object) } }, scope);
    const [values, keywords] = super.evaluateArguments(args, scope);
    return wrap(callMethod(object.value, name, values, keywords));
  }

  #member(node: Node, scope: Scope): Value {
    const object = this.evaluate(node.object, scope);
    if (object.type === "UndefinedValue") throw new Error("it reads a part of a value that is not defined");
    if (object.type !== "StringValue" || !node.computed || node.property.type === "SliceExpression")
      return super.evaluate({ ...node, object: known(object) }, scope);
    const { value: index } = this.evaluate(node.property, scope);
    return wrap(typeof index === "number" ? [...object.value].at(index) : undefined);
  }
}

function callMethod(text: string, name: string, args: Value[], keywords: Map<string, Value>): unknown {
  if (name === "format") return format(text, args, keywords);
  const plain = args.map(({ value }) => value);
  for (const [keyword, { value }] of keywords) {
    const place = KEYWORDS.get(name)?.indexOf(keyword) ?? -1;
    if (place < args.length) throw new Error(`${name} takes no keyword ${keyword} here`);
    plain[place] = value;
  }
  return STRING_METHODS.get(name)?.(text, ...(plain as never[]));
}

function loopAt(items: readonly Value[], index: number): Value {
  const { length } = items;
  const loop = wrap({
    ...{ length, index: index + 1, index0: index, revindex: length - index, revindex0: length - index - 1 },
    ...{ first: index === 0, last: index === length - 1 },
  }) as Value & { type: "ObjectValue" };
  loop.value.set("previtem", items[index - 1] ?? wrap(undefined));
  loop.value.set("nextitem", items[index + 1] ?? wrap(undefined));
  return loop;
}

/** Makes each body that the package would render one expression, which comes back here. */
function takeOverBodies(block: readonly Node[] = []): void {
  for (const node of block) {
    for (const inner of [node.body, node.alternate, node.defaultBlock]) takeOverBodies(inner);
    if (CAPTURING.includes(node.type)) node.body = [Object.assign(parse([]), { body: node.body })];
  }
}

const INSIDE_TAG = String.raw`(?:[^"']|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')*?`;
const RAW = String.raw`\{%[-+]?\s*raw\s*(?<opening>-?)%\}(?<raw>.*?)\{%(?<closing>[-+]?)\s*endraw\s*[-+]?%\}`;
/** An expression; or a raw block, statement or comment, with the indentation before it and the line end after it. */
const TAG = new RegExp(
  String.raw`\{\{${INSIDE_TAG}\}\}|(?<indent>^[ \t]*)?(?<block>${RAW}|\{%${INSIDE_TAG}%\}|\{#.*?#\})(?<lineEnd>\n?)`,
  "gms",
);

type Groups = Readonly<Partial<Record<string, string>>>;

/**
 * Does what Jinja2's lexer does and the package's does not: raw blocks, and `lstrip_blocks` and `trim_blocks`, which a
 * `+` turns off. The package's own options for those two also change plain text.
 */
function preprocess(source: string): string {
  return source.replace(/\n$/, "").replace(TAG, (match, ...rest) => {
    const groups: Groups = rest.at(-1);
    const { indent = "", block, raw, lineEnd } = groups;
    if (!block) return match;
    const tag =
      raw === undefined
        ? block.replace(/^(\{.)\+/, "$1").replace(/\+(.\})$/, "$1")
        : rawAsExpression(block, groups);
    return (block[2] === "+" ? indent : "") + tag + (block.at(-3) === "+" ? lineEnd : "");
  });
}

/** An expression that prints a raw block's text, and strips the space around it as the block does. */
function rawAsExpression(block: string, { opening, raw = "", closing }: Groups): string {
  let text = opening === "-" ? lstrip(raw) : raw;
  if (closing === "-") text = rstrip(text);
  else if (closing === "") text = text.replace(/\n[ \t]*$/, "\n");
  // The package would find its `generation` tags even inside a string.
  const escaped = text.replace(/[\\"{]/g, (character) => `\\x${character.charCodeAt(0).toString(16)}`);
  const [before, after] = [block[2], block.at(-3)].map((mark) => (mark === "-" ? mark : ""));
  return `{{${before} "${escaped}" ${after}}}`;
}

export class Template {
  readonly #program: Node;

  constructor(source: string) {
    // The package drops one line end from the end.
    this.#program = parse(tokenize(`${preprocess(source.replace(/\r\n?/g, "\n"))}\n`));
    takeOverBodies(this.#program.body);
  }

  render(variables: Readonly<Record<string, unknown>>): string {
    const scope: Scope = new Environment();
    for (const [name, value] of Object.entries({ ...GLOBALS, ...variables })) scope.set(name, value);
    return str(new PythonInterpreter().evaluate(this.#program, scope));
  }
}
