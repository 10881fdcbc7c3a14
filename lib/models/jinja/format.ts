// Python's `str.format` and its `%` operator. A form that is not here is refused.
import { attributeOf, isNumber, repr, str, type Value, wrap } from "./values.js";

/** How one value is written, as in Python's format specification. */
interface Spec {
  readonly fill?: string;
  readonly align?: string;
  readonly sign?: string;
  readonly zero?: string;
  readonly width?: string;
  readonly grouping?: string;
  readonly precision?: string;
  readonly type?: string;
}

/** A format may come from a message, so its width and precision have few digits. */
const SPEC =
  /^(?:(?<fill>.)?(?<align>[<>^]))?(?<sign>[-+ ])?(?<zero>0)?(?<width>\d{1,4})?(?<grouping>,)?(?:\.(?<precision>\d{1,4}))?(?<type>[sdfxXob%])?$/su;
const BRACES = /\{\{|\}\}|\{((?:[^{}]|\{[^{}]*\})*)\}|[{}]/g;
const FIELD = /^(?<name>\w*)(?<path>(?:\.\w+|\[\w+\])*)(?:!(?<conversion>[sr]))?(?::(?<spec>.*))?$/s;
const DIRECTIVE = /%(?:\((\w*)\))?([-+ 0]{0,4})([1-9]\d{0,3})?(?:\.(\d{1,4}))?(.?)/gs;

const BASES: Readonly<Record<string, number>> = { x: 16, X: 16, o: 8, b: 2 };
const DEFAULT_PLACES = 6;
/** The most that `toFixed` gives. */
const EXACT_PLACES = 100;

/** `template.format(*args, **keywords)`. */
export function format(
  template: string,
  args: readonly Value[],
  keywords: ReadonlyMap<string, Value>,
): string {
  let next = 0;
  let isNumbered = false;

  function argument(name: string): Value {
    isNumbered ||= /^\d+$/.test(name);
    if (isNumbered && (next > 0 || name === "")) throw new Error("format: only some fields have numbers");
    const value = /^\d*$/.test(name) ? args[name === "" ? next++ : Number(name)] : keywords.get(name);
    if (!value) throw new Error(`format: there is no argument for {${name}}`);
    return value;
  }

  function replaceField(field: string): string {
    const { name, path, conversion, spec = "" } = FIELD.exec(field)?.groups ?? unsupported(`{${field}}`);
    const keys = path.match(/\w+/g);
    const value = keys ? attributeOf(argument(name), wrap(keys.join("."))) : argument(name);
    const filledSpec = fillIn(spec);
    const converted = conversion ? toText(value, conversion) : value;
    if (filledSpec === "") return str(converted);
    return write(converted, SPEC.exec(filledSpec)?.groups ?? unsupported(`{:${filledSpec}}`));
  }

  function fillIn(text: string): string {
    return text.replace(BRACES, (braces, field?: string) => {
      if (field !== undefined) return replaceField(field);
      if (braces.length === 1) throw new Error(`format: a single ${braces} stands alone`);
      return braces[0];
    });
  }

  return fillIn(template);
}

/** `template % operand`. A tuple holds several values, and a mapping holds named ones. */
export function interpolate(template: string, operand: Value): string {
  const values = operand.type === "TupleValue" ? operand.value : [operand];
  let next = 0;
  const text = template.replace(
    DIRECTIVE,
    (directive, key, flags: string, width, precision, letter: string) => {
      if (directive === "%%") return "%";
      const value =
        key !== undefined && operand.type === "ObjectValue" ? operand.value.get(key) : values[next++];
      if (!value) throw new Error(`format: there is no argument for ${directive}`);
      const isLeft = flags.includes("-");
      if (letter === "s" || letter === "r")
        return write(toText(value, letter), { align: isLeft ? "<" : ">", width, precision });
      if (!/[difxXo]/.test(letter)) return unsupported(directive);
      const sign = [..."+ "].find((each) => flags.includes(each));
      const layout = isLeft ? { align: "<" } : { zero: flags.match(/0/)?.[0] };
      const isWhole = letter === "d" || letter === "i";
      const number = isWhole && isNumber(value) ? wrap(Math.trunc(Number(value.value))) : value;
      return write(number, { ...layout, sign, width, precision, type: isWhole ? "d" : letter });
    },
  );
  const isCollection = operand.type === "ObjectValue" || operand.type === "ArrayValue";
  if (next < values.length && !isCollection) throw new Error("format: there are more arguments than places");
  return text;
}

function unsupported(what: string): never {
  throw new Error(`format: ${what} is not supported`);
}

function toText(value: Value, conversion: string): Value {
  return wrap(conversion === "r" ? repr(value) : str(value));
}

function write(value: Value, spec: Spec): string {
  if (isNumber(value)) return writeNumber(value, spec);
  const { type = "s", precision = Infinity } = spec;
  if (value.type !== "StringValue" || type !== "s" || spec.sign || spec.grouping)
    throw new Error(`format: this format does not fit ${repr(value)}`);
  return pad([...value.value].slice(0, Number(precision)).join(""), spec, "<");
}

function writeNumber(value: Value, spec: Spec): string {
  const number = Number(value.value);
  const sign = number < 0 ? "-" : (spec.sign?.replace("-", "") ?? "");
  const digits = digitsOf(value, spec);
  if (!spec.zero || spec.align) return pad(sign + digits, spec, ">");
  if (spec.grouping) return unsupported("a 0 beside a comma");
  return sign + digits.padStart(Number(spec.width ?? 0) - sign.length, "0");
}

function digitsOf(value: Value, { type, precision, grouping }: Spec): string {
  const size = Math.abs(Number(value.value));
  const places = Number(precision ?? DEFAULT_PLACES);
  if (type === "f") return decimal(size, places, grouping);
  if (type === "%") return `${decimal(100 * size, places, grouping)}%`;
  const isFloat = value.type === "FloatValue";
  if (precision !== undefined || type === "s" || (isFloat && (type || grouping)))
    return unsupported(`this format of ${repr(value)}`);
  if (isFloat) return str(value).replace(/^-/, "");
  if (type === undefined || type === "d") return decimal(size, 0, grouping);
  if (grouping) return unsupported(`a comma beside ${type}`);
  const digits = size.toString(BASES[type]);
  return type === "X" ? digits.toUpperCase() : digits;
}

/** Python rounds a float's exact value, and a tie to even. `toFixed` alone would round a tie up. */
function decimal(size: number, places: number, grouping?: string): string {
  return new Intl.NumberFormat("en-US", {
    minimumFractionDigits: places,
    maximumFractionDigits: places,
    roundingMode: "halfEven",
    useGrouping: grouping !== undefined,
  }).format(size.toFixed(EXACT_PLACES) as `${number}`);
}

function pad(text: string, spec: Spec, usualAlign: string): string {
  const { align = usualAlign, zero, fill = zero ?? " ", width = "0" } = spec;
  const room = Math.max(Number(width) - [...text].length, 0);
  const before = { "<": 0, "^": Math.floor(room / 2) }[align] ?? room;
  return fill.repeat(before) + text + fill.repeat(room - before);
}
