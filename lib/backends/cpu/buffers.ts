import { heldBytesOf, releaseHost } from "../../addon/memory.js";
import type { TensorType } from "../../ir/shape.js";
import { TenstileError } from "../../support/errors.js";
import type { DeviceBuffer } from "../backend.js";
import { Packing } from "./packed-weights.js";

/** Apart from its buffer, so that it can still be freed after the buffer has been collected. */
interface Contents {
  /** Row-major unless they are packed, until they are freed. */
  bytes: ArrayBuffer | undefined;
}

export interface CpuBuffer extends DeviceBuffer {
  readonly contents: Contents;
  readonly packing: Packing;
}

/** The buffers of one backend. */
export class Buffers {
  #isClosed = false;
  readonly #live = new Set<Contents>();
  readonly #dropped = new FinalizationRegistry<Contents>((contents) => this.free(contents));

  get liveBytes(): number {
    let total = 0;
    for (const { bytes } of this.#live) total += heldBytesOf(bytes as ArrayBuffer);
    return total;
  }

  adopt(bytes: ArrayBuffer, type: TensorType): CpuBuffer {
    this.#requireOpen();
    const buffer = { type, contents: { bytes }, packing: new Packing() };
    this.#live.add(buffer.contents);
    this.#dropped.register(buffer, buffer.contents);
    return buffer;
  }

  bytesOf({ bytes }: Contents): ArrayBuffer {
    this.#requireOpen();
    if (!bytes) throw new TenstileError("DISPOSED", "A buffer on the CPU was used after it was freed");
    return bytes;
  }

  giveUp(contents: Contents): ArrayBuffer {
    const bytes = this.bytesOf(contents);
    contents.bytes = undefined;
    this.#live.delete(contents);
    return bytes;
  }

  free(contents: Contents): void {
    if (contents.bytes) releaseHost(this.giveUp(contents));
  }

  close(): void {
    for (const contents of this.#live) this.free(contents);
    this.#isClosed = true;
  }

  #requireOpen(): void {
    if (this.#isClosed) throw new TenstileError("DEVICE_CLOSED", "The CPU device is closed");
  }
}
