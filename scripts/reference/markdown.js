// The API reference as Markdown.

/** @import { Entry, Module } from "./declarations.js" */

const INTRODUCTION = `# API reference

\`npm run docs\` writes this page from the source. A parameter or result with no type is a \`Tensor\`. An op whose first
parameter is a tensor is also a method, so \`exp(x)\` is \`x.exp()\`. [The tensor API](api.md) and [models](models.md) explain
the rules.
`;

const ONLY_OPERANDS = /^\((\w+: Operand(, )?)+\)$/;

/** @type {(a: Entry, b: Entry) => number} */
const byName = (a, b) => a.name.localeCompare(b.name, "en");

/** @type {(entry: Entry) => string} */
const codeOf = ({ name, forms }) => forms.map((form) => `\`${name}${form}\``).join(", ");

/** Entries that differ only in their names share an item. */
function listOf(/** @type {Entry[]} */ entries, indent = "") {
  const groups = new Map();
  for (const entry of entries) {
    const key = entry.members ? entry : entry.comment + entry.forms;
    groups.set(key, [...(groups.get(key) ?? []), entry]);
  }
  return [...groups.values()].map((group) => itemOf(group, indent)).join("");
}

/** @type {(group: Entry[], indent: string) => string} */
function itemOf(group, indent) {
  const last = group.at(-1);
  const { comment, members = [] } = last;
  const names = [...group.slice(0, -1).map(({ name }) => `\`${name}\``), codeOf(last)].join(", ");
  return `${indent}- ${`${names} ${comment}`.trimEnd()}\n${listOf(members, `${indent}  `)}`;
}

/** @type {(functions: Entry[]) => string} The many that take only operands stand apart, where that goes without saying. */
function functionsOf(functions) {
  const isElementwise = (/** @type {Entry} */ { forms }) => forms.every((form) => ONLY_OPERANDS.test(form));
  const others = listOf(functions.filter((entry) => !isElementwise(entry)));
  const elementwise = functions
    .filter(isElementwise)
    .map((entry) => ({ ...entry, forms: entry.forms.map((form) => form.replaceAll(": Operand", "")) }));
  if (elementwise.length === 0) return others;
  return `${others}\n### Elementwise math\n\nEach parameter here is an \`Operand\`: a tensor or a scalar.\n\n${listOf(elementwise)}`;
}

/** @type {(types: Entry[]) => Entry[]} What several classes inherit is described under the first of them. */
function withoutRepeats(types) {
  return types.map((type) => {
    const members = type.members?.map((member) => {
      const isSame = (/** @type {Entry} */ { name, base }) => name === member.name && base === member.base;
      const first = member.base ? types.find((other) => other.members?.some(isSame)) : type;
      return first === type ? member : { ...member, forms: [""], comment: `As in \`${first.name}\`.` };
    });
    return { ...type, members };
  });
}

/** @type {(module: Module) => string} */
function sectionOf({ name, functions, types }) {
  const typeList = listOf(withoutRepeats(types.toSorted(byName)));
  return `## ${name}\n\n${functionsOf(functions.toSorted(byName))}\n### Types of ${name}\n\n${typeList}`;
}

/** @type {(modules: Module[]) => string} */
export function markdownOf(modules) {
  return [INTRODUCTION, ...modules.map(sectionOf)].join("\n");
}

/** @type {(modules: Module[]) => string[]} The public names that have no doc comment. */
export function undocumented(modules) {
  const lacking = (/** @type {Entry[]} */ entries, prefix = "") =>
    entries.flatMap(({ name, comment, needsComment, members = [] }) => [
      ...(needsComment && !comment ? [prefix + name] : []),
      ...lacking(members, `${name}.`),
    ]);
  return modules.flatMap(({ functions, types }) => lacking([...functions, ...types]));
}
