// Plans that the worker keeps, their traces, and buffers in L1.
import { expect } from "chai";
import fc from "fast-check";
import { expectRejection } from "../support/compare.js";
import { Card, onEachBackend } from "../tenstorrent/card.js";
import { NO_ARGUMENTS } from "./mock.js";
import { copyProgram, fillDram, rollCallProgram, SCALE, vectorProgram } from "./programs.js";

const CORES = { columns: 2, rows: 1 };
const PAGE_BYTES = 4096;
/** The second core's page is past a whole round of any chip's banks. */
const PAGES_USED = Uint32Array.of(70, 131);
const PAGES = 132;
const LAYOUT = { pageBytes: PAGE_BYTES, pages: PAGES };

const inL1 = (source) => source.replace("InterleavedAddrGen<true>", "InterleavedAddrGen<false>");

function launchOf(from, to, factor = 1) {
  return {
    reader: { ...NO_ARGUMENTS, buffers: [from], perCore: PAGES_USED },
    writer: { ...NO_ARGUMENTS, buffers: [to], perCore: PAGES_USED },
    compute: { ...NO_ARGUMENTS, common: new Uint32Array(Float32Array.of(factor).buffer) },
  };
}

/** Multiplies its first operand by 6 into its second, by way of DRAM and L1. One program runs twice in it. */
async function sixfoldPlan(driver) {
  const copy = copyProgram(CORES);
  const scale = await driver.build(vectorProgram(CORES, SCALE));
  const toL1 = await driver.build({ ...copy, writer: inL1(copy.writer) });
  const fromL1 = await driver.build({ ...copy, reader: inL1(copy.reader) });
  return {
    operands: 2,
    temporaries: [LAYOUT, { ...LAYOUT, memory: "l1" }],
    launches: [
      [scale, launchOf(0, 2, 2)],
      [toL1, launchOf(2, 3)],
      [fromL1, launchOf(3, 2)],
      [scale, launchOf(2, 1, 3)],
    ],
  };
}

const wordAt = (page) => (page * PAGE_BYTES) / 4;

function set(driver, buffer, value) {
  const values = new Float32Array(wordAt(PAGES));
  for (const page of PAGES_USED) values[wordAt(page)] = value * page;
  driver.fill(buffer, new Uint32Array(values.buffer));
  return buffer;
}

const holding = (driver, value) => set(driver, driver.allocate(PAGE_BYTES, PAGES), value);

async function expectHolds(driver, buffer, value) {
  const values = new Float32Array((await driver.peek([{ buffer, bytes: PAGES * PAGE_BYTES }])).buffer);
  for (const page of PAGES_USED) expect(values[wordAt(page)]).to.equal(value * page);
}

