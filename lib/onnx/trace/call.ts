// One node's inputs, as its op sees them.

import type { DType } from "../../ir/dtype.js";
import type { Precision } from "../../ir/ops/matmul.js";
import { type Shape, sizeOf, type TensorType } from "../../ir/shape.js";
import type { Device } from "../../runtime/device.js";
import { expected, TenstileError } from "../../support/errors.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Graph, GraphNode } from "../file/graph.js";
import type { Interpreter } from "./interpreter.js";
import { checkHostSize, type Elements, literalOn, readElements, Static } from "./static.js";

export type Operand = Static | Tensor;

export class Call {
  /** The host if the result is static. */
  readonly device: Device;

  constructor(
    readonly interpreter: Interpreter,
    readonly node: GraphNode,
    readonly operands: readonly (Operand | undefined)[],
    private readonly isStatic: boolean,
  ) {
    this.device = isStatic ? interpreter.pool.host : interpreter.pool.device;
  }

  /** The options of its products. */
  get product(): { readonly precision: Precision } {
    return { precision: this.interpreter.precision };
  }

  has(index: number): boolean {
    return this.operands[index] !== undefined;
  }

  /** Whether the graph names this output. */
  wants(output: number): boolean {
    return Boolean(this.node.outputs[output]);
  }

  operand(index: number): Operand {
    const operand = this.operands[index];
    if (operand) return operand;
    throw new TenstileError("INVALID_FILE", `its input ${index} is missing`);
  }

  type(index: number): TensorType {
    return this.operand(index);
  }

  input(index: number): Tensor {
    return this.tensorOf(this.operand(index));
  }

  optional(index: number): Tensor | undefined {
    return this.has(index) ? this.input(index) : undefined;
  }

  /** All of them, of which there is at least one. */
  get inputs(): Tensor[] {
    return Array.from({ length: Math.max(this.operands.length, 1) }, (_, index) => this.input(index));
  }

  tensorOf(operand: Operand): Tensor {
    if (!(operand instanceof Static)) return operand;
    return this.isStatic ? operand.host : operand.placed;
  }

  /** An input's one element, if it is known without running anything. */
  known(index: number): number | undefined {
    const operand = this.operands[index];
    return operand instanceof Static && operand.elements?.length === 1
      ? Number(operand.elements[0])
      : undefined;
  }

  /** For an input that decides a shape or a branch. Nothing if it is absent. */
  async numbers(index: number): Promise<number[] | undefined> {
    const operand = this.operands[index];
    return operand && (await this.interpreter.decide(operand)).map(Number);
  }

  async number(index: number, fallback?: number): Promise<number> {
    if (fallback !== undefined && !this.has(index)) return fallback;
    const { shape } = this.type(index);
    if (sizeOf(shape) !== 1) throw expected(`input ${index}`, "one element", shape, "INVALID_SHAPE");
    return Number((await this.interpreter.decide(this.operand(index)))[0]);
  }

  /** An input that is a shape, or another list that must be there. */
  async list(index: number): Promise<number[]> {
    return (await this.interpreter.decide(this.operand(index))).map(Number);
  }

  /** For an op that works on the host. */
  read(x: Tensor): Promise<Elements> {
    return this.isStatic ? readElements(x) : this.interpreter.read(x);
  }

  constant(elements: Elements, shape: Shape = [elements.length], dtype: DType = "i32"): Tensor {
    return literalOn(this.device, { dtype, shape }, elements);
  }

  /** A constant of each element's place in row-major order. */
  table(shape: Shape, dtype: DType, elementAt: (place: number) => number): Tensor {
    const length = checkHostSize(sizeOf(shape));
    return this.constant(
      Array.from({ length }, (_, place) => elementAt(place)),
      shape,
      dtype,
    );
  }

  /** An input that is the right-hand side of a product, which sums along its `depthAxis` if it is a matrix. */
  async weights(index: number, depthAxis = 0): Promise<Tensor> {
    const { interpreter, isStatic, device } = this;
    const operand = this.operand(index);
    if (isStatic || !(operand instanceof Static)) return this.tensorOf(operand);
    const isWorthIt = device.name === "cpu" && operand.shape.length === 2 && interpreter.isFixed(operand);
    return isWorthIt
      ? operand.asWeights(depthAxis, interpreter.isReadBound)
      : operand.prepare().then(() => operand.placed);
  }

  /** What follows from some inputs alone. If they are weights, it is computed only once. One call for each node. */
  async derived(indices: readonly number[], derive: (call: Call) => Tensor[]): Promise<Tensor[]> {
    const { interpreter, node, operands } = this;
    if (this.isStatic || !indices.every((i) => !operands[i] || interpreter.isFixed(operands[i])))
      return derive(this);
    const results = interpreter.once(node, () => derive(new Call(interpreter, node, operands, true)));
    for (const result of results) await result.prepare();
    return results.map(({ placed }) => placed);
  }

  run(graph: Graph, args: readonly (Operand | undefined)[]): Promise<Operand[]> {
    return this.interpreter.run(graph, args);
  }
}
