// The page of DRAM in which kernels report an index that is out of range.

import { expected } from "../../../support/errors.js";
import { type BufferId, type Driver, type Peek, TILE_BYTES } from "../driver/driver.js";

const PAGE_BYTES = TILE_BYTES.f32;
/** Whether there was a fault, the index, and the length that it is not within. */
const REPORT_WORDS = 3;

/** As `Fault` of kernels/dataflow/pieces.h numbers them. */
const FAULTS: readonly ((index: number, length: number) => Error)[] = [
  (index, length) =>
    expected("gather or scatter", `an index from ${-length} to ${length - 1}`, index, "OUT_OF_RANGE"),
  (block, blocks) => expected("attention", `a block from 0 to ${blocks - 1}`, block, "OUT_OF_RANGE"),
];

export class FaultReport {
  readonly id: BufferId;
  readonly peek: Peek;
  readonly #driver: Driver;

  private constructor(driver: Driver) {
    this.#driver = driver;
    this.id = driver.allocate(PAGE_BYTES, 1);
    this.peek = { buffer: this.id, bytes: REPORT_WORDS * Int32Array.BYTES_PER_ELEMENT };
  }

  static async create(driver: Driver): Promise<FaultReport> {
    const report = new FaultReport(driver);
    report.clear();
    await driver.wait();
    return report;
  }

  /** Takes bytes that start with what `peek` read, and throws if they report a fault. */
  check({ buffer, byteOffset }: Uint8Array): void {
    const [raised, index, length] = new Int32Array(buffer, byteOffset, REPORT_WORDS);
    if (raised) throw FAULTS[raised - 1](index, length);
  }

  /** For after any run that failed, since a kernel may have reported before something else went wrong. */
  clear(): void {
    this.#driver.fill(this.id, new Uint32Array());
  }
}
