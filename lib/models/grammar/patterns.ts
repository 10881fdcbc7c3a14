// From a regular expression to the contents of the JSON strings that it matches from end to end.
import { type AST, RegExpParser } from "@eslint-community/regexpp";
import { messageOf, TenstileError } from "../../support/errors.js";
import { characters, either, literal, type Range, type Rules, repeated } from "./rules.js";

const LAST_CODE = 0x10ffff;
const SURROGATES: Range = [0xd800, 0xdfff];
/** What a JSON string holds as it is, and the others that a pattern may ask for. */
const UNESCAPED = without([[0x20, LAST_CODE]], [[0x22, 0x22], [0x5c, 0x5c], SURROGATES]);
const ESCAPED = [...'"\\\b\f\n\r\t'];
export const ANY_UNESCAPED = characters(UNESCAPED);

const LONGEST_PATTERN = 2000;
/** XGrammar tries the vocabulary at each place of a pattern, and takes long where many tokens fit. */
const MOST_PLACES = 4000;
const [COST_OF_LETTERS, MOST_UNROLLED] = [30, 128];

const rangesOf = (pairs: string): Range[] =>
  Array.from({ length: pairs.length / 2 }, (_, i) => [pairs.charCodeAt(2 * i), pairs.charCodeAt(2 * i + 1)]);
const LINE_ENDS = rangesOf("\n\n\r\r\u2028\u2029");
const SETS = {
  digit: rangesOf("09"),
  word: rangesOf("09AZ__az"),
  space: rangesOf(
    "\t\r  \xa0\xa0\u1680\u1680\u2000\u200a\u2028\u2029\u202f\u202f\u205f\u205f\u3000\u3000\ufeff\ufeff",
  ),
};

const DATE = String.raw`[12]\d{3}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|(19|20)(0[48]|[2468][048]|[13579][26])-02-29|2000-02-29`;
const TIME = String.raw`([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)`;
const HOST = String.raw`([a-z0-9]+(-[a-z0-9]+)*\.)+[a-z][a-z]+`;
const OCTET = String.raw`(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`;

/** The usual values of each `format`. Any other format is only an annotation. */
export const FORMATS: ReadonlyMap<unknown, string> = new Map(
  Object.entries({
    date: DATE,
    time: TIME,
    "date-time": `(${DATE})T${TIME}`,
    email: String.raw`[\w+-]+(\.[\w+-]+)*@${HOST}`,
    uri: String.raw`https?://${HOST}(/[\w.~-]*)*(\?[\w=&.-]+)?`,
    uuid: "[0-9a-f]{8}-[0-9a-f]{4}-[1-8][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}",
    ipv4: String.raw`${OCTET}(\.${OCTET}){3}`,
  }),
);

function without(ranges: readonly Range[], holes: readonly Range[]): Range[] {
  return holes.reduce<Range[]>(
    (left, [from, to]) =>
      left
        .flatMap(([first, last]): Range[] => [
          [first, Math.min(last, from - 1)],
          [Math.max(first, to + 1), last],
        ])
        .filter(([first, last]) => first <= last),
    [...ranges],
  );
}

const allBut = (ranges: readonly Range[]): Range[] => without([[0, LAST_CODE]], ranges);
const holds = (ranges: readonly Range[], character: string): boolean =>
  ranges.some(([first, last]) => first <= character.charCodeAt(0) && character.charCodeAt(0) <= last);

/** `where` names the pattern in errors. */
export function matchesOf(where: string, source: string, rules: Rules): string {
  const refuse = (node: AST.Node): never => {
    throw new TenstileError(
      "UNSUPPORTED",
      `${where}: ${node.raw.slice(0, 40)} is not supported in a pattern`,
    );
  };

  function setOf(node: AST.Node): Range[] {
    if (node.type === "Character") return [[node.value, node.value]];
    if (node.type === "CharacterClassRange") return [[node.min.value, node.max.value]];
    if (node.type === "CharacterSet" && node.kind === "any") return allBut(LINE_ENDS);
    let ranges: Range[];
    if (node.type === "CharacterClass") ranges = node.elements.flatMap(setOf);
    else if (node.type === "CharacterSet" && node.kind !== "property") ranges = SETS[node.kind];
    else return refuse(node);
    return node.negate ? allBut(ranges) : ranges;
  }

  /** `times` is how often it is written out. An anchor may stand only where the string starts or ends anyway. */
  function expressionOf(node: AST.Node, times: number, isFirst: boolean, isLast: boolean): string {
    switch (node.type) {
      case "Pattern":
      case "Group":
      case "CapturingGroup":
        if (node.type === "Group" && node.modifiers) return refuse(node);
        return either(node.alternatives.map((each) => expressionOf(each, times, isFirst, isLast)));
      case "Alternative": {
        const last = node.elements.length - 1;
        return (
          node.elements
            .map((each, i) => expressionOf(each, times, isFirst && i === 0, isLast && i === last))
            .join(" ") || '""'
        );
      }
      case "Quantifier": {
        const copies = Math.min(node.max === Infinity ? node.min + 1 : node.max, MOST_UNROLLED);
        return repeated(expressionOf(node.element, times * copies, false, false), node.min, node.max);
      }
      case "Assertion":
        return (node.kind === "start" && isFirst) || (node.kind === "end" && isLast) ? '""' : refuse(node);
      default: {
        const ranges = setOf(node);
        const hasLetters = holds(ranges, "s") && holds(ranges, "t");
        rules.spend(
          "places in its patterns, where a letter counts 30",
          times * (hasLetters ? COST_OF_LETTERS : 1),
          MOST_PLACES,
        );
        const plain = without(UNESCAPED, allBut(ranges));
        const escapes = ESCAPED.filter((each) => holds(ranges, each)).map((each) =>
          literal(JSON.stringify(each).slice(1, -1)),
        );
        const choices = [...(plain.length > 0 ? [characters(plain)] : []), ...escapes];
        if (choices.length === 0) return refuse(node);
        return choices.length > 1 ? either(choices) : choices[0];
      }
    }
  }

  return rules.once(`pattern ${source}`, () => expressionOf(parse(where, source), 1, true, true));
}

function parse(where: string, source: string): AST.Pattern {
  try {
    if (source.length > LONGEST_PATTERN) throw new Error(`it has over ${LONGEST_PATTERN} characters`);
    // Escapes such as \- are common, and legal only without the Unicode flag.
    const unicode = /[\u{10000}-\u{10ffff}]|\\[pPu]\{/u.test(source);
    return new RegExpParser().parsePattern(source, 0, source.length, { unicode });
  } catch (cause) {
    throw new TenstileError("INVALID_ARGUMENT", `${where}: ${messageOf(cause).slice(0, 200)}`, { cause });
  }
}
