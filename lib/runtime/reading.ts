import type { TensorType } from "../ir/shape.js";
import { Call } from "./call.js";
import type { Session } from "./session.js";

/** Reads a value's bytes from outside, if and when they are needed. */
export class Reading extends Call {
  constructor(
    session: Session,
    type: TensorType,
    private readonly read: () => Promise<ArrayBuffer>,
  ) {
    super([], session, [type]);
  }

  protected async run(): Promise<void> {
    this.outputs[0].become({ kind: "host", bytes: await this.read() });
  }
}
