// The messages to and from a worker. native/worker/protocol.h is the other half.

import { nameOf, numberOf } from "../../../addon/numberings.js";
import { type ErrorCode, expected, TenstileError } from "../../../support/errors.js";
import type {
  BufferId,
  BufferLayout,
  Chip,
  ChipInfo,
  KernelArguments,
  Launch,
  PlanId,
  Program,
  ProgramId,
  WorkerPlan,
} from "./driver.js";

type BufferCommand = "allocate" | "free" | "write" | "read" | "fill" | "peek";
type Command = BufferCommand | "attach" | "build" | "launch" | "wait" | "keepPlan" | "runPlan" | "dropPlan";

const WORD_BYTES = 4;
/** How many zeros come before it, and its length. So only a longer gap of zeros is worth a new run. */
const COUNTS_IN_A_RUN = 2;

const NO_ARGUMENTS: KernelArguments = { buffers: [], common: new Uint32Array(), perCore: new Uint32Array() };

type Field = number | boolean | string | Uint32Array | readonly number[];

function firstWordOf(field: Field): number {
  if (typeof field === "string") return Buffer.byteLength(field);
  return typeof field === "object" ? field.length : Number(field);
}

/** What follows a field's first word. */
function lengthOf(field: Field): number {
  if (typeof field === "string") return Buffer.byteLength(field);
  return typeof field === "object" ? WORD_BYTES * field.length : 0;
}

function writeWord(bytes: Buffer, word: number, at: number): number {
  if (word !== word >>> 0) throw expected("driver", "an unsigned 32-bit integer", word);
  return bytes.writeUInt32LE(word, at);
}

function encodeFields(fields: readonly Field[]): Uint8Array {
  let at = 0;
  const bytes = Buffer.allocUnsafe(
    fields.reduce<number>((sum, field) => sum + WORD_BYTES + lengthOf(field), 0),
  );
  for (const field of fields) {
    at = writeWord(bytes, firstWordOf(field), at);
    if (typeof field === "string") {
      at += bytes.write(field, at);
    } else if (field instanceof Uint32Array) {
      bytes.set(new Uint8Array(field.buffer, field.byteOffset, field.byteLength), at);
      at += field.byteLength;
    } else if (typeof field === "object") {
      for (const word of field) at = writeWord(bytes, word, at);
    }
  }
  return bytes;
}

export function encodeCommand(name: Command, ...fields: Field[]): Uint8Array {
  return encodeFields([numberOf("command", name), ...fields]);
}

export function encodeRequest(chip: number, commands: readonly Uint8Array[]): Uint8Array {
  return Buffer.concat([encodeFields([chip]), ...commands]);
}

function allocationFields(id: BufferId, { pageBytes, pages, memory = "dram" }: BufferLayout): Field[] {
  return [id, pageBytes, pages, numberOf("memory", memory)];
}

export function encodeAllocate(id: BufferId, layout: BufferLayout): Uint8Array {
  return encodeCommand("allocate", ...allocationFields(id, layout));
}

/** A small tensor's tiles are mostly padding, so they go as runs of words with the number of zeros before each. */
export function encodeFill(id: BufferId, words: Uint32Array): Uint8Array {
  const runs: Field[] = [];
  let [end, length] = [0, 0];
  for (let start = 0; start < words.length; start++) {
    if (words[start] === 0) continue;
    const zeros = start - end;
    end = endOfRun(words, start);
    runs.push(zeros, words.subarray(start, end));
    length += COUNTS_IN_A_RUN + end - start;
    start = end;
  }
  return encodeFields([numberOf("command", "fill"), id, length, ...runs]);
}

function endOfRun(words: Uint32Array, start: number): number {
  let last = start;
  for (let at = start; at < words.length && at <= last + COUNTS_IN_A_RUN + 1; at++)
    if (words[at] !== 0) last = at;
  return last + 1;
}

export function encodeBuild(id: ProgramId, program: Program): Uint8Array {
  const { cores, circularBuffers, semaphores, reader, writer, compute } = program;
  const buffers = circularBuffers.flatMap(({ index, format, tiles, unpackToDst = false }) => {
    return [index, numberOf("tileFormat", format), tiles, unpackToDst];
  });
  const computeFields = compute
    ? [true, compute.source, numberOf("fidelity", compute.fidelity), compute.dst32, compute.fullSync]
    : [false];
  const layout = [cores.columns, cores.rows, circularBuffers.length, ...buffers, semaphores];
  const constants = (["reader", "writer", "compute"] as const).map((role) =>
    Uint32Array.from(program.compileArguments?.[role] ?? []),
  );
  return encodeCommand("build", id, ...layout, reader, writer, ...computeFields, ...constants);
}

function launchFields(id: ProgramId, launch: Launch): Field[] {
  const { reader, writer, compute = NO_ARGUMENTS, name = "", outputs = [] } = launch;
  const fields = [reader, writer, compute].flatMap(({ buffers, common, perCore, addressesAt = [] }) => [
    buffers,
    common,
    perCore,
    addressesAt,
  ]);
  return [id, ...fields, name, outputs];
}

export function encodeLaunch(id: ProgramId, launch: Launch): Uint8Array {
  return encodeCommand("launch", ...launchFields(id, launch));
}

/** `newId` names each temporary. */
export function encodeKeepPlan(id: PlanId, plan: WorkerPlan, newId: () => BufferId): Uint8Array {
  const { operands, temporaries, launches } = plan;
  return encodeFields([
    ...[numberOf("command", "keepPlan"), id, operands],
    ...[temporaries.length, ...temporaries.flatMap((layout) => allocationFields(newId(), layout))],
    ...[launches.length, ...launches.flatMap(([program, launch]) => launchFields(program, launch))],
  ]);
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
  readonly #bytes: Buffer;
  #at = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  get #left(): number {
    return this.#bytes.length - this.#at;
  }

  /** Gives where the field starts. */
  #take(count: number): number {
    if (count > this.#left) throw malformed(`a field of ${count} bytes has only ${this.#left} left`);
    this.#at += count;
    return this.#at - count;
  }

  word(): number {
    return this.#bytes.readUInt32LE(this.#take(WORD_BYTES));
  }

  wide(): number {
    return this.word() + this.word() * 2 ** 32;
  }

  text(): string {
    return this.#bytes.toString("utf8", this.#take(this.word()), this.#at);
  }

  choice<Choice>(lookUp: (number: number) => Choice | undefined): Choice {
    const number = this.word();
    const chosen = lookUp(number);
    if (chosen === undefined) throw malformed(`there is no choice ${number}`);
    return chosen;
  }

  optional<Item>(parse: () => Item): Item | undefined {
    return this.choice((number) => [false, true][number]) ? parse() : undefined;
  }

  list<Item>(parse: () => Item): Item[] {
    const items = [];
    for (let left = this.word(); left > 0; left--) items.push(parse());
    return items;
  }

  end(): void {
    if (this.#left > 0) throw malformed(`${this.#left} bytes follow its end`);
  }
}

function parseDescription(parser: Parser): Description {
  const processId = parser.word();
  const info = {
    chip: parser.choice((number) => nameOf("chip", number)) as Chip,
    grid: { columns: parser.word(), rows: parser.word() },
    nocColumns: parser.list(() => parser.word()),
    nocRows: parser.list(() => parser.word()),
    l1Bytes: parser.wide(),
    dramBytes: parser.wide(),
    sdkVersion: parser.text(),
    l1Banks: parser.word(),
    coresNearDram: parser.list(() => ({ column: parser.word(), row: parser.word() })),
  };
  return { processId, info: { ...info, dramBanks: info.coresNearDram.length } };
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
