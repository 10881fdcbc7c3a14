// The messages to and from a worker. native/worker/protocol.h is the other half.

import { type ErrorCode, expected, TenstileError } from "../errors.js";
import type { ChipInfo, KernelArguments, Launch, Program, ProgramId } from "./driver.js";

// Each list is in the order of its C++ twin.
const COMMANDS = ["attach", "allocate", "free", "write", "read", "build", "launch", "wait"] as const;
const CHIPS = ["wormhole", "blackhole"] as const;
const FORMATS = ["f32", "bf16", "i32", "u32", "bfp8_b"] as const;
const FIDELITIES = ["LoFi", "HiFi2", "HiFi3", "HiFi4"] as const;

const NO_ARGUMENTS: KernelArguments = { buffers: [], common: new Uint32Array(), perCore: new Uint32Array() };

type Field = number | boolean | string | Uint32Array;

function word(value: number): Uint8Array {
  if (value !== value >>> 0) throw expected("driver", "an unsigned 32-bit integer", value);
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

function encodeField(field: Field): Uint8Array[] {
  if (typeof field === "string") return [word(Buffer.byteLength(field)), Buffer.from(field)];
  if (typeof field !== "object") return [word(Number(field))];
  return [word(field.length), new Uint8Array(field.buffer, field.byteOffset, field.byteLength)];
}

export function encodeCommand(name: (typeof COMMANDS)[number], ...fields: Field[]): Uint8Array {
  return Buffer.concat([COMMANDS.indexOf(name), ...fields].flatMap(encodeField));
}

export function encodeRequest(chip: number, commands: readonly Uint8Array[]): Uint8Array {
  return Buffer.concat([word(chip), ...commands]);
}

export function encodeBuild(id: ProgramId, program: Program): Uint8Array {
  const { cores, circularBuffers, semaphores, reader, writer, compute } = program;
  const buffers = circularBuffers.flatMap(({ index, format, tiles, unpackToDst = false }) => {
    return [index, FORMATS.indexOf(format), tiles, unpackToDst];
  });
  const computeFields = compute
    ? [true, compute.source, FIDELITIES.indexOf(compute.fidelity), compute.dst32, compute.fullSync]
    : [false];
  const layout = [cores.columns, cores.rows, circularBuffers.length, ...buffers, semaphores];
  return encodeCommand("build", id, ...layout, reader, writer, ...computeFields);
}

export function encodeLaunch(id: ProgramId, { reader, writer, compute = NO_ARGUMENTS }: Launch): Uint8Array {
  const fields = [reader, writer, compute].flatMap(({ buffers, common, perCore }) => {
    return [Uint32Array.from(buffers), common, perCore];
  });
  return encodeCommand("launch", id, ...fields);
}

export interface Description {
  readonly processId: number;
  readonly info: ChipInfo;
}

export interface Answer {
  readonly error?: TenstileError;
  readonly description?: Description;
  readonly counters: Readonly<Record<string, number>>;
}

function malformed(reason: string): TenstileError {
  return new TenstileError("INTERNAL", `The worker gave a malformed answer: ${reason}`);
}

class Parser {
  #rest: Buffer;

  constructor(bytes: Buffer) {
    this.#rest = bytes;
  }

  #take(count: number): Buffer {
    const rest = this.#rest;
    if (count > rest.length) throw malformed(`a field of ${count} bytes has only ${rest.length} left`);
    this.#rest = rest.subarray(count);
    return rest.subarray(0, count);
  }

  word(): number {
    return this.#take(4).readUInt32LE();
  }

  wide(): number {
    return Number(this.#take(8).readBigUInt64LE());
  }

  text(): string {
    return this.#take(this.word()).toString();
  }

  oneOf<Choice>(choices: readonly Choice[]): Choice {
    const index = this.word();
    if (index >= choices.length) throw malformed(`there is no choice ${index}`);
    return choices[index];
  }

  optional<Item>(parse: () => Item): Item | undefined {
    return this.oneOf([false, true]) ? parse() : undefined;
  }

  list<Item>(parse: () => Item): Item[] {
    const items = [];
    for (let left = this.word(); left > 0; left--) items.push(parse());
    return items;
  }

  end(): void {
    if (this.#rest.length > 0) throw malformed(`${this.#rest.length} bytes follow its end`);
  }
}

function parseDescription(parser: Parser): Description {
  return {
    processId: parser.word(),
    info: {
      chip: parser.oneOf(CHIPS),
      grid: { columns: parser.word(), rows: parser.word() },
      nocColumns: parser.list(() => parser.word()),
      nocRows: parser.list(() => parser.word()),
      l1Bytes: parser.wide(),
      dramBytes: parser.wide(),
      sdkVersion: parser.text(),
    },
  };
}

export function parseAnswer(bytes: Buffer): Answer {
  const parser = new Parser(bytes);
  const answer = {
    error: parser.optional(() => new TenstileError(parser.text() as ErrorCode, parser.text())),
    description: parser.optional(() => parseDescription(parser)),
    counters: Object.fromEntries(parser.list(() => [parser.text(), parser.wide()])),
  };
  parser.end();
  return answer;
}
