// A card's DRAM: who holds what, and the way of a tensor's bytes there and back.
import { setImmediate as nextTurn } from "node:timers/promises";
import { getHeapStatistics } from "node:v8";
import { tilize, untilize } from "../../../addon/layout.js";
import { allocateHost, releaseHost, reportExternalMemory } from "../../../addon/memory.js";
import { quantizeTiles } from "../../../addon/quantize.js";
import { DTYPES } from "../../../ir/dtype.js";
import { bytesOf, formatType, type TensorType } from "../../../ir/shape.js";
import { packedBitsOf } from "../../../ir/storage-formats.js";
import { messageOf, TenstileError } from "../../../support/errors.js";
import type { DeviceBuffer } from "../../backend.js";
import type { BufferId, Driver } from "../driver/driver.js";
import { bytesIn, type Storage, storageOf, tilesIn } from "../storage.js";

export interface CardBuffer extends DeviceBuffer {
  /** A tensor with no elements has none, nor has one that is `unsent`. */
  id: BufferId | undefined;
  /** The bytes of a small tensor that goes to the card with the first plan that reads it. */
  unsent?: ArrayBuffer;
}

export class CardMemory {
  liveBytes = 0;
  readonly #driver: Driver;
  /** The bytes of each buffer that a tensor holds. */
  readonly #live = new Map<BufferId, number>();
  readonly #dropped = new FinalizationRegistry<BufferId>((id) => this.#release(id));

  constructor(driver: Driver) {
    this.#driver = driver;
  }

  allocate({ pageBytes, pages }: Storage): BufferId | undefined {
    return pages > 0 ? this.#driver.allocate(pageBytes, pages) : undefined;
  }

  /** Makes an allocation a tensor's, to be freed with it. */
  adopt(id: BufferId | undefined, type: TensorType): CardBuffer {
    return this.hold({ id, type });
  }

  hold(buffer: CardBuffer): CardBuffer {
    const { id, type } = buffer;
    if (id === undefined) return buffer;
    const bytes = bytesIn(storageOf(type));
    this.#live.set(id, bytes);
    this.#count(bytes);
    this.#dropped.register(buffer, id, buffer);
    return buffer;
  }

  free(buffer: CardBuffer): void {
    this.#dropped.unregister(buffer);
    if (buffer.id !== undefined) this.#release(buffer.id);
  }

  /** For a device that is closing, and takes its buffers with it. */
  forgetAll(): void {
    this.#live.clear();
    this.#count(-this.liveBytes);
  }

  /** Runs work that allocates `bytes`. If they do not fit, it collects garbage and tries once more. */
  async withRoom<T>(bytes: number, purpose: string, work: () => Promise<T>): Promise<T> {
    const { dramBytes } = this.#driver.info;
    let cause: unknown;
    for (let attempt = 1; attempt <= 2 && bytes <= dramBytes; attempt++) {
      if (attempt === 2) await collectGarbage();
      try {
        if (this.liveBytes + bytes <= dramBytes) return await work();
      } catch (error) {
        if (!(error instanceof TenstileError && error.code === "OUT_OF_MEMORY")) throw error;
        cause = error;
      }
    }
    const sizes = `it needs ${bytes} bytes, and tensors hold ${this.liveBytes} of its ${dramBytes}`;
    const reason = cause ? `. ${messageOf(cause)}` : "";
    throw new TenstileError("OUT_OF_MEMORY", `The card has no room for ${purpose}: ${sizes}${reason}`, {
      cause,
    });
  }

  async upload(bytes: ArrayBuffer, type: TensorType): Promise<CardBuffer> {
    const storage = storageOf(type);
    if (storage.pages === 0) return this.adopt(undefined, type);
    return this.withRoom(bytesIn(storage), formatType(type), async () => {
      const tiles = await pagesOf(bytes, type, storage);
      const id = this.#driver.allocate(storage.pageBytes, storage.pages);
      try {
        await this.#driver.write(id, new Uint8Array(tiles));
        return this.adopt(id, type);
      } catch (error) {
        this.#driver.free(id);
        throw error;
      } finally {
        releaseHost(tiles);
      }
    });
  }

  async download({ id, type }: CardBuffer): Promise<ArrayBuffer> {
    if (id === undefined) return allocateHost(0);
    const storage = storageOf(type);
    const tiles = allocateHost(bytesIn(storage));
    try {
      await this.#driver.read(id, new Uint8Array(tiles));
      return resized(
        await untilize(tiles, matricesOf(type, storage), { stored: storage.stored }),
        bytesOf(type),
      );
    } finally {
      releaseHost(tiles);
    }
  }

  #release(id: BufferId): void {
    const bytes = this.#live.get(id);
    if (bytes === undefined) return;
    this.#live.delete(id);
    this.#count(-bytes);
    this.#driver.free(id);
  }

  #count(change: number): void {
    this.liveBytes += change;
    reportExternalMemory(change);
  }
}

/** A type with a format has its elements rounded on the way. */
async function pagesOf(bytes: ArrayBuffer, type: TensorType, storage: Storage): Promise<ArrayBuffer> {
  const matrices = matricesOf(type, storage);
  const tiles = await tilize(resized(bytes, bytesOf(matrices)), matrices, { stored: storage.stored });
  if (!type.format) return tiles;
  try {
    const pages = allocateHost(bytesIn(storage));
    await quantizeTiles(tiles, pages, {
      tilesDown: storage.matrices * tilesIn(storage.rows),
      tilesAcross: tilesIn(storage.columns),
      elementBytes: DTYPES[storage.stored].bytes,
      bits: packedBitsOf(type.format),
      pagesDown: storage.pagesDown,
    });
    return pages;
  } finally {
    releaseHost(tiles);
  }
}

export function matricesOf({ dtype }: TensorType, { matrices, rows, columns }: Storage): TensorType {
  return { dtype, shape: [matrices, rows, columns] };
}

/** A wrapped vector's last row may be short. */
export function resized(bytes: ArrayBuffer, length: number): ArrayBuffer {
  if (bytes.byteLength === length) return bytes;
  const copy = new Uint8Array(allocateHost(length));
  copy.fill(0, bytes.byteLength).set(new Uint8Array(bytes, 0, Math.min(length, bytes.byteLength)));
  return copy.buffer;
}

/**
 * V8 collects at once when it is told of outside memory that is as large as its heap may grow, so no flag of the
 * user's process has to change. Finalizers run in a later turn of the event loop than the collection.
 */
async function collectGarbage(): Promise<void> {
  await nextTurn();
  const pressure = getHeapStatistics().heap_size_limit;
  reportExternalMemory(pressure);
  reportExternalMemory(-pressure);
  await nextTurn();
  await nextTurn();
}
