// Reads a model, and finds everything in it that tenstile lacks.

import { LFS_POINTER } from "../../files/reading.js";
import type { Shape } from "../../ir/shape.js";
import { messageOf, TenstileError } from "../../support/errors.js";
import { callOf } from "../ops/control.js";
import { checkAttributes, type Op } from "../ops/definition.js";
import { OPS, OPSETS } from "../ops/index.js";
import { type Pool, Static } from "../trace/static.js";
import { findDType, nameOfNumber } from "./data-types.js";
import { type Graph, type GraphNode, type Port, sortGraph } from "./graph.js";
import {
  type AttributeProto,
  decode,
  type FunctionProto,
  type GraphProto,
  type ModelProto,
  type NodeProto,
  type OpsetProto,
  type TensorProto,
  type ValueInfoProto,
} from "./proto.js";
import type { Source } from "./source.js";
import { isWidened, readTensor, typeOf } from "./weights.js";

export interface Model {
  readonly graph: Graph;
  readonly opsets: ReadonlyMap<string, number>;
  /** How many nodes there are of each type. */
  readonly counts: ReadonlyMap<string, number>;
  /** The model cannot run unless this is empty. */
  readonly unsupported: readonly string[];
}

/** With each call of a function spelled out. */
const MOST_NODES = 2 ** 18;
const DEEPEST_CALL = 32;
const DEQUANTIZING = ["DequantizeLinear", "com.microsoft.GatherBlockQuantized"];

/** Its weights are put in the pool. */
export async function readModel(source: Source, pool: Pool): Promise<Model> {
  try {
    return await new Reader(decodeModel(source.bytes), source, pool).read();
  } catch (cause) {
    if (cause instanceof TenstileError && ["INVALID_FILE", "IO_ERROR"].includes(cause.code)) throw cause;
    const code =
      cause instanceof TenstileError && cause.code === "OUT_OF_MEMORY" ? cause.code : "INVALID_FILE";
    throw new TenstileError(code, `${source.name}: ${messageOf(cause)}`, { cause });
  }
}

function decodeModel(bytes: Uint8Array): ModelProto {
  if (Buffer.from(bytes.subarray(0, LFS_POINTER.length)).toString() === LFS_POINTER)
    throw new Error("it is a Git LFS pointer. Run `git lfs pull`");
  try {
    return decode("Model", bytes);
  } catch (cause) {
    throw new Error(`it is cut short, or is no ONNX file (${messageOf(cause)})`, { cause });
  }
}

/** What a node's meaning depends on. */
interface Context {
  readonly opsets: ReadonlyMap<string, number>;
  /** In a function, the attributes of its call. */
  readonly given: ReadonlyMap<string | undefined, unknown>;
  readonly depth: number;
}

const domainOf = (domain = ""): string => (domain === "ai.onnx" ? "" : domain);
const opsetsOf = (opsets: readonly OpsetProto[]): Map<string, number> =>
  new Map(opsets.map(({ domain, version = 0 }) => [domainOf(domain), version]));
const functionKey = (domain?: string, name?: string, overload = ""): string =>
  JSON.stringify([domainOf(domain), name, overload]);

class Reader {
  private readonly unsupported = new Set<string>();
  private readonly counts = new Map<string, number>();
  private readonly functions: ReadonlyMap<string, FunctionProto>;
  private readonly tensors = new Map<TensorProto, Static>();
  private readonly widened = new Set<string | undefined>();
  private nodes = 0;

  constructor(
    private readonly proto: ModelProto,
    private readonly source: Source,
    private readonly pool: Pool,
  ) {
    this.functions = new Map(
      proto.functions.map((each) => [functionKey(each.domain, each.name, each.overload), each]),
    );
  }

  async read(): Promise<Model> {
    const opsets = opsetsOf(this.proto.opsets);
    if (!this.proto.graph?.outputs.length || opsets.size === 0)
      throw new Error("it is cut short, or is no ONNX file (it lacks a graph, an output or an opset)");
    const graph = await this.graphOf(this.proto.graph, { opsets, given: new Map(), depth: 0 });
    if (graph.captures.length > 0) throw new Error(`nothing defines the value ${graph.captures[0]}`);
    const untyped = graph.inputs.find(({ dtype }) => !dtype);
    if (untyped && this.unsupported.size === 0) throw new Error(`the input ${untyped.name} has no type`);
    return { graph, opsets, counts: this.counts, unsupported: [...this.unsupported].sort() };
  }

  private async graphOf(proto: GraphProto, context: Context): Promise<Graph> {
    if (proto.sparseInitializers.length > 0) this.unsupported.add("sparse tensors");
    const constants = new Map<string, Static>();
    for (const tensor of proto.initializers) constants.set(tensor.name ?? "", await this.tensorOf(tensor));
    const { widened } = this;
    for (const { name } of proto.initializers.filter(isWidened)) widened.add(name);

    const nodes: GraphNode[] = [];
    for (const each of proto.nodes) {
      const node = await this.nodeOf(each, context);
      const [name] = node.outputs;
      if (node.type !== "Constant") nodes.push({ ...node, widens: widened.has(node.inputs[0]) });
      else if (constants.has(name)) throw new Error(`the value ${name} is defined twice`);
      else constants.set(name, this.constantOf(node, each));
      if (each.attributes.some(({ t }) => t && isWidened(t))) widened.add(name);
    }
    const others = nodes.filter(({ type }) => !DEQUANTIZING.includes(type)).flatMap(({ inputs }) => inputs);
    if (others.some((name) => widened.has(name))) this.unsupported.add("4-bit types, but to dequantize");

    const inputs = proto.inputs.filter(({ name = "" }) => !constants.has(name)).map(this.portOf, this);
    return sortGraph({ inputs, outputs: proto.outputs.map(this.portOf, this), constants, nodes });
  }

