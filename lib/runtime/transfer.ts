import { Call } from "./call.js";
import { read } from "./evaluate.js";
import type { Session } from "./session.js";
import type { Value } from "./value.js";

/** Brings a value to another device, through the host. */
export class Transfer extends Call {
  constructor(source: Value, destination: Session) {
    super([source], destination, [source.type]);
  }

  protected async run(): Promise<void> {
    this.outputs[0].become({ kind: "host", bytes: await read(this.inputs[0]) });
  }
}
