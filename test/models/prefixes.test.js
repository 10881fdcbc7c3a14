import { expect } from "chai";
import fc from "fast-check";
import { TenstileError } from "tenstile";
import { loadGenerator } from "tenstile/models";
import { addon } from "#lib/addon/addon.js";
import { counted, countedAfterCollecting, onEachDevice, sharedDevice } from "../support/devices.js";
import { textOf } from "./recorded.js";
import { endlessModel, tinyModel } from "./tiny.js";

/** The tiny models have a token for each byte. */
const promptOf = (length, seed = 0) =>
  Array.from({ length }, (_, i) => "abcdefghij"[(i * i + seed * (i + 1)) % 10]).join("");

async function answerOf(model, prompt, options) {
  const answer = model.generate(prompt, { maxTokens: 8, logprobs: 0, ...options });
  await textOf(answer);
  return { cached: answer.cachedTokens, tokens: answer.logprobs.map(({ id, logprob }) => [id, logprob]) };
}

onEachDevice("the prefix cache", (on) => {
  it("spares a second turn the first one's work, and changes no token", async () => {
    const model = await loadGenerator(await endlessModel(), { device: on.device });
    const ask = (prompt, cacheKey) => answerOf(model, prompt, { maxTokens: 2, cacheKey });
    const second = `${promptOf(70)} more`;
    expect((await ask(promptOf(70))).cached).to.equal(0);
    const [reused, fresh] = [await ask(second), await ask(second, "another user")];
    expect([reused.cached, fresh.cached]).to.deep.equal([64, 0]);
    expect(reused.tokens[0][1]).to.be.closeTo(fresh.tokens[0][1], on.isCard ? 0.1 : 0);
    await model.close();
  });
});

