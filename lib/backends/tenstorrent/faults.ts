// The page of DRAM in which kernels report an index that is out of range.
import { type BufferId, type Driver, TILE_BYTES } from "../../drivers/driver.js";
import { expected } from "../../errors.js";

const PAGE_BYTES = TILE_BYTES.f32;

export class FaultReport {
  readonly id: BufferId;
  readonly #driver: Driver;

  private constructor(driver: Driver) {
    this.#driver = driver;
    this.id = driver.allocate(PAGE_BYTES, 1);
  }

  static async create(driver: Driver): Promise<FaultReport> {
    const report = new FaultReport(driver);
    await report.#clear();
    return report;
  }

  /** Sends what the driver has queued, and throws if any of it reported a fault. */
  async check(): Promise<void> {
    const page = new Int32Array(PAGE_BYTES / Int32Array.BYTES_PER_ELEMENT);
    await this.#driver.read(this.id, new Uint8Array(page.buffer));
    const [raised, index, length] = page;
    if (!raised) return;
    await this.#clear();
    throw expected("gather or scatter", `an index from ${-length} to ${length - 1}`, index, "OUT_OF_RANGE");
  }

  #clear(): Promise<void> {
    return this.#driver.write(this.id, new Uint8Array(PAGE_BYTES));
  }
}