  private portOf({ name = "", type }: ValueInfoProto): Port {
    if (type && !type.tensor) this.unsupported.add("sequences, maps and optional values");
    const { dataType = 0, shape } = type?.tensor ?? {};
    const dtype = findDType(dataType);
    if (dataType !== 0 && !dtype) this.unsupported.add(`the type ${nameOfNumber(dataType)}`);
    // Some exporters write -1 for an axis of any length.
    const axes = shape?.dims.map(({ length = -1, name = "" }) => (length < 0 ? name : length));
    return { name, dtype, shape: axes };
  }

  private async nodeOf(proto: NodeProto, context: Context): Promise<GraphNode> {
    if (++this.nodes > MOST_NODES) throw new Error(`it has more than ${MOST_NODES} nodes`);
    const { name = "", opType = "", inputs, outputs } = proto;
    const domain = domainOf(proto.domain);
    const type = domain ? `${domain}.${opType}` : opType;
    const given = new Map<string | undefined, unknown>();
    const reads = inputs.filter(Boolean);
    for (const attribute of proto.attributes) {
      const value = await this.valueOf(attribute, context);
      if (value !== undefined) given.set(attribute.name, value);
      if (attribute.g) for (const name of (value as Graph | undefined)?.captures ?? []) reads.push(name);
    }
    const node = { name, type, opset: context.opsets.get(domain) ?? 0, inputs, outputs, reads };

    const own = OPS.get(type);
    const called = own ? undefined : this.functions.get(functionKey(domain, opType, proto.overload));
    if (called) return { ...node, op: await this.callOf(called, given, context), attributes: {} };
    this.counts.set(type, (this.counts.get(type) ?? 0) + 1);
    if (!own) this.unsupported.add(type);
    const attributes = own ? this.check(own, node, domain, given) : {};
    return { ...node, op: own as Op, attributes };
  }

  private check(
    op: Op,
    { type, opset, inputs }: Pick<GraphNode, "type" | "opset" | "inputs">,
    domain: string,
    given: Context["given"],
  ): GraphNode["attributes"] {
    const lacks = (what: string): unknown => this.unsupported.add(`${type} with ${what}`);
    const [oldest, newest] = OPSETS[domain] ?? [];
    if (opset < oldest || opset > newest)
      this.unsupported.add(`opset ${opset} of ${domain || "ONNX"} (${oldest} to ${newest} are)`);
    const count = inputs.findLastIndex(Boolean) + 1;
    if (count > op.mostInputs) lacks(`${count} inputs`);
    return checkAttributes(type, op, given, lacks);
  }

  private async callOf(called: FunctionProto, given: Context["given"], caller: Context): Promise<Op> {
    if (caller.depth >= DEEPEST_CALL)
      throw new Error(`the function ${called.name} calls itself, or calls go over ${DEEPEST_CALL} deep`);
    const attributes = new Map(given);
    for (const each of called.defaults)
      if (!given.has(each.name)) attributes.set(each.name, await this.valueOf(each, caller));
    const [inputs, outputs] = [called.inputs, called.outputs].map((names) => names.map((name) => ({ name })));
    const body = { nodes: called.nodes, initializers: [], sparseInitializers: [], inputs, outputs };
    const opsets = new Map([...caller.opsets, ...opsetsOf(called.opsets)]);
    const graph = await this.graphOf(body, { opsets, given: attributes, depth: caller.depth + 1 });
    if (graph.captures.length > 0) throw new Error(`nothing defines the value ${graph.captures[0]}`);
    return callOf(graph);
  }

  private async valueOf(attribute: AttributeProto, context: Context): Promise<unknown> {
    const { reference, type = 0, f = 0, i = 0, s = "", t, g, floats, ints, strings } = attribute;
    if (reference) return context.given.get(reference);
    if (t) return this.tensorOf(t);
    if (g) return this.graphOf(g, context);
    // By AttributeProto's numbers. The others are lists of tensors or graphs, sparse tensors and types.
    return { 1: f, 2: i, 3: s, 6: floats, 7: ints.map(Number), 8: strings }[type] ?? null;
  }

  private constantOf({ attributes }: GraphNode, { attributes: [given] }: NodeProto): Static {
    const [name, value] = Object.entries(attributes).find(([, each]) => each !== undefined) ?? [];
    if (value instanceof Static) return value;
    if (!name && !given) throw new Error("a Constant has no value");
    const elements = given.ints.length > 0 ? given.ints : ([value ?? 0].flat() as number[]);
    const shape: Shape = Array.isArray(value) ? [elements.length] : [];
    return Static.of(this.pool, { dtype: name?.includes("int") ? "i64" : "f32", shape }, elements);
  }

  private async tensorOf(proto: TensorProto): Promise<Static> {
    const type = typeOf(proto);
    if (!type) {
      this.unsupported.add(`the type ${nameOfNumber(proto.dataType ?? 0)}`);
      return Static.of(this.pool, { dtype: "f32", shape: [] }, [0]);
    }
    const tensor =
      this.tensors.get(proto) ??
      Static.ofBytes(this.pool, type, await readTensor(proto, type, this.source.readExternal));
    this.tensors.set(proto, tensor);
    return tensor;
  }
}