describe("prefixes", () => {
  let device, folder;
  before(async () => {
    [device, folder] = [await sharedDevice("cpu"), await endlessModel()];
  });
  /** A block of this model takes 16 KiB. */
  const load = (blocks, path = folder) => loadGenerator(path, { device, cacheBytes: blocks * 2 ** 14 });

  it("are whole blocks that match from the start, and leave the last token", async () => {
    const model = await load(64);
    const prompt = promptOf(96);
    const cachedOf = async (text) => (await answerOf(model, text, { maxTokens: 1 })).cached;
    await cachedOf(prompt);
    expect(await cachedOf(prompt)).to.equal(64);
    expect(await cachedOf(`${prompt}x`)).to.equal(96);
    expect(await cachedOf(`${prompt.slice(0, 63)}X${prompt.slice(64)}`)).to.equal(32);
    expect(await cachedOf(`X${prompt.slice(1)}`)).to.equal(0);
    expect(await cachedOf(prompt.slice(32))).to.equal(0);
    await model.close();
  });

  it("include all that the model wrote, for the first that goes on from it", async () => {
    const model = await load(64);
    const logitBias = Object.fromEntries([..."xyz"].map((letter) => [letter.charCodeAt(0) + 4, 100]));
    const text = await textOf(model.generate("a", { maxTokens: 70, logitBias }));
    const [next, again] = [await answerOf(model, `a${text}`), await answerOf(model, `a${text}`)];
    expect([next.cached, again.cached]).to.deep.equal([70, 64]);
    expect(next.tokens).to.deep.equal(again.tokens);
    await model.close();
  });

  it("are worked out once for prompts that come together", async () => {
    const model = await load(256);
    const answers = await Promise.all([1, 2, 3, 4].map(() => answerOf(model, promptOf(500))));
    expect(answers.reduce((sum, { cached }) => sum + cached, 0)).to.equal(3 * 480);
    for (const { tokens } of answers) expect(tokens).to.deep.equal(answers[0].tokens);
    await model.close();
  });

  it("stay within the budget, where the one that was used longest ago goes first", async () => {
    const model = await load(8);
    const cachedOf = async (seed) =>
      (await answerOf(model, `${seed}${promptOf(63)}`, { maxTokens: 1 })).cached;
    const order = [0, 1, 2, 3, 0, 4, 0, 1];
    const cached = [];
    for (const seed of order) cached.push(await cachedOf(seed));
    expect(cached).to.deep.equal([0, 0, 0, 0, 32, 0, 32, 0]);
    expect(model.engine.runner.cache.capacity).to.equal(8);
    await answerOf(model, promptOf(400));
    expect(model.engine.runner.cache.capacity).to.equal(0);
    await model.close();
  });

  it("stay where they lie as the cache grows, and it counts only the blocks that it has", async () => {
    const model = await load(1024);
    const cost = (seed) =>
      countedAfterCollecting(device, () => answerOf(model, `${seed}${promptOf(249)}`, { maxTokens: 1 }));
    const costs = [await cost(0), await cost(1), await cost(2), await cost(3)];
    expect(costs.map(({ liveBytes }) => liveBytes / 2 ** 14)).to.deep.equal([9, 8, 16, 0]);
    expect(new Set(costs.map(({ launches }) => launches)).size).to.equal(1);
    expect((await answerOf(model, `0${promptOf(249)}`)).cached).to.equal(224);
    await model.close();
  });

  it("are copied as the cache grows, where its addresses cannot be reserved", async () => {
    const [model, usual] = [await load(1024), await load(1024)];
    const answersOf = async (each) => [
      await answerOf(each, promptOf(200)),
      await answerOf(each, promptOf(400)),
    ];
    const expected = await answersOf(usual);
    const { reserve } = addon();
    const granted = [];
    addon().reserve = (bytes) => {
      granted.push(reserve(granted.length === 0 ? bytes : 2 ** 52));
      return granted[0];
    };
    try {
      expect(await answersOf(model)).to.deep.equal(expected);
    } finally {
      addon().reserve = reserve;
    }
    expect(granted.map(({ byteLength }) => byteLength)).to.deep.equal([0]);
    await Promise.all([model.close(), usual.close()]);
  });

  it("give way when the cache cannot grow, and are freed with the model", async () => {
    const { liveBytes } = await counted(device, async () => {
      const model = await load(1024);
      const { cache } = model.engine.runner;
      const reserve = cache.reserve.bind(cache);
      cache.reserve = (blocks) =>
        blocks > 8 ? Promise.reject(new TenstileError("OUT_OF_MEMORY", "no room")) : reserve(blocks);
      for (let seed = 0; seed < 6; seed++)
        expect((await answerOf(model, `${seed}${promptOf(100)}`)).tokens).to.have.length(8);
      await model.close();
    });
    expect(liveBytes).to.be.at.most(0);
  });

  for (const [name, dtype] of [
    ["llama", "q4"],
    ["gemma2", "f32"],
  ]) {
    it(`never change what ${name} in ${dtype} gives alone, in any mix with too few blocks`, async () => {
      const path = await tinyModel(name);
      const [crowded, alone] = await Promise.all(
        [1, 2 ** 30].map((cacheBytes) => loadGenerator(path, { device, dtype, cacheBytes })),
      );
      const request = fc.record({
        seed: fc.nat(1),
        shared: fc.nat(130),
        own: fc.nat(40),
        maxTokens: fc.integer({ min: 1, max: 50 }),
      });
      let [keys, reused] = [0, 0];
      const property = fc.asyncProperty(
        fc.array(request, { minLength: 4, maxLength: 8 }),
        async (requests) => {
          const ask = (model, { seed, shared, own, maxTokens }, cacheKey) =>
            answerOf(model, `${promptOf(shared, seed)}.${promptOf(own, 7)}`, {
              maxTokens,
              temperature: 1,
              seed,
              cacheKey,
            });
          const together = await Promise.all(requests.map((each) => ask(crowded, each)));
          for (const [index, each] of requests.entries())
            expect(together[index].tokens).to.deep.equal((await ask(alone, each, `${keys++}`)).tokens);
          reused += together.filter(({ cached }) => cached > 0).length;
          const { used, idle } = crowded.engine.load;
          expect([used, idle <= 8]).to.deep.equal([0, true]);
        },
      );
      await fc.assert(property, { seed: 14, numRuns: 6 });
      expect(reused).to.be.above(0);
      await Promise.all([crowded.close(), alone.close()]);
    });
  }
});
