// Seeded fuzzing of both ends of the worker's protocol. The mock is built with the C++ library's bounds checks.
import { expect } from "chai";
import fc from "fast-check";
import {
  encodeBuild,
  encodeCommand,
  encodeFill,
  encodeKeepPlan,
  encodeLaunch,
  encodeRequest,
  parseAnswer,
} from "#lib/backends/tenstorrent/driver/protocol.js";
import { TenstileError } from "#lib/support/errors.js";
import { expectRejection } from "../support/compare.js";
import { addOnDevice, buildAction, NO_ARGUMENTS, openMock } from "./mock.js";
import { SCALE, vectorProgram } from "./programs.js";

const RUNS = { numRuns: 2000, seed: 1 };

/** `bytes` with some words replaced by awkward ones, or cut short, or both. */
function damaged(bytes) {
  const word = fc.oneof(fc.constantFrom(0, 1, 2, 8, 2 ** 30, 2 ** 31, 2 ** 32 - 1), fc.nat(2 ** 32 - 1));
  const edits = fc.array(fc.tuple(fc.nat(bytes.length / 4 - 1), word), { maxLength: 3 });
  return fc
    .tuple(edits, fc.option(fc.nat(bytes.length), { freq: 2, nil: undefined }))
    .map(([changes, length]) => {
      const copy = Buffer.from(bytes);
      for (const [index, value] of changes) copy.writeUInt32LE(value, 4 * index);
      return copy.subarray(0, length);
    });
}

describe("the worker's protocol", () => {
  let driver;
  const send = (message) => driver.connection.send({ message, timeoutMs: 10_000 });

  beforeEach(async () => {
    driver = await openMock();
  });

  afterEach(() => driver.close());

  it("answers every damaged request, and works afterwards", async () => {
    const { compute, ...layout } = vectorProgram({ columns: 2, rows: 1 }, SCALE);
    const reader = { buffers: [1], common: Uint32Array.of(5), perCore: Uint32Array.of(6, 7) };
    const request = encodeRequest(1, [
      encodeCommand("attach"),
      encodeCommand("allocate", 1, 4, 2, 0),
      encodeBuild(2, { ...layout, reader: "idle", writer: "", compute: { ...compute, source: "" } }),
      encodeLaunch(2, { reader, writer: NO_ARGUMENTS }),
      encodeFill(1, Uint32Array.of(0, 7)),
      encodeKeepPlan(
        3,
        {
          operands: 1,
          temporaries: [{ pageBytes: 4, pages: 1 }],
          launches: [[2, { reader, writer: NO_ARGUMENTS }]],
        },
        () => 4,
      ),
      encodeCommand("runPlan", 3, Uint32Array.of(0, 1)),
      encodeCommand("peek", 1, 0),
      encodeCommand("dropPlan", 3),
      ...["write", "read", "free"].map((name) => encodeCommand(name, 1)),
    ]);
    const codes = new Set();
    for (const message of fc.sample(damaged(request), RUNS))
      codes.add(parseAnswer(await send(message)).error?.code);
    expect([...codes]).to.have.members([undefined, "INTERNAL", "INVALID_ARGUMENT", "OUT_OF_MEMORY"]);
    expect([...(await addOnDevice(driver, await buildAction(driver, "add"), Buffer.of(1), 2))]).to.deep.equal(
      [3],
    );
  });

  it("runs none of a request whose end is malformed", async () => {
    const request = encodeRequest(0, [
      encodeCommand("allocate", 1, 4, 1, 0),
      encodeCommand("launch", 1, 2 ** 32 - 1),
    ]);
    expect(parseAnswer(await send(request)).error.message).to.match(/17179869180 bytes has only 0 left/);
    await driver.wait();
    expect(driver.counters().buffers).to.equal(0);
  });

  it("parses a damaged answer, or refuses it with its own error", async () => {
    const answer = await send(encodeRequest(0, [encodeCommand("attach")]));
    let refusals = 0;
    for (const bytes of fc.sample(damaged(Buffer.concat([answer, Buffer.alloc(-answer.length & 3)])), RUNS)) {
      try {
        parseAnswer(bytes.subarray(0, answer.length));
      } catch (error) {
        expect(error).to.be.instanceOf(TenstileError);
        refusals++;
      }
    }
    expect(refusals).to.be.within(1, RUNS.numRuns - 1);
  });

  it("gives up a worker whose frame claims an absurd length", async () => {
    const liar = {
      command: "/bin/sh",
      args: ["-c", "head -c 24 <&3 >/dev/null; printf %016d 0 >&3; cat <&3"],
    };
    await expectRejection(openMock(liar), "DEVICE_LOST", /answer was too long/);
  });
});
