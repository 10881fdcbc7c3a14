// One walk of a model's graph, for one set of inputs.

import { categoryOf } from "../../ir/dtype.js";
import { type Shape, sizeOf } from "../../ir/shape.js";
import { ancestorsOf } from "../../runtime/capture.js";
import type { Device } from "../../runtime/device.js";
import { evaluate } from "../../runtime/evaluate.js";
import { holding, Value } from "../../runtime/value.js";
import { TenstileError } from "../../support/errors.js";
import { zeros } from "../../tensor/create.js";
import { outsideScopes, scope } from "../../tensor/scope.js";
import { Tensor } from "../../tensor/tensor.js";
import { converted } from "../../tensor/values.js";
import type { Feed } from "../feeds.js";
import { nameOfDType } from "../file/data-types.js";
import type { Graph, GraphNode } from "../file/graph.js";
import type { Operand } from "./call.js";
import { Interpreter, Interruption, type Oracle, type Shared } from "./interpreter.js";
import { inRowMajorOrder, Plan } from "./plan.js";
import { type Elements, readElements, SMALL, Static } from "./static.js";

export interface Traced {
  readonly plan: Plan;
  readonly shapes: readonly Shape[];
  /** False if the graph's course depended on computed values, so that the plan serves only these inputs. */
  readonly isReusable: boolean;
  /** The nodes that were not static. */
  readonly nodes: ReadonlySet<GraphNode>;
}

/** Plans must be made for the contents of these inputs. */
export class Pinning extends Interruption {
  constructor(readonly inputs: readonly number[]) {
    super();
  }
}

export const canBePinned = (shape: Shape): boolean => shape.length <= 1 && sizeOf(shape) <= SMALL;

/** `outputs` numbers those of the graph. It may throw a `Pinning`. */
export async function trace(
  graph: Graph,
  shared: Shared,
  feeds: readonly Feed[],
  outputs: readonly number[],
): Promise<Traced> {
  // A scope would search its result for tensors, through every node.
  let traced: Traced | undefined;
  await outsideScopes(() =>
    scope(async () => {
      traced = await new Trace(shared, feeds).of(graph, outputs);
    }),
  );
  return traced as Traced;
}

class Trace implements Oracle {
  private readonly device: Device;
  private readonly interpreter: Interpreter;
  private readonly placeholders = new Map<Value, number>();
  private isReusable = true;

  constructor(
    shared: Shared,
    private readonly feeds: readonly Feed[],
  ) {
    this.device = shared.weights.device;
    this.interpreter = new Interpreter(shared, this);
  }

  async of(graph: Graph, outputs: readonly number[]): Promise<Traced> {
    const { interpreter } = this;
    try {
      const all = await interpreter.run(graph, this.feeds.map(this.operandFor, this));
      const results: Tensor[] = [];
      for (const output of outputs) {
        const [result, { name, dtype = result.dtype }] = [all[output], graph.outputs[output]];
        if (result.dtype !== dtype) {
          const types = `${nameOfDType(dtype)}, but its graph gives ${nameOfDType(result.dtype)}`;
          throw new TenstileError("INVALID_FILE", `The model says that its output ${name} is ${types}`);
        }
        if (result instanceof Static) await result.prepare();
        results.push(result instanceof Static ? result.placed : result);
      }
      const plan = new Plan(this.device, results.map(inRowMajorOrder), this.placeholders);
      const shapes = results.map(({ shape }) => shape);
      return { plan, shapes, isReusable: this.isReusable, nodes: interpreter.traced };
    } finally {
      interpreter.pool.dispose();
    }
  }

  pin(x: Tensor): void {
    const ancestors = ancestorsOf([x.value("run")]);
    if (!this.isReusable || !ancestors.every(({ type }) => canBePinned(type.shape))) return;
    const inputs = ancestors.flatMap((value) => this.placeholders.get(value) ?? []);
    // Floats that are computed with seldom come again.
    const mayRecur = (input: number): boolean =>
      ancestors.length === 1 || categoryOf(this.feeds[input].type.dtype) !== "float";
    if (inputs.length > 0 && inputs.every(mayRecur)) throw new Pinning(inputs);
  }

  async read(x: Tensor, live: readonly Tensor[]): Promise<Elements> {
    if (sizeOf(x.shape) === 0) return [];
    this.isReusable = false;
    const storages = [...new Set([x, ...live].map((each) => each.storage("run")))].filter(
      (storage, place) => {
        const { state, type } = storage.read();
        return place === 0 || (state.kind === "pending" && sizeOf(type.shape) > 0);
      },
    );
    const plan = new Plan(
      this.device,
      storages.map((storage) => storage.read()),
      this.placeholders,
    );
    try {
      const values = plan.replay((input) => this.feeds[input].value()) as Value[];
      return await holding(values, async () => {
        await evaluate(values);
        const elements = await readElements(new Tensor(this.device, values[0], x.view));
        for (const [i, storage] of storages.entries())
          storage.write(converted(values[i], plan.types[i].dtype));
        return elements;
      });
    } finally {
      plan.release();
    }
  }

  private operandFor({ type, storedDType, pinned }: Feed, input: number): Operand {
    const { device } = this;
    if (pinned) return Object.assign(Static.of(this.interpreter.pool, type, pinned), { isFed: true });
    if (sizeOf(type.shape) === 0) return zeros(type.shape, { dtype: type.dtype, device });
    const placeholder = new Value(device.session, { ...type, dtype: storedDType }, { kind: "placeholder" });
    this.placeholders.set(placeholder, input);
    return new Tensor(device, converted(placeholder, type.dtype));
  }
}
