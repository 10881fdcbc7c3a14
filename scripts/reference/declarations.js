// Reads the package's public names, with their signatures and doc comments, through TypeScript's API.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SyntaxKind } from "typescript/ast";
import { API, SignatureKind, SymbolFlags } from "typescript/sync";
import { ROOT } from "../tools.js";

/**
 * @import { Checker, Symbol } from "typescript/sync"
 * @import { Node } from "typescript/ast"
 *
 * @typedef {object} Entry
 * @property {string} name
 * @property {string[]} forms What follows the name: a signature for each overload, or a type.
 * @property {string} comment The first paragraph of its doc comment.
 * @property {Entry[]} [members]
 * @property {string} [base] The class that a member is inherited from.
 * @property {boolean} needsComment
 *
 * @typedef {{ name: string, functions: Entry[], types: Entry[] }} Module
 */

const LIB = join(ROOT, "lib");
/** The inside of a graph is not public. The others are long, and the manual gives the codes and what each dtype is read as. */
const UNLISTED_TYPES = ["Node", "ErrorCode", "ArrayOf", "ItemOf", "Item", "Nested", "TypedArray"];

/** The name of such a type says what it is for, and each of its fields needs the comment. */
const isOptions = (/** @type {Symbol} */ { name }) => name.endsWith("Options");

const oneLine = (/** @type {string} */ text) => text.replace(/\s+/g, " ").trim();
const textOf = (/** @type {Node} */ node) =>
  oneLine(node.getText().replaceAll("readonly ", "")).replace(/^\| /, "");
const firstParagraph = (/** @type {string} */ comment) => oneLine(comment.split(/\n\s*\n/)[0]);

/** The doc comment that stands before a node. */
function commentOn(/** @type {Node} */ node) {
  const trivia = node.getSourceFile().text.slice(node.pos, node.getStart());
  const [, comment = ""] = /\/\*\*((?:(?!\*\/).)*)\*\/\s*$/s.exec(trivia) ?? [];
  return firstParagraph(comment.replace(/^ *\* ?/gm, ""));
}

/** Tensor is by far the commonest type, so it goes without saying. */
function annotation(/** @type {Node | undefined} */ type) {
  return type && textOf(type) !== "Tensor" ? `: ${textOf(type)}` : "";
}

function parameterOf(/** @type {Node} */ { dotDotDotToken, name, questionToken, type, initializer }) {
  const isNamed = name.kind === SyntaxKind.Identifier && !(type && textOf(type).endsWith("Options"));
  const label = isNamed ? name.text : "options";
  if (initializer && textOf(initializer) !== "{}")
    return `${label}${annotation(type)} = ${textOf(initializer)}`;
  return `${dotDotDotToken ? "..." : ""}${label}${questionToken || initializer ? "?" : ""}${annotation(type)}`;
}

function signatureOf(/** @type {Node} */ { typeParameters, parameters, type }) {
  const generics = typeParameters ? `<${typeParameters.map(textOf).join(", ")}>` : "";
  return `${generics}(${parameters.map(parameterOf).join(", ")})${annotation(type)}`;
}

class Reader {
  /** The types that have an entry, or are waiting for one. */
  #known = new Set();
  /** @type {Symbol[]} */
  #waiting = [];

  constructor(/** @type {Checker} */ checker) {
    this.checker = checker;
  }

