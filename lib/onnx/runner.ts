// A loaded model: its weights, and a plan for each set of inputs' shapes that it has lately seen.

import { LRUCache } from "lru-cache";
import type { Precision } from "../ir/ops/matmul.js";
import { type Device, openDevice } from "../runtime/device.js";
import { evaluate, read } from "../runtime/evaluate.js";
import type { Value } from "../runtime/value.js";
import { serially } from "../support/serial.js";
import { outsideScopes, scope } from "../tensor/scope.js";
import { type Feed, outputOf } from "./feeds.js";
import { type Model, readModel } from "./file/model.js";
import type { Source } from "./file/source.js";
import type { Tensor } from "./tensor.js";
import type { Shared } from "./trace/interpreter.js";
import { Pool } from "./trace/static.js";
import { canBePinned, Pinning, type Traced, trace } from "./trace/trace.js";

/** A decoder needs one for each length of its cache. */
const MOST_PLANS = 256;
/** As exporters name a decoder's KV cache. */
const NAMES_A_CACHE = /^past(_|\b)/;

export class Runner {
  private readonly plans = new LRUCache<string, Traced>({
    max: MOST_PLANS,
    dispose: ({ plan }) => plan.release(),
  });
  /** The inputs whose contents decide a shape or a branch. */
  private readonly pins = new Set<number>();
  /** Traces share the weights, which they may rearrange. */
  private readonly inTurn = serially();

  private constructor(
    readonly model: Model,
    private readonly shared: Shared,
  ) {}

  static async load(source: Source, device: Device, precision: Precision): Promise<Runner> {
    const weights = new Pool(device.name === "cpu" ? device : await openDevice("cpu"), device);
    try {
      const model = await outsideScopes(() => scope(() => readModel(source, weights)));
      const isReadBound = model.graph.inputs.some(({ name }) => NAMES_A_CACHE.test(name));
      return new Runner(model, { weights, derived: new Map(), precision, isReadBound });
    } catch (error) {
      await close(weights);
      throw error;
    }
  }

  async run(feeds: readonly Feed[], outputs: readonly number[]): Promise<Tensor[]> {
    try {
      const known = this.plans.get(this.keyOf(feeds, outputs));
      const start = (traced: Traced): Promise<Tensor[]> => resultsOf(traced, feeds);
      return await (known ? start(known) : this.withPlan(feeds, outputs, start));
    } finally {
      for (const feed of feeds) await feed.release();
    }
  }

  /** `use` must have taken hold of what it needs when it returns. */
  async withPlan<Result>(
    feeds: readonly Feed[],
    outputs: readonly number[],
    use: (traced: Traced) => Promise<Result>,
  ): Promise<Result> {
    const [result] = await this.inTurn(async () => {
      const traced = await this.planFor(feeds, outputs);
      const result = use(traced);
      if (!traced.isReusable) traced.plan.release();
      result.catch(() => {});
      return [result];
    });
    return result;
  }

  async release(): Promise<void> {
    this.plans.clear();
    await close(this.shared.weights);
  }

  private async planFor(feeds: readonly Feed[], outputs: readonly number[]): Promise<Traced> {
    const key = this.keyOf(feeds, outputs);
    try {
      const traced = this.plans.get(key) ?? (await trace(this.model.graph, this.shared, feeds, outputs));
      if (traced.isReusable && !this.plans.has(key)) this.plans.set(key, traced);
      return traced;
    } catch (error) {
      if (!(error instanceof Pinning)) throw error;
      for (const input of error.inputs) this.pins.add(input);
      return this.planFor(feeds, outputs);
    }
  }

  private keyOf(feeds: readonly Feed[], outputs: readonly number[]): string {
    for (const input of this.pins) if (canBePinned(feeds[input].type.shape)) feeds[input].pin();
    return `${outputs};${feeds.map(({ key }) => key).join(";")}`;
  }
}

async function close(weights: Pool): Promise<void> {
  weights.dispose();
  if (weights.host !== weights.device) await weights.host.close();
}

async function resultsOf({ plan, shapes, isReusable }: Traced, feeds: readonly Feed[]): Promise<Tensor[]> {
  const values = plan.replay((input) => feeds[input].value(isReusable));
  const held = values.filter((value) => value !== undefined).map((value) => value.retain());
  let readings: Promise<ArrayBuffer | undefined>[];
  try {
    if (held.length > 0) await evaluate(held);
    readings = values.map(async (value) => value && read(value));
  } finally {
    for (const value of held) value.release();
  }
  return (await Promise.all(readings)).map((bytes, i) => {
    const { dtype } = plan.types[i];
    return outputOf(
      bytes ?? new ArrayBuffer(0),
      bytes ? (values[i] as Value).type.dtype : dtype,
      dtype,
      shapes[i],
    );
  });
}
