import { randomBytes } from "node:crypto";
import { expect } from "chai";
import fc from "fast-check";
import { expectRejection } from "../support/compare.js";
import { addOnDevice, buildAction, NO_ARGUMENTS, openMock, perform } from "./mock.js";

describe("a worker's driver", () => {
  let driver;
  let add;

  beforeEach(async () => {
    driver = await openMock();
    add = await buildAction(driver, "add");
  });

  afterEach(() => driver.close());

  it("describes its chip", () => {
    expect(driver.info).to.deep.equal({
      chip: "blackhole",
      grid: { columns: 2, rows: 1 },
      nocColumns: [1, 2],
      nocRows: [5],
      l1Bytes: 1024,
      l1Banks: 2,
      dramBytes: 2 ** 33,
      dramBanks: 1,
      coresNearDram: [{ column: 1, row: 0 }],
      sdkVersion: "mock",
    });
  });

  it("moves bytes both ways as the shared memory grows and shrinks", async () => {
    for (const size of [1, 5000, 65 << 20, 3, 66 << 20]) {
      const bytes = Buffer.alloc(size, randomBytes(251));
      const buffer = driver.allocate(size, 1);
      await driver.write(buffer, bytes);
      await driver.write(driver.allocate(1, 1), Uint8Array.of(~bytes[0]));
      const into = Buffer.alloc(size + 2);
      await driver.read(buffer, into.subarray(1, -1));
      expect(into.equals(Buffer.concat([Buffer.of(0), bytes, Buffer.of(0)]))).to.equal(true);
    }
  });

  it("fills small buffers and reads their starts, whatever their zeros", async () => {
    const words = fc.array(fc.oneof(fc.constant(0), fc.constant(0), fc.nat(2 ** 32 - 1)), {
      minLength: 1,
      size: "medium",
    });
    for (const lists of fc.sample(fc.array(words, { minLength: 1, maxLength: 3 }), {
      numRuns: 100,
      seed: 1,
    })) {
      const parts = lists.map((list, index) => {
        const buffer = driver.allocate(4, list.length);
        driver.fill(buffer, new Uint32Array(list.length).fill(1));
        driver.fill(buffer, Uint32Array.from(list));
        return { buffer, bytes: 4 * list.slice(index).length };
      });
      const wanted = lists.flatMap((list, index) => list.slice(0, parts[index].bytes / 4));
      expect([...new Uint32Array((await driver.peek(parts)).buffer)]).to.deep.equal(wanted);
    }
  });

  it("refuses to fill or read past the end of a small buffer", async () => {
    const buffer = driver.allocate(4, 2);
    await expectRejection(
      driver.peek([{ buffer, bytes: 9 }]),
      "INVALID_ARGUMENT",
      /9 bytes from a buffer of 8/,
    );
    driver.fill(buffer, Uint32Array.of(0, 0, 1));
    await expectRejection(driver.wait(), "INVALID_ARGUMENT", /past its buffer of 8/);
  });

  it("keeps overlapping calls in order", async () => {
    const amounts = Array.from({ length: 50 }, (_, index) => index);
    const results = await Promise.all(
      amounts.map((amount) => addOnDevice(driver, add, Buffer.of(7), amount)),
    );
    expect(results.map(([byte]) => byte - 7)).to.deep.equal(amounts);
  });

  it("skips all but the frees after a failure, and stays usable", async () => {
    const earlier = driver.allocate(4, 1);
    driver.free(driver.allocate(4096, 1 << 20));
    const skipped = driver.allocate(4, 1);
    driver.free(earlier);
    const into = Buffer.of(1, 2, 3, 4);
    await expectRejection(driver.read(skipped, into), "OUT_OF_MEMORY", /The mock is full/);
    expect([...into]).to.deep.equal([1, 2, 3, 4]);
    expect(driver.counters().buffers).to.equal(0);
    expect([...(await addOnDevice(driver, add, into, 1))]).to.deep.equal([2, 3, 4, 5]);
  });

  it("refuses a transfer of the wrong size", async () => {
    await expectRejection(
      driver.write(driver.allocate(4, 2), Buffer.alloc(9)),
      "INVALID_ARGUMENT",
      /9 bytes.* 8/,
    );
  });

  it("refuses a launch with a freed buffer, an unknown program or uneven arguments", async () => {
    const freed = driver.allocate(4, 1);
    driver.free(freed);
    for (const [program, reader, reason] of [
      [add, { buffers: [freed] }, /was freed/],
      [999, {}, /never built/],
      [add, { perCore: new Uint32Array(3) }, /3 run-time arguments.* 2 cores/],
    ]) {
      driver.launch(program, { reader: { ...NO_ARGUMENTS, ...reader }, writer: NO_ARGUMENTS });
      await expectRejection(driver.wait(), "INVALID_ARGUMENT", reason);
    }
  });

  it("refuses a size that 32 bits cannot hold", () => {
    expect(() => driver.allocate(4096, 2 ** 32)).to.throw(/4294967296/);
  });

  it("is not blocked by a long log", async () => {
    await perform(driver, "chatter");
    await expectRejection(perform(driver, "crash"), "DEVICE_LOST", /^(?!.*line 40000).*line 49999\n/s);
  });

  it("finishes earlier calls at close, and refuses later ones", async () => {
    const earlier = driver.write(driver.allocate(4, 1), Buffer.alloc(4));
    await Promise.all([earlier, driver.close()]);
    await expectRejection(driver.wait(), "DEVICE_CLOSED");
  });
});