  /** Its types include those that it does not export but its signatures name. */
  module(/** @type {string} */ name, /** @type {string} */ file) {
    const functions = [];
    const exported = new Set();
    for (const alias of this.checker.getExportsOfModule(this.checker.getSymbolOfSourceFile(file))) {
      const symbol = this.#resolve(alias);
      exported.add(symbol);
      if (symbol.flags & SymbolFlags.Type) this.#listType(symbol);
      else functions.push(this.#function(alias.name, symbol));
    }
    const types = [];
    while (this.#waiting.length > 0) {
      const symbol = this.#waiting.shift();
      types.push({ ...this.#type(symbol), needsComment: exported.has(symbol) && !isOptions(symbol) });
    }
    return { name, functions, types };
  }

  #resolve(/** @type {Symbol} */ symbol) {
    return symbol.flags & SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;
  }

  #listType(/** @type {Symbol} */ symbol) {
    const isOurs = symbol.declarations[0].resolve().getSourceFile().fileName.startsWith(LIB);
    const isNamedType = symbol.flags & (SymbolFlags.Class | SymbolFlags.Interface | SymbolFlags.TypeAlias);
    if (!isOurs || !isNamedType || UNLISTED_TYPES.includes(symbol.name) || this.#known.has(symbol)) return;
    this.#known.add(symbol);
    this.#waiting.push(symbol);
  }

  #listTypesIn(/** @type {Node | undefined} */ node) {
    if (node?.kind === SyntaxKind.TypeReference)
      this.#listType(this.#resolve(this.checker.getSymbolAtLocation(node.typeName)));
    node?.forEachChild((child) => this.#listTypesIn(child));
  }

  /** @type {(name: string, symbol: Symbol) => Entry} */
  #function(name, symbol) {
    const type = this.checker.getTypeOfSymbol(symbol);
    const overloads = this.checker
      .getSignaturesOfType(type, SignatureKind.Call)
      .map(({ declaration }) => declaration.resolve());
    for (const { parameters, type } of overloads)
      for (const node of [...parameters.map((parameter) => parameter.type), type]) this.#listTypesIn(node);
    return { name, forms: overloads.map(signatureOf), comment: this.#commentOf(symbol), needsComment: true };
  }

  /** A public function often only wraps or renames another, which holds the comment. */
  #commentOf(/** @type {Symbol} */ symbol) {
    const own = firstParagraph(symbol.getDocumentationComment(this.checker));
    const source = own ? undefined : this.#sourceOf(symbol);
    return source ? this.#commentOf(this.#resolve(source)) : own;
  }

  #sourceOf(/** @type {Symbol} */ symbol) {
    const declaration = symbol.valueDeclaration?.resolve();
    if (declaration?.kind === SyntaxKind.BindingElement) {
      const object = this.checker.getTypeAtLocation(declaration.parent);
      return this.checker.getPropertyOfType(object, (declaration.propertyName ?? declaration.name).text);
    }
    const value = declaration?.initializer;
    if (!value) return undefined;
    const isWrapped =
      value.kind === SyntaxKind.CallExpression && textOf(value.expression) === "limitArguments";
    return this.checker.getSymbolAtLocation(isWrapped ? value.arguments[1] : value);
  }

  #type(/** @type {Symbol} */ symbol) {
    const declaration = symbol.declarations[0].resolve();
    const entry = { name: symbol.name, comment: commentOn(declaration) };
    if (symbol.flags & SymbolFlags.TypeAlias)
      return { ...entry, forms: [` = ${this.#meaningOf(declaration)}`] };
    const members = this.#membersOf(symbol, declaration);
    const bases = symbol.flags & SymbolFlags.Interface ? (declaration.heritageClauses ?? []) : [];
    for (const base of bases) this.#listTypesIn(base);
    return { ...entry, forms: [bases.map((base) => ` ${textOf(base)}`).join("")], members };
  }

  /** A type that is derived from a table is spelt out. */
  #meaningOf(/** @type {Node} */ { type }) {
    if (textOf(type).includes("typeof ")) {
      const derived = this.checker.getTypeFromTypeNode(type);
      return (derived.getTypes?.() ?? [derived]).map((part) => this.checker.typeToString(part)).join(" | ");
    }
    this.#listTypesIn(type);
    return textOf(type);
  }

  /** A class has those that it inherits too, as its bases are not public. Ops, which are also methods, are left out. */
  #membersOf(/** @type {Symbol} */ owner, /** @type {Node} */ declaration) {
    const isClass = declaration.kind === SyntaxKind.ClassDeclaration;
    const members = [];
    for (const member of this.checker.getPropertiesOfType(this.checker.getDeclaredTypeOfSymbol(owner))) {
      const node = member.declarations[0]?.resolve();
      const belongs = isClass
        ? node?.parent.kind === SyntaxKind.ClassDeclaration
        : node?.parent === declaration;
      if (!belongs || node.name.kind !== SyntaxKind.Identifier || commentOn(node).includes("@internal"))
        continue;
      if (member.name in Object.prototype) continue;
      const entry =
        member.flags & SymbolFlags.Method
          ? this.#function(member.name, member)
          : { ...this.#field(member, node), needsComment: isOptions(owner) };
      members.push({ ...entry, base: node.parent === declaration ? undefined : node.parent.name.text });
    }
    return members;
  }

  #field(/** @type {Symbol} */ member, /** @type {Node} */ node) {
    const isWritten = node.type && !textOf(node.type).includes("typeof ");
    if (isWritten) this.#listTypesIn(node.type);
    const type = isWritten
      ? textOf(node.type)
      : this.checker.typeToString(this.checker.getTypeOfSymbol(member)).replace(/ \| undefined$/, "");
    const mark = member.flags & SymbolFlags.Optional ? "?" : "";
    return { name: member.name, forms: [`${mark}: ${type}`], comment: commentOn(node) };
  }
}

/** @type {() => Module[]} One for each of package.json's `exports`. */
export function readModules() {
  const { name, exports } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const api = new API({ cwd: ROOT });
  try {
    const config = join(ROOT, "tsconfig.json");
    const reader = new Reader(api.createSnapshot({ openProjects: [config] }).getProjects()[0].checker);
    return Object.entries(exports)
      .filter(([, file]) => file.endsWith(".js"))
      .map(([path, file]) => reader.module(join(name, path), file.replace(/^\.\/dist(.*)js$/, `${LIB}$1ts`)));
  } finally {
    api.close();
  }
}
