// The parts of onnx.proto that inference needs. Other fields are skipped.

import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";

export interface ModelProto {
  readonly graph?: GraphProto;
  readonly opsets: readonly OpsetProto[];
  readonly functions: readonly FunctionProto[];
}

export interface OpsetProto {
  readonly domain?: string;
  readonly version?: number;
}

export interface GraphProto {
  readonly nodes: readonly NodeProto[];
  readonly initializers: readonly TensorProto[];
  readonly sparseInitializers: readonly unknown[];
  readonly inputs: readonly ValueInfoProto[];
  readonly outputs: readonly ValueInfoProto[];
}

export interface FunctionProto {
  readonly name?: string;
  readonly domain?: string;
  readonly overload?: string;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly nodes: readonly NodeProto[];
  readonly opsets: readonly OpsetProto[];
  readonly defaults: readonly AttributeProto[];
}

export interface NodeProto {
  readonly name?: string;
  readonly opType?: string;
  readonly domain?: string;
  readonly overload?: string;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly attributes: readonly AttributeProto[];
}

export interface AttributeProto {
  readonly name?: string;
  /** In a function, the caller's attribute that this one stands for. */
  readonly reference?: string;
  readonly type?: number;
  readonly f?: number;
  readonly i?: number;
  readonly s?: string;
  readonly t?: TensorProto;
  readonly g?: GraphProto;
  readonly floats: readonly number[];
  readonly ints: readonly bigint[];
  readonly strings: readonly string[];
}

export interface TensorProto {
  readonly name?: string;
  readonly dims: readonly bigint[];
  readonly dataType?: number;
  readonly rawData?: Uint8Array;
  /** These two are runs of numbers as they lie in the file. */
  readonly fixedData: readonly Uint8Array[];
  readonly varintData: readonly Uint8Array[];
  readonly isExternal?: number;
  readonly externalData: readonly { readonly key?: string; readonly value?: string }[];
}

export interface ValueInfoProto {
  readonly name?: string;
  readonly type?: {
    readonly tensor?: {
      readonly dataType?: number;
      readonly shape?: { readonly dims: readonly { readonly length?: number; readonly name?: string }[] };
    };
  };
}

/** Each message's fields: the number, our name, and the type, which `[]` repeats. */
export const SCHEMA = {
  Model: { 7: "graph Graph", 8: "opsets Opset[]", 25: "functions Function[]" },
  Opset: { 1: "domain string", 2: "version int" },
  Graph: {
    1: "nodes Node[]",
    5: "initializers Tensor[]",
    11: "inputs ValueInfo[]",
    12: "outputs ValueInfo[]",
    15: "sparseInitializers bytes[]",
  },
  Function: {
    1: "name string",
    4: "inputs string[]",
    5: "outputs string[]",
    7: "nodes Node[]",
    9: "opsets Opset[]",
    10: "domain string",
    11: "defaults Attribute[]",
    13: "overload string",
  },
  Node: {
    1: "inputs string[]",
    2: "outputs string[]",
    3: "name string",
    4: "opType string",
    5: "attributes Attribute[]",
    7: "domain string",
    8: "overload string",
  },
  Attribute: {
    1: "name string",
    2: "f float",
    3: "i int",
    4: "s string",
    5: "t Tensor",
    6: "g Graph",
    7: "floats float[]",
    8: "ints long[]",
    9: "strings string[]",
    20: "type int",
    21: "reference string",
  },
  Tensor: {
    1: "dims long[]",
    2: "dataType int",
    4: "fixedData run[]",
    5: "varintData run[]",
    7: "varintData run[]",
    8: "name string",
    9: "rawData bytes",
    10: "fixedData run[]",
    11: "varintData run[]",
    13: "externalData Entry[]",
    14: "isExternal int",
  },
  Entry: { 1: "key string", 2: "value string" },
  ValueInfo: { 1: "name string", 2: "type Type" },
  Type: { 1: "tensor TensorType" },
  TensorType: { 1: "dataType int", 2: "shape Shape" },
  Shape: { 1: "dims Dimension[]" },
  Dimension: { 1: "length int", 2: "name string" },
} as const;

interface Field {
  readonly name: string;
  readonly type: string;
  readonly isList: boolean;
}

const MESSAGES = new Map(
  Object.entries(SCHEMA).map(([message, fields]) => {
    const parsed = Object.entries(fields).map(([number, text]): [number, Field] => {
      const [name, type, list] = text.split(/[ []/);
      return [Number(number), { name, type, isList: list !== undefined }];
    });
    return [message, new Map(parsed)];
  }),
);

const NUMBERS: Readonly<Record<string, [WireType, (reader: BinaryReader) => unknown]>> = {
  int: [WireType.Varint, (reader) => Number(reader.int64())],
  long: [WireType.Varint, (reader) => reader.int64()],
  float: [WireType.Bit32, (reader) => reader.float()],
};

/** Each is an object on JavaScript's heap. A model of 200,000 nodes has about so many. */
const MOST_FIELDS = 2 ** 22;
const CHARACTERS_PER_FIELD = 64;
/** Some 30 graphs inside one another. */
const DEEPEST = 100;

/** Tensors' data are views of `bytes`. It throws a plain error that says what is wrong. */
export function decode(message: "Model", bytes: Uint8Array): ModelProto;
export function decode(message: "Tensor", bytes: Uint8Array): TensorProto;
export function decode(message: string, bytes: Uint8Array): unknown {
  let room = MOST_FIELDS;
  function spend(fields: number): void {
    room -= fields;
    if (room < 0) throw new Error(`it has more than ${MOST_FIELDS} fields`);
  }

  function readMessage(type: string, reader: BinaryReader, depth: number): object {
    if (depth > DEEPEST) throw new Error(`it is nested more than ${DEEPEST} deep`);
    const fields = MESSAGES.get(type) as Map<number, Field>;
    const values: Record<string, unknown> = {};
    for (const { name, isList } of fields.values()) values[name] = isList ? [] : undefined;
    while (reader.pos < reader.len) {
      const [number, wireType] = reader.tag();
      const field = fields.get(number);
      const store = (value: unknown): void => {
        spend(1);
        if (field?.isList) (values[field.name] as unknown[]).push(value);
        else if (field) values[field.name] = value;
      };
      if (field) readField(field, wireType, reader, depth, store);
      else store(reader.skip(wireType, number));
    }
    return values;
  }

  function readField(
    { name, type, isList }: Field,
    wireType: WireType,
    reader: BinaryReader,
    depth: number,
    store: (value: unknown) => void,
  ): void {
    const [ownWireType, readNumber] = NUMBERS[type] ?? [];
    if (wireType !== WireType.LengthDelimited) {
      if (type !== "run" && wireType !== ownWireType) throw new Error(`its field ${name} is of another type`);
      store(readNumber ? readNumber(reader) : reader.skip(wireType));
      return;
    }
    const bytes = reader.bytes();
    if (type === "bytes" || type === "run") store(bytes);
    else if (type === "string") {
      spend(bytes.length / CHARACTERS_PER_FIELD);
      store(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString());
    } else if (!readNumber) store(readMessage(type, new BinaryReader(bytes), depth + 1));
    else if (!isList) throw new Error(`its field ${name} is of another type`);
    else for (const packed = new BinaryReader(bytes); packed.pos < packed.len; ) store(readNumber(packed));
  }

  return readMessage(message, new BinaryReader(bytes), 0);
}