onEachBackend("A plan in the worker", (card) => {
  let driver;
  let sixfold;

  before(async () => {
    ({ driver } = card);
    sixfold = await sixfoldPlan(driver);
  });

  it("is replayed as a trace from the second time that it has the same addresses", async () => {
    const [plan, input, output] = [driver.keepPlan(sixfold), holding(driver, 0), holding(driver, 0)];
    const { replays } = driver.counters();
    for (const value of [1, 2, 3]) {
      driver.runPlan(plan, [set(driver, input, value), output]);
      await expectHolds(driver, output, 6 * value);
    }
    expect(driver.counters()).to.include({ plans: 1, replays: replays + 2 });

    driver.free(input);
    driver.runPlan(plan, [input, output]);
    driver.dropPlan(plan);
    await expectRejection(driver.wait(), "INVALID_ARGUMENT", /was freed/);
    driver.free(output);
    driver.runPlan(plan, []);
    await expectRejection(driver.wait(), "INVALID_ARGUMENT", /was dropped/);
    expect(driver.counters().plans).to.equal(0);
  });

  it("touches only the buffers of each run, as buffers and plans come and go", async () => {
    const plans = [driver.keepPlan(sixfold), driver.keepPlan(sixfold)];
    const buffers = [1, 2, 3].map((value) => ({ id: holding(driver, value), value }));
    const { replays } = driver.counters();
    const steps = fc.sample(fc.tuple(fc.nat(1), fc.nat(1), fc.nat(9)), { numRuns: 14, seed: 3 });
    for (const [step, [plan, from, upheaval]] of steps.entries()) {
      if (upheaval === 0) {
        driver.dropPlan(plans[plan]);
        plans[plan] = driver.keepPlan(sixfold);
      } else if (upheaval < 4) {
        driver.free(buffers.splice(upheaval - 1, 1)[0].id);
        buffers.push({ id: holding(driver, -step), value: -step });
      }
      const [input, output] = [buffers[from], buffers[1 - from]];
      input.value = step + 1;
      output.value = 6 * input.value;
      driver.runPlan(plans[plan], [set(driver, input.id, input.value), output.id]);
      await expectHolds(driver, output.id, output.value);
      await expectHolds(driver, buffers[2].id, buffers[2].value);
    }
    expect(driver.counters().replays - replays).to.be.within(2, steps.length - 4);
    for (const plan of plans) driver.dropPlan(plan);
  });

  it("starts each launch of a trace with semaphores at 0", async () => {
    const { nocColumns, nocRows } = driver.info;
    const program = await driver.build(rollCallProgram(CORES));
    const [common, perCore] = [Uint32Array.of(nocColumns[1], nocRows[0]), Uint32Array.of(0, 1)];
    const launches = [0, 1].map((place) => [
      program,
      { reader: NO_ARGUMENTS, writer: { buffers: [place], common, perCore } },
    ]);
    const plan = driver.keepPlan({ operands: 2, temporaries: [], launches });
    const outputs = launches.map(() => driver.allocate(PAGE_BYTES, 1));
    for (let run = 0; run < 3; run++) {
      for (const output of outputs) driver.fill(output, new Uint32Array());
      driver.runPlan(plan, outputs);
      const counts = await driver.peek(outputs.map((buffer) => ({ buffer, bytes: 4 })));
      expect([...new Uint32Array(counts.buffer)]).to.deep.equal([2, 2]);
    }
  });

  it("still runs on a card that has no room for its trace", async () => {
    const [[scale]] = sixfold.launches;
    const launches = [launchOf(0, 1, 2), launchOf(1, 0, 3)].map((launch) => [scale, launch]);
    const plan = driver.keepPlan({ operands: 2, temporaries: [], launches });
    const buffers = [holding(driver, 1), holding(driver, 0)];
    driver.runPlan(plan, buffers);
    const ballast = await fillDram(driver);
    for (let run = 0; run < 3; run++) driver.runPlan(plan, buffers);
    await expectHolds(driver, buffers[0], 6 ** 4);
    for (const buffer of ballast) driver.free(buffer);
  });

  it("leaves all of L1 to the next launch, which fails only if a buffer is in its way", async () => {
    const { l1Bytes, l1Banks } = driver.info;
    const circularBuffers = [{ index: 0, format: "f32", tiles: Math.floor(l1Bytes / PAGE_BYTES) - 1 }];
    const greedy = await driver.build({ ...copyProgram(CORES), circularBuffers });
    const [input, output] = [holding(driver, 1), holding(driver, 0)];
    driver.runPlan(driver.keepPlan(sixfold), [input, output]);
    const fitting = driver.allocate(PAGE_BYTES, l1Banks, "l1");
    driver.launch(greedy, launchOf(output, input));
    await expectHolds(driver, input, 6);

    const clashing = driver.allocate(PAGE_BYTES, 1, "l1");
    driver.launch(greedy, launchOf(output, input));
    for (const buffer of [fitting, clashing]) driver.free(buffer);
    await expectRejection(driver.wait(), "KERNEL_FAULT", /clash with buffers in L1/);
    driver.allocate(PAGE_BYTES, l1Banks * Math.ceil(l1Bytes / PAGE_BYTES + 1), "l1");
    await expectRejection(driver.wait(), "OUT_OF_MEMORY", /L1/);
  });
});

describe("A plan on an emulator with room for three buffers", () => {
  const card = new Card();
  before(() => card.open("emulator:wormhole", { hostBytes: 3 * PAGES * PAGE_BYTES }));
  after(() => card.backend.close());

  it("gives its temporaries up to whatever needs the room, and counts L1 apart from DRAM", async () => {
    const { driver } = card;
    const sixfold = await sixfoldPlan(driver);
    const [first, second] = [driver.keepPlan(sixfold), driver.keepPlan(sixfold)];
    const [input, output] = [holding(driver, 0), holding(driver, 0)];
    const plans = [first, first, second, first, first];
    for (const [step, plan] of plans.entries()) {
      driver.runPlan(plan, [set(driver, input, step + 1), output]);
      await expectHolds(driver, output, 6 * (step + 1));
    }
    const bytes = plans.length * PAGES_USED.length * PAGE_BYTES;
    const traffic = {
      dramReadBytes: 3 * bytes,
      dramWrittenBytes: 3 * bytes,
      l1ReadBytes: bytes,
      l1WrittenBytes: bytes,
    };
    expect(driver.counters()).to.include({ ...traffic, replays: 2 });

    const newcomer = holding(driver, 9);
    driver.runPlan(first, [input, output]);
    await expectRejection(driver.wait(), "OUT_OF_MEMORY");
    await expectHolds(driver, newcomer, 9);
  });
});
