import { expect } from "chai";
import { loadGenerator } from "tenstile/models";
import { Sampler } from "#lib/engine/sampling.js";
import { onEachDevice, sharedDevice } from "../support/devices.js";
import { floats, numbers, recordOf, textOf } from "./recorded.js";
import { endlessModel, tinyModel } from "./tiny.js";

const GREEDY = { repetitionPenalty: 1, temperature: 0, topK: Infinity, topP: 1, minP: 0 };

describe("the sampler", () => {
  /** The prompt is token 0 twice, and the answer so far 1, 1 and 2. */
  function changed(options, allowed) {
    const logits = Float32Array.of(4, 3, -2, 1);
    const id = new Sampler({ ...GREEDY, ...options }, 2, false).choose(logits, [0, 0, 1, 1, 2], allowed);
    return [id, ...logits];
  }

  it("penalizes repetition over the prompt too, and presence and frequency over the answer alone", () => {
    expect(changed({ repetitionPenalty: 8 })).to.deep.equal([3, 0.5, 0.375, -16, 1]);
    expect(changed({ presencePenalty: 0.5 })).to.deep.equal([0, 4, 2.5, -2.5, 1]);
    expect(changed({ frequencyPenalty: -1 })).to.deep.equal([1, 4, 5, -1, 1]);
  });

  it("bans each token whose bit is not set, in every word", () => {
    const logits = new Float32Array(70);
    new Sampler(GREEDY, 0, false).choose(logits, [], Uint32Array.of(2 ** 31 + 1, 0, 0b100010));
    expect([...logits.keys()].filter((id) => logits[id] === 0)).to.deep.equal([0, 31, 65, 69]);
  });

  it("adds a bias first, which cannot lift a token that is not allowed", () => {
    expect(changed({ logitBias: [[2, 12]], repetitionPenalty: 2 })).to.deep.equal([2, 2, 1.5, 5, 1]);
    expect(changed({ logitBias: [[2, 12]] }, Uint32Array.of(0b1010))).to.deep.equal([
      1,
      -Infinity,
      3,
      -Infinity,
      1,
    ]);
  });
});

onEachDevice("logprobs", (on) => {
  it("are PyTorch's, whatever the other options do", async () => {
    const model = await loadGenerator(await tinyModel("llama"), { device: on.device });
    const [{ prompt, steps }] = recordOf("tiny/llama").continuations;
    const [ids, logits] = [numbers(steps[0].ids), floats(steps[0].logits)];
    const answer = model.generate(prompt, {
      maxTokens: 1,
      logprobs: 5,
      temperature: 0.5,
      logitBias: { [ids[9]]: 100 },
    });
    await textOf(answer);
    const [{ top, ...chosen }] = answer.logprobs;
    expect(chosen).to.deep.include({ id: ids[9], bytes: [ids[9] - 4] });
    const within = on.isCard ? 0.2 : 1e-4;
    expect(top[0].logprob - chosen.logprob).to.be.closeTo(logits[0] - logits[9], within);
    expect(top).to.have.length(5);
    for (const [rank, { logprob }] of top.entries())
      expect(top[0].logprob - logprob).to.be.closeTo(logits[0] - logits[rank], within);
    if (!on.isCard) expect(top.map(({ id }) => id)).to.deep.equal(ids.slice(0, 5));
    await model.close();
  });
});

describe("generate's sampling options", () => {
  let model;
  before(async () => {
    model = await loadGenerator(await endlessModel(), { device: await sharedDevice("cpu") });
  });
  after(() => model.close());

  async function tokensOf(options) {
    const answer = model.generate("Once", {
      maxTokens: 40,
      temperature: 3,
      seed: 1,
      logprobs: 20,
      ...options,
    });
    await textOf(answer);
    return answer.logprobs;
  }

  it("give logprobs whose probabilities add up to 1", async () => {
    const answers = Array.from({ length: 260 }, (_, id) =>
      tokensOf({ maxTokens: 1, logitBias: { [id]: 1000 } }),
    );
    const total = (await Promise.all(answers))
      .flat()
      .reduce((sum, { logprob }) => sum + Math.exp(logprob), 0);
    expect(total).to.be.closeTo(1, 1e-6);
  });

  it("keep to topK and minP", async () => {
    const ranksOf = (tokens) => tokens.map(({ id, top }) => top.findIndex((each) => each.id === id));
    expect([...new Set(ranksOf(await tokensOf({ topK: 3 })))]).to.have.members([0, 1, 2]);
    expect(ranksOf(await tokensOf({ topK: 0 }))).to.include(-1);
    const gaps = (await tokensOf({ minP: 0.8 })).map(({ logprob, top }) => (logprob - top[0].logprob) / 3);
    expect(Math.min(...gaps)).to.be.within(Math.log(0.8), -1e-6);
  });

  it("never repeat a token under a large penalty", async () => {
    const distinct = async (options) =>
      new Set((await tokensOf({ temperature: 0, ...options })).map(({ id }) => id)).size;
    expect(await distinct({})).to.be.below(40);
    for (const name of ["presencePenalty", "frequencyPenalty", "repetitionPenalty"])
      expect(await distinct({ [name]: 1000 }), name).to.equal(40);
  });

  it("give each step's logits back at once", async () => {
    const { runner } = model.engine;
    const [run, rows] = [runner.run.bind(runner), []];
    runner.run = (...args) => run(...args).then((results) => rows.push(...results) && results);
    await tokensOf({ maxTokens: 3 }).finally(() => delete runner.run);
    expect(rows.map(({ byteLength }) => byteLength)).to.deep.equal([0, 0, 0]);
  });

  it("are refused at the call", () => {
    const wrong = [
      { topK: -1 },
      { minP: 2 },
      { repetitionPenalty: 0 },
      { logprobs: 21 },
      { logitBias: { 260: 1 } },
      { logitBias: { a: 1 } },
      { logitBias: { 5: NaN } },
    ];
    for (const options of wrong)
      expect(() => model.generate("a", options), JSON.stringify(options)).to.throw(/generate: expected/);
  });
});
