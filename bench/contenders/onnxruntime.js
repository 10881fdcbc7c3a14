// Builds small ONNX models in memory and runs them with onnxruntime-node.
import proto from "onnx-proto";
import ort from "onnxruntime-node";
import { sizeOf } from "../../dist/ir/shape.js";

const { onnx } = proto;
const { FLOAT, INT64 } = onnx.TensorProto.DataType;
const { INT, INTS } = onnx.AttributeProto.AttributeType;
const OPSET = 17;

/** @import { Operand, Work } from "../rows/tensors.js" */

/** @type {(name: string, shape: number[]) => object} */
const port = (name, shape) => ({
  name,
  type: { tensorType: { elemType: FLOAT, shape: { dim: shape.map((dimValue) => ({ dimValue })) } } },
});

/** @type {(entry: [string, Operand]) => object} */
const initializer = ([name, { shape, data }]) => ({
  name,
  dims: shape,
  dataType: data instanceof BigInt64Array ? INT64 : FLOAT,
  rawData: new Uint8Array(data.buffer, data.byteOffset, data.byteLength),
});

/** @type {(entry: [string, number | number[]]) => object} */
const attribute = ([name, value]) =>
  Array.isArray(value) ? { name, type: INTS, ints: value } : { name, type: INT, i: value };

/**
 * The weights are constants of the model, so the runtime packs them once, before any timing.
 * @param {Work} work
 */
function encode({ onnx: nodes, input, weights, constants = {}, outputShape }) {
  const graph = {
    name: "bench",
    node: nodes.map(([opType, inputs, output, attributes = {}]) => ({
      opType,
      input: inputs,
      output: [output].flat(),
      attribute: Object.entries(attributes).map(attribute),
    })),
    initializer: Object.entries({ ...weights, ...constants }).map(initializer),
    input: [port("x", input.shape)],
    output: [port("y", outputShape)],
  };
  return onnx.ModelProto.encode({ irVersion: 8, opsetImport: [{ version: OPSET }], graph }).finish();
}

/**
 * Two contenders, of which the report keeps the quicker: one reuses its output, and one does not.
 * @param {Work} work
 * @param {import("../measure.js").Settings} settings
 * @returns {Promise<import("../measure.js").Contender[]>}
 */
export async function onnxruntime(work, { threads }) {
  const session = await ort.InferenceSession.create(encode(work), {
    intraOpNumThreads: threads,
    interOpNumThreads: 1,
    graphOptimizationLevel: "all",
  });
  const feeds = { x: new ort.Tensor(work.input.data, work.input.shape) };
  const y = new ort.Tensor(new Float32Array(sizeOf(work.outputShape)), work.outputShape);
  return [{ y }, ["y"]].map((fetches) => ({
    name: "onnxruntime-node",
    run: async () => (await session.run(feeds, fetches)).y.data,
  }));
}
