// What a launch does, worked out from its sizes. test/tenstorrent/model.test.js holds it to the emulator's counters.
import type { Fidelity } from "../../../drivers/driver.js";
import type { Kernel } from "../../../schedule/kernel.js";
import type { ComputeCode } from "../compute.js";
import { bytesIn, storageOf } from "../storage.js";
import type { Walk } from "../walk.js";
import { bytesMoved, bytesOfIndices, bytesReadFor } from "./traffic.js";

/** The part that depends on the kind of kernel. All but `readBytes` is of the first core, which has the most. */
export interface HeadWork {
  /** By the readers, from DRAM. */
  readonly readBytes: number;
  /** Over the NoC. By default an even share of what is read. */
  readonly receivedBytes?: number;
  readonly tileProducts?: number;
  readonly vectorInstructions?: number;
  /** How often it computes the head's input, and the body. The latter is by default its share of the output. */
  readonly inputTiles?: number;
  readonly outputTiles?: number;
}

export interface Work {
  readonly dramReadBytes: number;
  readonly dramWrittenBytes: number;
  /** Of the busiest core, on whichever of its links carries most. */
  readonly nocBytes: number;
  /** Of the busiest core, as is the next. */
  readonly tileProducts: number;
  readonly vectorInstructions: number;
  readonly fidelity: Fidelity;
}

export function workOf(
  { head, body, output }: Kernel,
  { shares }: Walk,
  headWork: HeadWork,
  code: ComputeCode | undefined,
  fidelity: Fidelity,
): Work {
  const cores = shares.filter(({ count }) => count > 0).length;
  const { readBytes, receivedBytes = readBytes / cores, tileProducts = 0, vectorInstructions = 0 } = headWork;
  const { inputTiles = 0, outputTiles = shares[0].count } = headWork;
  const readByWriters = (head ? bytesReadFor(body) : 0) + bytesOfIndices(output);
  const dramWrittenBytes = output.buffer.isBfp8 ? bytesIn(storageOf(output.buffer)) : bytesMoved(output);
  const { Input = 0, Body = 0 } = code?.instructions ?? {};
  return {
    dramReadBytes: readBytes + readByWriters,
    dramWrittenBytes,
    nocBytes: Math.floor(Math.max(receivedBytes, readByWriters / cores, dramWrittenBytes / cores)),
    tileProducts,
    vectorInstructions: vectorInstructions + inputTiles * Input + outputTiles * Body,
    fidelity,
  };
}
