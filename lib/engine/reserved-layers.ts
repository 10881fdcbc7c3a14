import { claimHost, heldBytesOf, releaseHost, reserveHost } from "../addon/memory.js";
import { type Device, Tensor } from "../index.js";
import { bytesOf, type TensorType } from "../ir/shape.js";
import { Value } from "../runtime/value.js";
import { TenstileError } from "../support/errors.js";

/**
 * The layers of a KV cache on the CPU, which have all their rows from the start and take up memory only where they are
 * written. So the cache grows with no copy, and no step is planned again.
 */
export class ReservedLayers {
  readonly layers: readonly Tensor[];

  private constructor(
    /** Steps write in place, so these stay the layers' own. */
    private readonly buffers: readonly ArrayBuffer[],
    private readonly type: TensorType,
    device: Device,
  ) {
    this.layers = buffers.map(
      (bytes) => new Tensor(device, new Value(device.session, type, { kind: "host", bytes })),
    );
  }

  /** Nothing if the process may not have so many addresses, as under `ulimit -v`. */
  static reserve(count: number, type: TensorType, device: Device): ReservedLayers | undefined {
    const buffers: ArrayBuffer[] = [];
    try {
      while (buffers.length < count) buffers.push(reserveHost(bytesOf(type)));
    } catch (error) {
      buffers.forEach(releaseHost);
      if (error instanceof TenstileError && error.code === "OUT_OF_MEMORY") return undefined;
      throw error;
    }
    return new ReservedLayers(buffers, type, device);
  }

  /** Counts so many rows of each head as taken. If it fails, it holds what it held. */
  claim(rows: number): void {
    const before = heldBytesOf(this.buffers[0]);
    try {
      this.#claimEach(bytesOf({ ...this.type, shape: this.type.shape.with(1, rows) }));
    } catch (error) {
      this.#claimEach(before);
      throw error;
    }
  }

  /** A buffer is empty once its device has closed. */
  #claimEach(bytes: number): void {
    for (const buffer of this.buffers) if (buffer.byteLength > 0) claimHost(buffer, bytes);
  }
}
