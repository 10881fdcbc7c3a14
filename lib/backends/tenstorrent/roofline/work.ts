// What a launch does, worked out from its sizes. test/tenstorrent/model.test.js holds it to the emulator's counters.

import type { ComputeCode } from "../codegen/compute.js";
import type { Chip, Fidelity } from "../driver/driver.js";
import { repeatingBuffers, type Stream } from "../lower/streams.js";
import { ACROSS, DOWN, turnsOf } from "../lower/walk.js";
import { storageOf } from "../storage.js";
import { streamInstructions } from "./instructions.js";
import {
  bytesMoved,
  bytesOf,
  type Traffic,
  tilesOf,
  totalTraffic,
  trafficOf,
  trafficOfIndices,
} from "./traffic.js";
import { NO_VECTOR_WORK, repeated, sweepOf, together, type VectorWork, vectorWork } from "./vector.js";

/** The part of what is read from DRAM that cores take from a bank beside them, and nowhere else. */
export interface ByBank {
  readonly bytes: number;
  /** If every bank gave as much as the fullest. */
  readonly evenedBytes: number;
}

/** What a reader does besides any stream. Its traffic is that of all cores, and the rest of the busiest. */
export interface ReaderWork extends Traffic {
  readonly byBank?: ByBank;
  readonly instructions: number;
  /** Over the NoC. By default an even share of what is read. */
  readonly nocBytes?: number;
  /** The part of that which is multicast. */
  readonly multicastBytes?: number;
}

/** The part that depends on the kind of kernel, on the busiest core. */
export interface AnchorWork {
  readonly reader?: ReaderWork;
  readonly tileProducts?: number;
  /** In which the math thread waits, for the packer or for other cores. */
  readonly stalledClocks?: number;
  /** For those products. */
  readonly unpackedBytes?: number;
  readonly vector?: VectorWork;
  /** By default its share of the output's walk. */
  readonly outputTiles?: number;
}

/** All but the traffic of buffers is of the busiest core. */
export interface Work {
  readonly dramReadBytes: number;
  readonly dramWrittenBytes: number;
  readonly byBank?: ByBank;
  readonly l1ReadBytes: number;
  readonly l1WrittenBytes: number;
  /** What crosses the chip on the readers' NoC, or on the writers' if that is more. */
  readonly crossingBytes: number;
  /** On whichever of its links carries most. */
  readonly nocBytes: number;
  readonly multicastBytes: number;
  readonly readerInstructions: number;
  readonly writerInstructions: number;
  readonly unpackedBytes: number;
  readonly tileProducts: number;
  readonly stalledClocks: number;
  readonly fidelity: Fidelity;
  readonly vector: VectorWork;
}

export interface Launch {
  readonly read?: Stream;
  readonly written: Stream;
  readonly anchor: AnchorWork;
  readonly code?: ComputeCode;
  readonly fidelity: Fidelity;
}

/** In kernels/compute/broadcast.h. */
const REPEATING = [
  [DOWN, vectorWork(40, 0)],
  [ACROSS, sweepOf(152)],
] as const;

export function workOf({ read, written, anchor, code, fidelity }: Launch, chip: Chip): Work {
  const { shares } = written.walk;
  const cores = shares.filter(({ count }) => count > 0).length;
  const { tileProducts = 0, stalledClocks = 0, unpackedBytes = 0, outputTiles = shares[0].count } = anchor;
  const readTiles = read?.walk.shares[0].count ?? 0;
  const readers = [anchor.reader ?? [], read ? readerWorkOf(read, chip) : []].flat();
  const ofReader = (part: (work: ReaderWork) => number): number =>
    readers.reduce((sum, work) => sum + part(work), 0);
  const output = written.output as NonNullable<Stream["output"]>;
  const readByReaders = totalTraffic(readers);
  const readByWriters = totalTraffic([...trafficOfOperands(written), ...trafficOfIndices(output)]);
  const { access } = output;
  const stored = trafficOf(
    access,
    access.buffer.format ? tilesOf(access) * storageOf(access.buffer).pageBytes : bytesMoved(output),
  );
  const byBank = anchor.reader?.byBank;
  const vector = together(
    anchor.vector ?? NO_VECTOR_WORK,
    repeated(readTiles, together(code?.work.Prologue ?? NO_VECTOR_WORK, repeatingWork(read))),
    repeated(outputTiles, together(code?.work.Body ?? NO_VECTOR_WORK, repeatingWork(written))),
  );
  return {
    dramReadBytes: readByReaders.dramBytes + readByWriters.dramBytes,
    dramWrittenBytes: stored.dramBytes,
    byBank,
    l1ReadBytes: readByReaders.l1Bytes + readByWriters.l1Bytes,
    l1WrittenBytes: stored.l1Bytes,
    crossingBytes: Math.max(
      bytesOf(readByReaders) - (byBank?.bytes ?? 0),
      bytesOf(readByWriters) + bytesOf(stored),
    ),
    nocBytes: Math.floor(
      Math.max(
        ofReader((reader) => reader.nocBytes ?? bytesOf(reader) / cores),
        bytesOf(readByWriters) / cores,
        bytesOf(stored) / cores,
      ),
    ),
    multicastBytes: ofReader(({ multicastBytes = 0 }) => multicastBytes),
    readerInstructions: ofReader(({ instructions }) => instructions),
    writerInstructions: streamInstructions(written, outputTiles, chip),
    unpackedBytes: unpackedBytes + vector.loadedBytes,
    tileProducts,
    stalledClocks,
    fidelity,
    vector,
  };
}

/** A walk may visit each tile more than once. */
function readerWorkOf(stream: Stream, chip: Chip): ReaderWork {
  const { walk } = stream;
  const visits = turnsOf(walk.loops.filter(({ step }) => step === 0));
  return {
    ...totalTraffic(trafficOfOperands(stream), visits),
    instructions: streamInstructions(stream, walk.shares[0].count, chip),
  };
}

function trafficOfOperands({ operands }: Stream): Traffic[] {
  return operands.flatMap((route) => [
    trafficOf(route.access, bytesMoved(route)),
    ...trafficOfIndices(route),
  ]);
}

function repeatingWork(stream: Stream | undefined): VectorWork {
  const buffersAlong = (axis: number): number =>
    stream ? repeatingBuffers([stream], axis).toString(2).replaceAll("0", "").length : 0;
  return together(...REPEATING.map(([axis, work]) => repeated(buffersAlong(axis), work)));
}
