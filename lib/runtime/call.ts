import type { TensorType } from "../ir/shape.js";
import type { Session } from "./session.js";
import { holding, Value } from "./value.js";

/** Work outside the graph that gives one or more values at once. It runs when the first of them is needed. */
export abstract class Call {
  readonly outputs: readonly Value[];
  /** How many of the outputs are held and not yet computed. */
  wanted = 0;
  private running?: Promise<void>;

  constructor(
    readonly inputs: readonly Value[],
    session: Session,
    outputTypes: readonly TensorType[],
  ) {
    this.outputs = outputTypes.map((type) => new Value(session, type, { kind: "promised", call: this }));
  }

  /** The calls that the inputs wait for must have completed. */
  complete(): Promise<void> {
    if (this.wanted === 0) return Promise.resolve();
    this.running ??= holding(this.outputs, () => this.run()).finally(() => {
      this.running = undefined;
    });
    return this.running;
  }

  /** Writes its one output into the caller's memory and keeps nothing, if it can. */
  runInto?(destination: Uint8Array): Promise<boolean>;

  protected abstract run(): Promise<void>;
}
