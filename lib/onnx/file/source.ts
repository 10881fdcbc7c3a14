// Where a model's bytes, and those of its external data, come from.

import { realpath } from "node:fs/promises";
import { dirname, join, normalize, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { isAnyArrayBuffer } from "node:util/types";
import { onFile, readAt, withFile } from "../../files/reading.js";
import { isInnerPath } from "../../hub/source.js";
import { expected, TenstileError } from "../../support/errors.js";
import { copyToHost } from "../../tensor/encoding.js";
import type { ReadExternal } from "./weights.js";

/** A path, or the bytes of an ONNX file. */
export type ModelSource = string | URL | Uint8Array | ArrayBufferLike;

/** The contents of the file that a model names as `path`, or the path of another file that has them. */
export interface ExternalData {
  readonly path: string;
  readonly data: string | Uint8Array | ArrayBufferLike;
}

export interface Source {
  /** What errors call it. */
  readonly name: string;
  readonly bytes: Uint8Array;
  readonly readExternal: ReadExternal;
}

/** Protobuf's own limit. Larger models keep their weights as external data. */
const LARGEST_FILE = 2 ** 31 - 1;
const WHERE = "InferenceSession.create";

export async function openSource(model: ModelSource, given: readonly ExternalData[] = []): Promise<Source> {
  const path = model instanceof URL ? fileURLToPath(model) : model;
  const name = typeof path === "string" ? path : "the ONNX model";
  const checkSize = (size: number): number => {
    if (size <= LARGEST_FILE) return size;
    throw new TenstileError("INVALID_FILE", `${name}: an ONNX file has at most ${LARGEST_FILE} bytes`);
  };

  async function readExternal(location: string, offset: number, length: number): Promise<ArrayBuffer> {
    const checkRange = (size: number): number => {
      if (Number.isSafeInteger(offset) && offset >= 0 && offset + length <= size) return length;
      const problem = `the external data ${location} has ${size} bytes, and no ${length} from ${offset}`;
      throw new TenstileError("INVALID_FILE", `${name}: ${problem}`);
    };
    const data = given.find((each) => normalize(each.path) === normalize(location))?.data;
    if (typeof data === "string") return readPart(data, offset, checkRange);
    if (data) return copyToHost(bytesIn(data).subarray(offset, offset + checkRange(data.byteLength)));
    if (typeof path === "string") return readPart(await besideModel(path, location), offset, checkRange);
    const advice = "Give the model's path, or the option externalData";
    throw new TenstileError("INVALID_FILE", `${name}: it has external data in ${location}. ${advice}`);
  }

  const bytes = bytesIn(typeof path === "string" ? await readPart(path, 0, checkSize) : path);
  checkSize(bytes.length);
  return { name, bytes, readExternal };
}

function bytesIn(data: unknown): Uint8Array {
  if (isAnyArrayBuffer(data)) return new Uint8Array(data);
  if (data instanceof Uint8Array) return data;
  throw expected(WHERE, "a path or bytes", data);
}

function readPart(path: string, offset: number, lengthFor: (size: number) => number): Promise<ArrayBuffer> {
  return withFile(WHERE, path, (file, { size }) =>
    onFile(WHERE, path, () => readAt(file, offset, lengthFor(size))),
  );
}

/** In the Hub's cache both files are links into one other folder, so the model's real folder counts too. */
async function besideModel(model: string, location: string): Promise<string> {
  if (isInnerPath(normalize(location))) {
    const resolved = (path: string): Promise<string> => onFile(WHERE, path, (name) => realpath(name));
    const path = await resolved(join(dirname(model), location));
    const folders = [await resolved(dirname(model)), dirname(await resolved(model))];
    if (folders.some((folder) => path.startsWith(join(folder, sep)))) return path;
  }
  throw expected(model, "external data inside the model's folder", location, "INVALID_FILE");
}
