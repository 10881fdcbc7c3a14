import { TenstileError } from "../../errors.js";
import type { TensorType } from "../../graph/shape.js";
import { releaseHost } from "../../native/memory.js";
import type { DeviceBuffer } from "../backend.js";

export interface CpuBuffer extends DeviceBuffer {
  /** Row-major, until it is freed. */
  bytes: ArrayBuffer | undefined;
}

interface Entry {
  readonly buffer: WeakRef<CpuBuffer>;
  readonly size: number;
}

/** The buffers of one backend. V8 reclaims one that is dropped; this only has to count it. */
export class Buffers {
  liveBytes = 0;
  #isClosed = false;
  readonly #live = new Set<Entry>();
  readonly #entries = new WeakMap<CpuBuffer, Entry>();
  readonly #dropped = new FinalizationRegistry<Entry>((entry) => this.#forget(entry));

  adopt(bytes: ArrayBuffer, type: TensorType): CpuBuffer {
    this.#requireOpen();
    const buffer = { type, bytes };
    const entry = { buffer: new WeakRef(buffer), size: bytes.byteLength };
    this.#live.add(entry);
    this.#entries.set(buffer, entry);
    this.#dropped.register(buffer, entry);
    this.liveBytes += entry.size;
    return buffer;
  }

  bytesOf({ bytes }: CpuBuffer): ArrayBuffer {
    this.#requireOpen();
    if (!bytes) throw new TenstileError("DISPOSED", "A buffer on the CPU was used after it was freed");
    return bytes;
  }

  giveUp(buffer: CpuBuffer): ArrayBuffer {
    const bytes = this.bytesOf(buffer);
    buffer.bytes = undefined;
    this.#forget(this.#entries.get(buffer) as Entry);
    return bytes;
  }

  free(buffer: CpuBuffer | undefined): void {
    if (buffer?.bytes) releaseHost(this.giveUp(buffer));
  }

  close(): void {
    for (const entry of this.#live) this.free(entry.buffer.deref());
    for (const entry of this.#live) this.#forget(entry);
    this.#isClosed = true;
  }

  #forget(entry: Entry): void {
    if (this.#live.delete(entry)) this.liveBytes -= entry.size;
  }

  #requireOpen(): void {
    if (this.#isClosed) throw new TenstileError("DEVICE_CLOSED", "The CPU device is closed");
  }
}
