import type { Stats } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { releaseHost } from "../addon/memory.js";
import { onFile, readAt, withFile } from "../files/reading.js";
import { replaceFile } from "../files/replace-file.js";
import { checkShape } from "../ir/arguments.js";
import { bytesOf, type TensorType } from "../ir/shape.js";
import { checkDevice, type Device } from "../runtime/device.js";
import { read } from "../runtime/evaluate.js";
import { holding, type Value } from "../runtime/value.js";
import { ANYTHING, checkOptions, isPlainObject } from "../support/arguments.js";
import { expected } from "../support/errors.js";
import { hostValue } from "../tensor/create.js";
import { checkTensor, Tensor } from "../tensor/tensor.js";
import {
  formatHeader,
  headerLength,
  inDataOrder,
  LENGTH_BYTES,
  type Metadata,
  parseHeader,
} from "./safetensors-header.js";

/** A symbol, so that it goes along with `{ ...tensors }` and is not among `Object.values(tensors)`. */
const METADATA_KEY = Symbol.for("safetensors.metadata");

/** Tensors by name, and under `Symbol.for("safetensors.metadata")` the file's `__metadata__`, if it has any. */
export type Safetensors = Record<string, Tensor> & { [key: symbol]: Metadata | undefined };

/** Enough to recognize the other kinds of file that turn up in place of weights. */
const OPENING_BYTES = 64;
/** Every tensor of a safetensors file, by name. Each goes to the device when it is first used. */
export async function loadSafetensors(
  path: string | URL,
  options: { device?: Device | string } = {},
): Promise<Safetensors> {
  const device = checkDevice(
    "loadSafetensors",
    checkOptions("loadSafetensors", options, { device: ANYTHING }).device,
  );
  return withSafetensors(path, async ({ entries, metadata }) => {
    const tensors: [string, Tensor][] = [];
    for (const { name, type, read } of entries)
      tensors.push([name, new Tensor(device, hostValue(device.session, type, await read()))]);
    return Object.fromEntries(metadata ? [...tensors, [METADATA_KEY, metadata]] : tensors);
  });
}

/** A safetensors file whose header has been checked. */
export interface OpenSafetensors {
  readonly entries: readonly {
    readonly name: string;
    readonly type: TensorType;
    /** All its bytes, or some of them. */
    read(offset?: number, length?: number): Promise<ArrayBuffer>;
  }[];
  readonly metadata?: Metadata;
  /** It changes whenever the file does. */
  readonly stamp: string;
}

/** Keeps a file open while `use` reads what it needs of it. */
export async function withSafetensors<Result>(
  path: string | URL,
  use: (file: OpenSafetensors) => Promise<Result>,
): Promise<Result> {
  const naming = <T>(work: (name: string) => Promise<T>): Promise<T> => onFile("loadSafetensors", path, work);

  async function readHeader(file: FileHandle, status: Stats): Promise<OpenSafetensors> {
    const opening = Buffer.from(await readAt(file, 0, Math.min(OPENING_BYTES, status.size)));
    const dataStart = LENGTH_BYTES + headerLength(opening, status.size);
    const header = new Uint8Array(await readAt(file, LENGTH_BYTES, dataStart - LENGTH_BYTES));
    const { entries, metadata } = parseHeader(header, status.size - dataStart);
    for (const { type } of entries) checkShape("loadSafetensors", type.shape);
    return {
      entries: entries.map(({ name, type, start }) => ({
        name,
        type,
        read: (offset = 0, length = bytesOf(type)) =>
          naming(() => readAt(file, dataStart + start + offset, length)),
      })),
      metadata,
      stamp: [status.dev, status.ino, status.size, status.mtimeMs, status.ctimeMs].join(),
    };
  }
  return withFile("loadSafetensors", path, async (...opened) =>
    use(await naming(() => readHeader(...opened))),
  );
}

/**
 * Computes the tensors and saves them. The file appears whole or not at all, so a failure leaves an old one as it was.
 * Of saves to one file that overlap, the last that was called stays.
 */
export async function saveSafetensors(
  path: string | URL,
  tensors: Readonly<Record<string, Tensor>>,
): Promise<void> {
  if (!isPlainObject(tensors)) throw expected("saveSafetensors", "a record of tensors by name", tensors);
  const metadata = checkMetadata(Reflect.get(tensors, METADATA_KEY));
  const entries = Object.entries(tensors).map(([name, x]) => {
    const value = checkTensor("saveSafetensors", x).value("saveSafetensors");
    return { name, type: value.type, value };
  });
  const values = entries.map(({ value }) => value);
  async function write(file: FileHandle): Promise<void> {
    await file.writeFile(formatHeader(entries, metadata));
    for (const value of inDataOrder(values)) await writeValue(file, value);
  }
  const saving = holding(values, () => onFile("saveSafetensors", path, (name) => replaceFile(name, write)));
  const sessions = new Set(values.map(({ session }) => session));
  await Promise.all([saving, ...[...sessions].map((session) => session.serving(saving))]);
}

/** Gives a copy. */
function checkMetadata(metadata: unknown): Metadata | undefined {
  if (metadata === undefined) return undefined;
  const isText = (text: unknown): boolean => typeof text === "string" && text.isWellFormed();
  if (isPlainObject(metadata) && Object.entries(metadata).flat().every(isText))
    return { ...metadata } as Metadata;
  throw expected("saveSafetensors", "the metadata to be a record of strings", metadata);
}

async function writeValue(file: FileHandle, value: Value): Promise<void> {
  if (bytesOf(value.type) === 0) return;
  const bytes = await read(value);
  try {
    await file.writeFile(new Uint8Array(bytes));
  } finally {
    releaseHost(bytes);
  }
}
