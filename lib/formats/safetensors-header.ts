// The header of a safetensors file: 8 bytes of length, then JSON that gives each tensor's type and place.

import { LFS_POINTER, Malformed } from "../files/reading.js";
import { DTYPES, type DType } from "../ir/dtype.js";
import { bytesOf, formatType, MAX_RANK, type TensorType } from "../ir/shape.js";
import { isPlainObject } from "../support/arguments.js";

export const LENGTH_BYTES = 8;
const METADATA = "__metadata__";
/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;

/** C128 is ours alone: the format has no name for it yet. */
const NAMES: Readonly<Record<DType, string>> = {
  bool: "BOOL",
  u8: "U8",
  i8: "I8",
  u16: "U16",
  i16: "I16",
  u32: "U32",
  i32: "I32",
  u64: "U64",
  i64: "I64",
  f8e4m3: "F8_E4M3",
  f8e5m2: "F8_E5M2",
  f16: "F16",
  bf16: "BF16",
  f32: "F32",
  f64: "F64",
  c64: "C64",
  c128: "C128",
};
const DTYPE_NAMED = new Map<unknown, DType>(
  Object.entries(NAMES).map(([dtype, name]) => [name, dtype as DType]),
);

export interface Entry {
  readonly name: string;
  readonly type: TensorType;
  /** From the end of the header. */
  readonly start: number;
}

/** What a file says about itself, such as `{ format: "pt" }`. */
export type Metadata = Readonly<Record<string, string>>;

/** How other kinds of file begin, in lower case. */
const IMPOSTORS: readonly [openings: string[], what: string][] = [
  [[LFS_POINTER], 'a Git LFS pointer, not the weights. Fetch them with "git lfs pull"'],
  [["pk\x03\x04", "\x80\x02"], "a zip or pickle, such as a PyTorch checkpoint. Convert it to safetensors"],
  [["gguf"], "a GGUF file. Use the model's safetensors"],
  [["<!doctype", "<html", "<?xml"], "a web page, probably from a download that failed"],
];

/** The header's length, given the file's first bytes. */
export function headerLength(opening: Buffer, fileBytes: number): number {
  if (fileBytes < LENGTH_BYTES) throw new Malformed(`it is cut short, at ${fileBytes} bytes`);
  const length = opening.readBigUInt64LE();
  if (length <= MAX_HEADER_BYTES && length <= fileBytes - LENGTH_BYTES) return Number(length);

  const text = opening.toString("latin1").trimStart().toLowerCase();
  const impostor = IMPOSTORS.find(([openings]) => openings.some((start) => text.startsWith(start)));
  if (impostor) throw new Malformed(`it is ${impostor[1]}`);
  if (length > MAX_HEADER_BYTES)
    throw new Malformed(`it claims a header of ${length} bytes, and the limit is ${MAX_HEADER_BYTES}`);
  throw new Malformed(`it is cut short: its header needs ${length} bytes, and the file has ${fileBytes}`);
}

export function parseHeader(
  header: Uint8Array,
  dataBytes: number,
): { entries: Entry[]; metadata?: Metadata } {
  const { [METADATA]: metadata, ...tensors } = parseJson(header);
  const entries = Object.entries(tensors).map(([name, fields]) => parseEntry(name, fields, dataBytes));

  const inFileOrder = entries.filter(({ type }) => bytesOf(type) > 0).sort((a, b) => a.start - b.start);
  for (const [i, { name, start }] of inFileOrder.entries()) {
    const before = inFileOrder[i - 1];
    if (before && start < before.start + bytesOf(before.type)) {
      throw new Malformed(`the offsets of ${quote(before.name)} and ${quote(name)} overlap`);
    }
  }
  return { entries, metadata: isPlainObject(metadata) ? asStrings(metadata) : undefined };
}

/** The format allows only strings there, but some writers put numbers or objects. */
function asStrings(fields: Record<string, unknown>): Metadata {
  const asString = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, asString(value)]));
}

function parseJson(header: Uint8Array): Record<string, unknown> {
  let parsed: unknown;
  try {
    parsed = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(header));
  } catch {
    throw new Malformed("its header is not JSON in UTF-8");
  }
  if (isPlainObject(parsed)) return parsed;
  throw new Malformed("its header is not a JSON object");
}

function isCounts(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((count) => Number.isSafeInteger(count) && count >= 0);
}

function quote(text: unknown): string {
  return String(JSON.stringify(text)).slice(0, 200);
}

function parseEntry(name: string, fields: unknown, dataBytes: number): Entry {
  const problem = (what: string): Malformed => new Malformed(`tensor ${quote(name)} ${what}`);
  const { dtype: dtypeName, shape, data_offsets: offsets } = isPlainObject(fields) ? fields : {};
  const dtype = DTYPE_NAMED.get(dtypeName);
  if (!dtype)
    throw problem(
      typeof dtypeName === "string" ? `has the unsupported dtype ${quote(dtypeName)}` : "has no dtype",
    );
  if (!isCounts(shape) || shape.length > MAX_RANK)
    throw problem(`has no shape of at most ${MAX_RANK} whole numbers`);
  if (!isCounts(offsets) || offsets.length !== 2) throw problem("has no pair of offsets");

  const type = { dtype, shape: shape.map(Math.abs) };
  const [start, end] = offsets;
  if (end - start !== bytesOf(type)) {
    throw problem(`is ${formatType(type)}, of ${bytesOf(type)} bytes, but its offsets span ${end - start}`);
  }
  if (end > dataBytes)
    throw problem(`ends at offset ${end}, past the ${dataBytes} bytes of data: is the file cut short?`);
  return { name, type, start };
}

/** The widest dtypes go first, so that every tensor is aligned for readers that map the file. */
export function inDataOrder<Item extends { readonly type: TensorType }>(tensors: readonly Item[]): Item[] {
  return tensors.toSorted((a, b) => DTYPES[b.type.dtype].bytes - DTYPES[a.type.dtype].bytes);
}

/** The length and the header, padded so that the data is aligned. It names the tensors in the order given. */
export function formatHeader(tensors: readonly Omit<Entry, "start">[], metadata?: Metadata): Buffer {
  let end = 0;
  const offsets = new Map<string, number[]>();
  for (const { name, type } of inDataOrder(tensors)) {
    if (name === METADATA || !name.isWellFormed())
      throw new Malformed(`the format cannot name a tensor ${quote(name)}`);
    offsets.set(name, [end, end + bytesOf(type)]);
    end += bytesOf(type);
  }
  const fields = tensors.map(({ name, type: { dtype, shape } }) => [
    name,
    { dtype: NAMES[dtype], shape, data_offsets: offsets.get(name) },
  ]);
  const json = Buffer.from(JSON.stringify(Object.fromEntries([[METADATA, metadata], ...fields])));
  const length = Math.ceil(json.length / LENGTH_BYTES) * LENGTH_BYTES;
  if (length > MAX_HEADER_BYTES)
    throw new Malformed(`its header would take ${length} bytes, and the limit is ${MAX_HEADER_BYTES}`);
  const header = Buffer.alloc(LENGTH_BYTES + length, " ");
  header.writeBigUInt64LE(BigInt(length));
  json.copy(header, LENGTH_BYTES);
  return header;
}
