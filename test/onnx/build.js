// Writes small ONNX files.
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { SCHEMA } from "#lib/onnx/file/proto.js";

const NUMBERS = { float32: 1, int32: 6, int64: 7, string: 8, bool: 9 };
const ARRAYS = { float32: Float32Array, int32: Int32Array, int64: BigInt64Array, bool: Uint8Array };

export function encode(message, values) {
  const writer = new BinaryWriter();
  for (const [key, text] of Object.entries(SCHEMA[message])) {
    const [[name, type], number] = [text.split(/[ []/), Number(key)];
    for (const value of [values[name] ?? []].flat()) {
      if (type === "int" || type === "long") writer.tag(number, WireType.Varint).int64(value);
      else if (type === "float") writer.tag(number, WireType.Bit32).float(value);
      else if (type === "string") writer.tag(number, WireType.LengthDelimited).string(value);
      else writer.tag(number, WireType.LengthDelimited).bytes(type === "bytes" ? value : encode(type, value));
    }
  }
  return writer.finish();
}

export function weight(name, type, values, dims = [values.length]) {
  const { buffer } = ARRAYS[type].from(values, type === "int64" ? BigInt : Number);
  return { name, dims, dataType: NUMBERS[type], rawData: new Uint8Array(buffer) };
}

export function port(name, type, shape) {
  const dims = shape?.map((axis) => (typeof axis === "string" ? { name: axis } : { length: axis }));
  return { name, type: type && { tensor: { dataType: NUMBERS[type], shape: dims && { dims } } } };
}

function attribute([name, value]) {
  if (typeof value === "string") return { name, type: 3, s: value };
  if (typeof value === "number")
    return Number.isInteger(value) ? { name, type: 2, i: value } : { name, type: 1, f: value };
  if (Array.isArray(value)) return { name, type: 7, ints: value };
  if (value.reference) return { name, ...value };
  return value.nodes ? { name, type: 5, g: value } : { name, type: 4, t: value };
}

/** From text such as "y = Add a b". */
export function node(text, attributes = {}) {
  const [outputs, [type, ...inputs]] = text.split(" = ").map((side) => side.split(" "));
  const dot = type.lastIndexOf(".");
  return {
    opType: type.slice(dot + 1),
    domain: type.slice(0, Math.max(dot, 0)),
    inputs: inputs.map((name) => (name === "-" ? "" : name)),
    outputs,
    attributes: Object.entries(attributes).map(attribute),
  };
}

export const graph = (inputs, nodes, outputs = ["y"], initializers = []) => ({
  inputs,
  nodes: nodes.map((each) => (typeof each === "string" ? node(each) : each)),
  outputs: outputs.map((each) => (typeof each === "string" ? port(each) : each)),
  initializers,
});

export const model = (main, { version = 21, functions } = {}) =>
  encode("Model", { graph: main, opsets: [{ domain: "", version }], functions });
