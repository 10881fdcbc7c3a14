import { randomUUID } from "node:crypto";
import { constants, type FileHandle, open, realpath, rename, rm, stat } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { ANYTHING, checkOptions, checkShape, isPlainObject } from "../arguments.js";
import { expected, messageOf, TenstileError } from "../errors.js";
import { DTYPES } from "../graph/dtype.js";
import { bytesOf } from "../graph/shape.js";
import { allocateHost, releaseHost } from "../native/memory.js";
import { checkDevice, type Device } from "../runtime/device.js";
import { read } from "../runtime/evaluate.js";
import { holding, type Value } from "../runtime/value.js";
import { hostValue } from "../tensor/create.js";
import { checkTensor, Tensor } from "../tensor/tensor.js";
import { formatHeader, headerLength, LENGTH_BYTES, Malformed, parseHeader } from "./safetensors-header.js";

/** Enough to recognize the other kinds of file that turn up in place of weights. */
const OPENING_BYTES = 64;
/** One system call moves less than 2 GiB. */
const LARGEST_READ = 2 ** 30;

/** Every tensor of a safetensors file, by name. Each goes to the device when it is first used. */
export async function loadSafetensors(
  path: string | URL,
  options: { device?: Device } = {},
): Promise<Record<string, Tensor>> {
  const device = checkDevice(
    "loadSafetensors",
    checkOptions("loadSafetensors", options, { device: ANYTHING }).device,
  );
  return onFile("loadSafetensors", path, async (name) => {
    // Without O_NONBLOCK, opening a named pipe would wait for ever.
    const file = await open(name, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      return await readTensors(file, device);
    } finally {
      await file.close();
    }
  });
}

async function readTensors(file: FileHandle, device: Device): Promise<Record<string, Tensor>> {
  const status = await file.stat();
  if (!status.isFile()) throw new Malformed("it is not a file");
  const opening = Buffer.from(await readAt(file, 0, Math.min(OPENING_BYTES, status.size)));
  const dataStart = LENGTH_BYTES + headerLength(opening, status.size);
  const header = new Uint8Array(await readAt(file, LENGTH_BYTES, dataStart - LENGTH_BYTES));

  const tensors: [string, Tensor][] = [];
  for (const { name, type, start } of parseHeader(header, status.size - dataStart)) {
    checkShape("loadSafetensors", type.shape);
    const bytes = await readAt(file, dataStart + start, bytesOf(type));
    tensors.push([name, new Tensor(device, hostValue(device.session, type, bytes))]);
  }
  return Object.fromEntries(tensors);
}

async function readAt(file: FileHandle, position: number, length: number): Promise<ArrayBuffer> {
  const bytes = allocateHost(length);
  for (let done = 0; done < length; ) {
    const part = new Uint8Array(bytes, done, Math.min(length - done, LARGEST_READ));
    const { bytesRead } = await file.read(part, 0, part.length, position + done);
    if (bytesRead === 0) throw new Malformed("it was cut short while it was being read");
    done += bytesRead;
  }
  return bytes;
}

/** Computes the tensors and saves them. The file appears whole or not at all, so a failure leaves an old one as it was. */
export async function saveSafetensors(
  path: string | URL,
  tensors: Readonly<Record<string, Tensor>>,
): Promise<void> {
  if (!isPlainObject(tensors)) throw expected("saveSafetensors", "a record of tensors by name", tensors);
  // The widest dtypes go first, so that every tensor is aligned for readers that map the file.
  const entries = Object.entries(tensors)
    .map(([name, x]) => [name, checkTensor("saveSafetensors", x).value("saveSafetensors")] as const)
    .sort(([, a], [, b]) => DTYPES[b.type.dtype].bytes - DTYPES[a.type.dtype].bytes);
  const values = entries.map(([, value]) => value);
  const save = (name: string): Promise<void> => replaceFile(name, (file) => writeTensors(file, entries));
  const saving = holding(values, () => onFile("saveSafetensors", path, save));
  const sessions = new Set(values.map(({ session }) => session));
  await Promise.all([saving, ...[...sessions].map((session) => session.serving(saving))]);
}

async function writeTensors(file: FileHandle, entries: readonly (readonly [string, Value])[]): Promise<void> {
  await file.writeFile(formatHeader(entries.map(([name, { type }]) => [name, type])));
  for (const [, value] of entries) {
    if (bytesOf(value.type) === 0) continue;
    const bytes = await read(value);
    await file.writeFile(new Uint8Array(bytes));
    releaseHost(bytes);
  }
}

async function replaceFile(path: string, write: (file: FileHandle) => Promise<void>): Promise<void> {
  const target = await realpath(path).catch(() => path);
  const old = await stat(target).catch(() => undefined);
  if (old && !old.isFile()) throw new Malformed("it is not a file");
  const temporary = `${target}.${randomUUID().slice(0, 8)}.partial`;
  const file = await open(temporary, "wx", old?.mode);
  try {
    await write(file);
    await file.sync();
    await rename(temporary, target);
  } finally {
    await file.close();
    await rm(temporary, { force: true });
  }
}

/** Names the file in whatever goes wrong with it. */
async function onFile<T>(where: string, path: string | URL, work: (path: string) => Promise<T>): Promise<T> {
  if (typeof path !== "string" && !(path instanceof URL)) throw expected(where, "a path", path);
  try {
    return await work(path instanceof URL ? fileURLToPath(path) : path);
  } catch (cause) {
    if (cause instanceof TenstileError) throw cause;
    throw new TenstileError(
      cause instanceof Malformed ? "INVALID_FILE" : "IO_ERROR",
      `${where}: ${path}: ${messageOf(cause)}`,
      { cause },
    );
  }
}
