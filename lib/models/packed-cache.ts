// The CPU's quantized weights of a checkpoint, kept on disk as they lie in memory, so that the next load maps them.
import { createWriteStream } from "node:fs";
import { open, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import { crc32 } from "node:zlib";
import { mapFile, releaseHost } from "../addon/memory.js";
import type { CpuBuffer } from "../backends/cpu/buffers.js";
import { cacheKey } from "../files/cache.js";
import { DiskCache } from "../files/disk-cache.js";
import { type Device, randn, scope } from "../index.js";
import type { Shape } from "../ir/shape.js";
import type { StorageFormat } from "../ir/storage-formats.js";
import type { PackedWeights } from "../nn/weights.js";
import { Value } from "../runtime/value.js";
import { messageOf } from "../support/errors.js";
import { Tensor } from "../tensor/tensor.js";

/** The weights lie end to end in one file, in the order of these. */
type Index = { readonly key: string; readonly length: number; readonly checksum: number }[];

const [INDEX, WEIGHTS] = ["index.json", "weights"];
const MOST_KEPT = 8;
const LONGEST_UNUSED_MS = 30 * 86_400_000;
/** About a millisecond's worth. */
const CHECKED_AT_ONCE = 2 ** 22;
/** Linux keeps what long writes give it in huge pages, and maps it so. */
const WRITTEN_AT_ONCE = 2 ** 28;

const cache = new DiskCache({
  path: ["weights"],
  evict: (entries) =>
    entries.filter(({ ageMs }, place) => place >= MOST_KEPT - 1 || ageMs > LONGEST_UNUSED_MS),
});

export class PackedCache implements PackedWeights {
  /** Those that were not found. */
  readonly #made = new Map<string, Tensor>();

  private constructor(
    private readonly name: string,
    private readonly device: Device,
    private readonly found: Map<string, ArrayBuffer>,
  ) {}

  /** `stamps` stand for the contents of the checkpoint's files. */
  static async open(stamps: readonly string[], format: StorageFormat, device: Device): Promise<PackedCache> {
    const name = cacheKey(stamps, format, await sampleOfPacking(device));
    return new PackedCache(name, device, (await warningOf(() => mapWeights(name))) ?? new Map());
  }

  findOrMake(names: string, shape: Shape, format: StorageFormat, make: () => Tensor): Tensor {
    const key = `${names} ${shape} ${format}`;
    const bytes = this.found.get(key);
    if (!bytes) return this.#made.set(key, make()).get(key) as Tensor;
    this.found.delete(key);
    const value = new Value(this.device.session, { dtype: "f32", shape }, { kind: "host", bytes });
    value.format = format;
    return new Tensor(this.device, value);
  }

  /** Once all the weights have been computed. */
  async save(): Promise<void> {
    for (const unused of this.found.values()) releaseHost(unused);
    if (this.#made.size === 0) return;
    await warningOf(() => cache.folder(this.name, (folder) => writeWeights(folder, this.#made)));
  }
}

/** A model still loads where the cache cannot be used. */
function warningOf<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
  return work().catch((error) => {
    process.emitWarning(`tenstile is not caching quantized weights. ${messageOf(error)}`);
    return undefined;
  });
}

function packedBytesOf(weight: Tensor): ArrayBuffer {
  const { state } = weight.value("load");
  return (state as { buffer: unknown } as { buffer: CpuBuffer }).buffer.contents.bytes as ArrayBuffer;
}

/** Changes with the layout and with the rounding, so no other release's entry is taken for this one's. */
function sampleOfPacking(device: Device): Promise<number[]> {
  return scope(async () => {
    const sample = randn([40, 200], { seed: 1, device });
    const packed = await Promise.all((["q8", "q4"] as const).map((format) => sample.quantize(format).eval()));
    return Promise.all(packed.map((each) => checksumOf(packedBytesOf(each))));
  });
}

async function checksumOf(bytes: ArrayBuffer): Promise<number> {
  let checksum = 0;
  for (let done = 0; done < bytes.byteLength; done += CHECKED_AT_ONCE) {
    checksum = crc32(
      new Uint8Array(bytes, done, Math.min(bytes.byteLength - done, CHECKED_AT_ONCE)),
      checksum,
    );
    await nextTurn();
  }
  return checksum;
}

async function writeWeights(folder: string, weights: ReadonlyMap<string, Tensor>): Promise<void> {
  const parts = [...weights].map(([key, weight]) => ({ key, bytes: packedBytesOf(weight) }));
  const index: Index = [];
  for (const { key, bytes } of parts)
    index.push({ key, length: bytes.byteLength, checksum: await checksumOf(bytes) });
  await pipeline(
    parts.map(({ bytes }) => new Uint8Array(bytes)),
    createWriteStream(join(folder, WEIGHTS), { highWaterMark: WRITTEN_AT_ONCE }),
  );
  await writeFile(join(folder, INDEX), JSON.stringify(index));
}

/** Nothing, if the entry is missing or damaged. */
async function mapWeights(name: string): Promise<Map<string, ArrayBuffer> | undefined> {
  const folder = cache.findFolder(name);
  if (!folder) return undefined;
  let parts: ArrayBuffer[] = [];
  try {
    const index: Index = JSON.parse(await readFile(join(folder, INDEX), "utf8"));
    const file = await open(join(folder, WEIGHTS));
    try {
      parts = mapFile(
        file.fd,
        index.map(({ length }) => length),
      );
    } finally {
      await file.close();
    }
    for (const [place, { checksum }] of index.entries())
      if ((await checksumOf(parts[place])) !== checksum) throw new Error("It is damaged");
    return new Map(index.map(({ key }, place) => [key, parts[place]]));
  } catch {
    parts.forEach(releaseHost);
    cache.distrust(folder);
    return undefined;
  }
}
