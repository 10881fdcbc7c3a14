import { expect } from "chai";
import { openDevice } from "tenstile";
import { loadEmbedder, loadGenerator } from "tenstile/models";
import { PIECES } from "#lib/nn/weights.js";
import { expectRejection } from "../support/compare.js";
import { countedAfterCollecting, sharedDevice } from "../support/devices.js";
import { withWorker } from "../support/leaks.js";
import { CLI, runNode } from "../support/process.js";
import { LONG_TEXT, TEXTS, textOf } from "./recorded.js";
import { endlessModel, tinyModel } from "./tiny.js";

const CHIP = "emulator:wormhole";
const PROMPTS = ["One", "Two words", "A third", "Four, 4", LONG_TEXT.slice(0, 90), LONG_TEXT.slice(0, 100)];
const answersOf = (model, maxTokens = 6) =>
  Promise.all(PROMPTS.map((prompt) => textOf(model.generate(prompt, { maxTokens }))));

// The few constants of a traced function go when it is collected.
const bytesLeftOn = (device) => countedAfterCollecting(device, () => {}).then(() => device.stats().liveBytes);

describe("a model that is split over chips", () => {
  let one, two;
  before(async () => {
    [one, ...two] = await Promise.all([
      sharedDevice(CHIP),
      openDevice(CHIP, { strict: true }),
      openDevice(CHIP, { strict: true }),
    ]);
  });
  after(() => Promise.all(two.map((device) => device.close())));

  /** What `work` gives on one chip and on two. */
  async function both(load, folder, work, options) {
    async function on(device) {
      const model = await load(folder, { device, ...options });
      return work(model).finally(() => model.close());
    }
    const results = [await on(one), await on(two)];
    for (const device of two) expect(await bytesLeftOn(device)).to.equal(0);
    return results;
  }

  for (const name of ["bert", "modernbert"]) {
    it(`gives the vectors of one chip, with ${name}`, async () => {
      const [alone, split] = await both(loadEmbedder, await tinyModel(name), (model) =>
        model.embed([...TEXTS, ...new Array(45).fill(LONG_TEXT)]),
      );
      expect(split).to.deep.equal(alone);
    });
  }

  for (const name of ["llama", "gpt2"]) {
    it(`gives the texts of one chip, with ${name}`, async () => {
      const [alone, split] = await both(loadGenerator, await tinyModel(name), answersOf);
      expect(split).to.deep.equal(alone);
    });
  }

  it("gives them when sequences are preempted in the middle of their steps", async () => {
    const [alone, split] = await both(loadGenerator, await endlessModel(), (model) => answersOf(model, 40), {
      cacheBytes: 1,
    });
    expect(split).to.deep.equal(alone);
  });

  it("holds on each chip only its own weights, and keeps a step under way for each", async () => {
    const model = await loadGenerator(await endlessModel(), { device: two });
    expect(model.devices).to.deep.equal(two);
    const before = one.stats().liveBytes;
    const whole = await loadGenerator(await endlessModel(), { device: one });
    for (const device of two)
      expect(device.stats().liveBytes).to.be.below(0.6 * (one.stats().liveBytes - before));
    await whole.close();

    const { runner } = model.engine;
    const [run, seen] = [runner.run.bind(runner), []];
    let running = 0;
    runner.run = (step, ...rest) => {
      seen.push(`${++running} of ${step.length}`);
      return run(step, ...rest).finally(() => running--);
    };
    await answersOf(model, 24);
    expect(seen.filter((each) => each === "2 of 3")).to.have.length.above(0.6 * seen.length);
    await model.close();
  });

  it("fails only the generation at fault", async () => {
    const model = await loadGenerator(await endlessModel(), { device: two });
    const wanted = await answersOf(model);
    const stray = model.generateFrom([5, 9999], { maxTokens: 2 });
    const [found] = await Promise.all([answersOf(model), expectRejection(textOf(stray), "OUT_OF_RANGE")]);
    expect(found).to.deep.equal(wanted);
    await model.close();
  });

  it("fails every generation when a chip is lost", async () => {
    const { device, worker } = await withWorker(() => openDevice(CHIP));
    const model = await loadGenerator(await endlessModel(), { device: [two[0], device] });
    await answersOf(model, 1);
    const answers = PROMPTS.map((prompt) => expectRejection(textOf(model.generate(prompt)), "DEVICE_LOST"));
    process.kill(worker, "SIGKILL");
    await Promise.all(answers);
    await model.close();
    expect(two[0].stats().liveBytes).to.equal(0);
  });

  it("refuses a list that cannot work", async () => {
    const folder = await tinyModel("bert");
    for (const [device, pattern] of [
      [[], /a list of cards/],
      [["cpu", one], /a list of cards/],
      [[CHIP, CHIP], /no chip twice/],
      [[one, ...two], /each of its 2 layers/],
    ])
      await expectRejection(loadEmbedder(folder, { device }), "INVALID_ARGUMENT", pattern);
  });

  it("runs from the command line", async () => {
    const flags = [
      CLI,
      "generate",
      "One",
      "--model",
      await tinyModel("llama"),
      "--max-tokens=4",
      "--device",
      CHIP,
    ];
    const [alone, split, odd] = await Promise.all(
      [[], ["--device", CHIP, "--split=2"], ["--split=2"]].map((more) => runNode([...flags, ...more])),
    );
    expect(split).to.include({ status: 0, stdout: alone.stdout });
    expect(odd.stderr).to.match(/--split: expected a number that divides the 1 devices/);
  });
});

describe("a large weight on its way to a card", () => {
  const usual = { ...PIECES };
  after(() => Object.assign(PIECES, usual));

  it("goes in pieces, and gives the same texts", async () => {
    const [device, texts] = [await sharedDevice(CHIP), []];
    for (const mostBytes of [usual.mostBytes, 20_000]) {
      PIECES.mostBytes = mostBytes;
      const model = await loadGenerator(await tinyModel("llama-biased"), { device });
      texts.push(await answersOf(model));
      await model.close();
    }
    expect(texts[1]).to.deep.equal(texts[0]);
  });
});
