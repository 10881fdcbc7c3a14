import { setImmediate as nextTurn } from "node:timers/promises";
import { expect } from "chai";
import { scope, TenstileError, tensor } from "tenstile";
import { loadGenerator } from "tenstile/models";
import { drawOnDevice, isOpen, packDraws, UNDECIDED } from "#lib/engine/device-sampling.js";
import { CANDIDATES, Sampler } from "#lib/engine/sampling.js";
import { expectRejection } from "../support/compare.js";
import { counted, countedAfterCollecting, onEachDevice, sharedDevice } from "../support/devices.js";
import { collect, readerOf } from "./recorded.js";
import { endlessModel, tinyModel } from "./tiny.js";

const GREEDY = { repetitionPenalty: 1, temperature: 0, topK: Infinity, topP: 1, minP: 0 };
const promptOf = (length, seed) => Array.from({ length }, (_, i) => 4 + ((seed * 31 + i * i) % 250));

/** Tokens, straight from the engine. */
const generate = ({ engine }, length, maxTokens, seed, options) =>
  engine.generate({
    prompt: promptOf(length, seed),
    maxTokens,
    endIds: [],
    sampling: { ...GREEDY, temperature: seed % 2, seed },
    ...options,
  });

function useModel(deviceOf) {
  const held = {};
  beforeEach(async () => {
    held.model = await loadGenerator(await endlessModel(), { device: await deviceOf() });
  });
  afterEach(() => held.model.close());
  return held;
}

/** Calls `before` with each step. */
function watch({ engine: { runner } }, before) {
  const run = runner.run.bind(runner);
  runner.run = async (step, choices) => {
    await before(step);
    return run(step, choices);
  };
}

onEachDevice("a shared step", (on) => {
  const held = useModel(() => on.device);

  it("gives each sequence the logits that it gets alone", async () => {
    const { runner } = held.model.engine;
    const prompts = [promptOf(9, 1), promptOf(41, 2), promptOf(12, 3)];
    const alone = [];
    for (const prompt of prompts) alone.push(await readerOf(held.model, "host")(prompt));

    const tables = [[5], [7, 2], [3]];
    const span = (i, start, end) => ({ ids: prompts[i].slice(start, end), start, blockTable: tables[i] });
    for (const i of [1, 2]) await runner.run([span(i, 0, -1)], ["likeliest"]);
    const together = await runner.run([span(0, 0), span(1, 40), span(2, 11)], ["host", "host", "host"]);
    for (const [i, logits] of together.entries()) {
      const worst = Math.max(...logits.map((logit, id) => Math.abs(logit - alone[i][id])));
      expect(worst, `sequence ${i}`).to.be.at.most(on.isCard ? 0.1 : 0);
    }
  });

  if (!on.isSimulator) {
    it("serves eight generations with little more than the launches of one", async () => {
      const launchesOf = async (count) => {
        const texts = () =>
          Array.from({ length: count }, (_, i) => collect(generate(held.model, 6, 20, 2 * i)));
        return (await counted(on.device, () => Promise.all(texts()))).launches;
      };
      expect(await launchesOf(8)).to.be.at.most(1.6 * (await launchesOf(1)));
    });

    if (on.isCard) {
      it("draws what the CPU draws from the same logits, and leaves the rest to the host", async () => {
        const choices = [0.01, 0.2, 0.5, 0.99].flatMap((fraction) =>
          [20, Infinity].map((topK) => ({ temperature: 4, topK, topP: 0.95, minP: 0.01, fraction })),
        );
        const step = choices.map((_, i) => ({ ids: [10 + i], start: 0, blockTable: [1 + i] }));
        const { runner } = held.model.engine;
        await runner.cache.reserve(step.length);
        const { tokens, logits } = runner.launch(step, choices);
        const device = await sharedDevice("cpu");
        const expected = await drawOnDevice(
          logits.to(device),
          tensor(packDraws(choices, 8), { device }),
          true,
        ).take();
        expect(await tokens.take()).to.deep.equal(expected);
        expect(expected.at(-1)).to.equal(UNDECIDED);
        const results = await runner.run(step, choices);
        const rows = await logits.toArray();
        for (const [row, id] of expected.entries())
          expect(results[row]).to.deep.equal(id === UNDECIDED ? Float32Array.from(rows[row]) : id);
        logits.dispose();
      });
    }

    it("samples with a seed, and brings back only the tokens", async () => {
      const sampling = { ...GREEDY, temperature: 2, topK: 40, topP: 0.9, seed: 5 };
      const sample = (seed) => collect(generate(held.model, 1, 4, 0, { sampling: { ...sampling, seed } }));
      const first = await sample(5);
      const { downloadedBytes, cpuFallbacks } = await counted(on.device, async () =>
        expect(await sample(5)).to.deep.equal(first),
      );
      expect(await sample(6)).to.not.deep.equal(first);
      expect(cpuFallbacks).to.equal(0);
      if (on.isCard) expect(downloadedBytes).to.be.at.most(4 * 4096);
    });
  }
});

describe("the scheduler", () => {
  const held = useModel(() => sharedDevice("cpu"));
  /** The prompt's length, and how many tokens follow. */
  const MIX = [
    [1, 70],
    [300, 20],
    [30, 40],
    [64, 70],
    [5, 3],
    [130, 40],
  ];

  async function expectAsAlone(mix) {
    const start = ([length, maxTokens], seed) => collect(generate(held.model, length, maxTokens, seed));
    const together = await Promise.all(mix.map(start));
    for (const [seed, request] of mix.entries()) {
      held.model.engine.scheduler.shrinkTo(0);
      expect(together[seed]).to.deep.equal(await start(request, seed));
    }
    expect(held.model.engine.load).to.include({ running: 0, waiting: 0, used: 0 });
  }

  function limitTo(blocks) {
    const { scheduler } = held.model.engine;
    scheduler.blockLimit = scheduler.blocks.limit = blocks;
  }

  it("mixes prefill with decode, and changes no sequence's tokens", async () => {
    let mixed = 0;
    watch(held.model, (step) => (mixed += step.length > 1 && step[0].ids.length > 1));
    await expectAsAlone(MIX);
    expect(mixed).to.be.at.least(5);
  });

  it("preempts when the cache is full, and still changes none", async () => {
    limitTo(6);
    const { scheduler } = held.model.engine;
    const preempt = scheduler.preempt.bind(scheduler);
    let preemptions = 0;
    scheduler.preempt = (sequence) => {
      preemptions += Math.sign(sequence.cached);
      preempt(sequence);
    };
    watch(held.model, (step) => {
      if (step.length > 1) expect(held.model.engine.scheduler.blocks.used).to.be.at.most(6);
    });
    const mix = [
      [30, 100],
      [20, 100],
      [25, 60],
      [300, 5],
      [3, 40],
    ];
    await expectAsAlone(mix);
    expect(preemptions).to.be.above(0);
  });

  it("gives turns to more sequences than a step holds", async () => {
    const turns = new Map();
    watch(held.model, (step) => {
      for (const { blockTable } of step) turns.set(blockTable[0], (turns.get(blockTable[0]) ?? 0) + 1);
      expect(step.length).to.be.at.most(32);
      expect(Math.max(...turns.values()) - Math.min(...turns.values())).to.be.at.most(1);
    });
    await Promise.all(Array.from({ length: 40 }, () => collect(generate(held.model, 1, 6, 0))));
    expect([...turns.values()]).to.deep.equal(new Array(40).fill(6));
  });

  it("takes the blocks of a sequence that nobody is reading", async () => {
    const whole = await collect(generate(held.model, 100, 40, 1));
    limitTo(4);
    const idle = generate(held.model, 100, 40, 1);
    const { value: first } = await idle.next();
    expect(await collect(generate(held.model, 50, 5, 2))).to.have.length(5);
    expect([first, ...(await collect(idle))]).to.deep.equal(whole);
  });

  it("frees blocks as soon as a sequence is aborted, left or dropped", async () => {
    const { model } = held;
    const controller = new AbortController();
    const readers = [{ signal: controller.signal }, {}, {}].map((options, seed) =>
      generate(model, 40, 100, seed, options),
    );
    await Promise.all(readers.map((reader) => reader.next()));
    const { blocks } = model.engine.scheduler;
    expect(blocks.used).to.equal(6);
    controller.abort("enough");
    expect(blocks.used).to.equal(4);
    expect(await readers[0].next().catch((reason) => reason)).to.equal("enough");
    await readers[1].return();
    expect(blocks.used).to.equal(2);
    readers.length = 0;
    await countedAfterCollecting(model.device, nextTurn);
    expect(blocks.used).to.equal(0);
  });

  it("makes a LongRoPE sequence start over past its short context, and keeps its prefixes apart", async () => {
    const model = await loadGenerator(await tinyModel("phi3"), { device: await sharedDevice("cpu") });
    const read = readerOf(model, "likeliest");
    const wanted = [await read(promptOf(34, 0))];
    while (wanted.length < 12) wanted.push(await read(wanted.slice(-1)));
    for (let turn = 0; turn < 2; turn++)
      expect(await collect(generate(model, 34, 12, 0))).to.deep.equal(wanted);
    await model.close();
  });

  it("fails only the sequence that is at fault", async () => {
    const others = () => [1, 2].map((seed) => collect(generate(held.model, 20, 30, seed)));
    const expected = await Promise.all(others());
    const running = others();
    const faulty = collect(generate(held.model, 1, 5, 0, { prompt: [5, 99_999, 5] }));
    await expectRejection(faulty, "OUT_OF_RANGE", /99999/);
    expect(await Promise.all(running)).to.deep.equal(expected);
  });

  it("makes do when the cache cannot grow, and fails only what cannot fit alone", async () => {
    const { cache } = held.model.engine.runner;
    const reserve = cache.reserve.bind(cache);
    cache.reserve = (blocks) =>
      blocks > 8 ? Promise.reject(new TenstileError("OUT_OF_MEMORY", "no room")) : reserve(blocks);
    const refused = expectRejection(collect(generate(held.model, 300, 5, 0)), "OUT_OF_MEMORY", /no room/);
    await expectAsAlone([
      [100, 40],
      [100, 40],
      [90, 10],
    ]);
    await refused;
  });

  it("outlives the scope of the reader that began it", async () => {
    const whole = await collect(generate(held.model, 5, 40, 1));
    const outer = generate(held.model, 5, 40, 1);
    const { value: first } = await scope(() => outer.next());
    expect([first, ...(await collect(outer))]).to.deep.equal(whole);
  });

  it("fails every generation when the model closes", async () => {
    const readers = [1, 2].map((seed) => generate(held.model, 5, 100, seed));
    await Promise.all(readers.map((reader) => reader.next()));
    const rest = readers.map((reader) => expectRejection(collect(reader), "DISPOSED", /closed/));
    await held.model.close();
    await Promise.all(rest);
    expect(held.model.engine.runner.cache.capacity).to.equal(0);
  });
});

describe("sampling as a card does", () => {
  const VOCABULARY = 3 * CANDIDATES;
  /** The tokens are shuffled, and the likeliest is under seven times as likely as the least. */
  const rankOf = (id) => (id * 5) % VOCABULARY;
  const logits = Float32Array.from({ length: VOCABULARY }, (_, id) => -rankOf(id) / 100);

  async function draw(options, draws, row = logits) {
    const sampler = new Sampler({ ...GREEDY, temperature: 1, seed: 3, ...options }, 0, true);
    const histories = Array.from({ length: draws }, (_, length) => ({ length }));
    const choices = histories.map((tokens) => sampler.choiceAfter(tokens));
    const device = await sharedDevice("cpu");
    const drawn = await scope(() => {
      const rows = tensor(row, { device }).broadcastTo([draws, VOCABULARY]);
      return drawOnDevice(rows, tensor(packDraws(choices, draws), { device }), choices.some(isOpen));
    }).take();
    const tokens = Array.from(drawn, (id, i) => (id === UNDECIDED ? sampler.choose(row, histories[i]) : id));
    return { ranks: tokens.map(rankOf), undecided: drawn.filter((id) => id === UNDECIDED).length };
  }

  /** How many of the likeliest tokens each setting keeps. */
  const CASES = [
    [{}, VOCABULARY],
    [{ temperature: 0.5 }, VOCABULARY],
    [{ topK: 20 }, 20],
    [{ topK: CANDIDATES }, CANDIDATES],
    [{ topK: 20, topP: 0.5 }, 10],
    [{ topP: 0.3 }, 30],
    [{ topP: 0.8 }, 115],
    [{ topP: 0 }, 1],
    [{ minP: 0.7 }, 36],
    [{ minP: 0.4 }, 92],
    [{ temperature: 1e-300, topK: 3 }, 1],
  ];
  for (const [options, kept] of CASES) {
    it(`keeps each token's probability with ${JSON.stringify(options)}`, async () => {
      const draws = 3000;
      const { ranks, undecided } = await draw(options, draws);
      expect(Math.max(...ranks)).to.equal(kept - 1);
      expect(undecided > 0).to.equal(kept > CANDIDATES);
      const massBefore = (end) => 1 - Math.exp(-end / 100 / (options.temperature ?? 1));
      for (let end = 4; end < kept; end += 4) {
        const share = ranks.filter((rank) => rank < end).length / draws;
        expect(share, `the likeliest ${end}`).to.be.closeTo(massBefore(end) / massBefore(kept), 0.03);
      }
    });
  }

  it("refuses logits that are not numbers", () =>
    expectRejection(draw({}, 1, logits.with(7, NaN)), "OUT_OF_RANGE", /NaN/));
});
