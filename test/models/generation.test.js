import { expect } from "chai";
import fc from "fast-check";
import { loadEmbedder, loadGenerator } from "tenstile/models";
import { Sampler } from "#lib/engine/sampling.js";
import { Detokenizer, StopFilter } from "#lib/models/generation/text.js";
import { expectRejection, expectThrow } from "../support/compare.js";
import { countedAfterCollecting, onEachDevice, sharedDevice } from "../support/devices.js";
import { collect, numbers, recordOf, textOf } from "./recorded.js";
import { endlessModel, tinyModel } from "./tiny.js";
import { bytes, withAdded } from "./tiny-tokenizers.js";

const SEEDED = { seed: 20, numRuns: 300 };

onEachDevice("decoding", (on) => {
  it("compiles nothing once warm, moves only ids, and frees its cache", async () => {
    const model = await loadGenerator(await endlessModel(), { device: on.device });
    const cost = (prompt, maxTokens) =>
      countedAfterCollecting(on.device, () => textOf(model.generate(prompt, { maxTokens })));
    await cost("warm", 2);
    const [short, long] = [await cost("another", 2), await cost("another", 5)];
    expect(long).to.include({ compiles: 0, cpuFallbacks: 0, liveBytes: 0 });
    // One short vector up and one integer down for each token. A card may move each in a tile.
    const unit = on.isCard ? 4096 : 4;
    expect(long.uploadedBytes - short.uploadedBytes).to.be.at.most(3 * (on.isCard ? 4096 : 1024));
    expect(long.downloadedBytes - short.downloadedBytes).to.be.at.most(3 * unit);
    expect((long.launches - short.launches) / 3, "launches for a token").to.be.at.most(2 * 12 + 8);
    await model.close();
  });
});

describe("generate", () => {
  let device, model;
  before(async () => {
    device = await sharedDevice("cpu");
    model = await loadGenerator(await endlessModel(), { device });
  });
  const sampled = (options) => model.generate("Once", { maxTokens: 40, temperature: 1, seed: 1, ...options });

  it("counts tokens, and says why it ended", async () => {
    const { prompt, newIds } = recordOf("tiny/llama").continuations[0];
    const cut = model.generate(prompt, { maxTokens: 7 });
    await textOf(cut);
    expect(cut).to.include({ promptTokens: prompt.length, completionTokens: 7, finishReason: "length" });

    const ids = numbers(newIds);
    const files = { "generation_config.json": { eos_token_id: [259, ids[3]] } };
    const ended = (await loadGenerator(await tinyModel("llama", {}, files), { device })).generate(prompt);
    await textOf(ended);
    expect(ended).to.include({ completionTokens: ids.indexOf(ids[3]) + 1, finishReason: "stop" });
  });

  it("ends when the context is full, and refuses a prompt that fills it", async () => {
    const generation = model.generate("x".repeat(595), { maxTokens: 100 });
    await textOf(generation);
    expect(generation).to.include({ completionTokens: 5, finishReason: "length" });
    await expectRejection(textOf(model.generate("x".repeat(600))), "OUT_OF_RANGE", /600 tokens.* 1 to 599/);
  });

  it("repeats itself for a seed, and not for another", async () => {
    const text = await textOf(sampled());
    expect(await textOf(sampled())).to.equal(text);
    expect(await textOf(sampled({ seed: 2 }))).to.not.equal(text);
    expect(await textOf(sampled({ seed: undefined }))).to.not.equal(
      await textOf(sampled({ seed: undefined })),
    );
    expect(await textOf(sampled({ topP: 0 }))).to.equal(await textOf(sampled({ temperature: 0 })));
  });

  it("keeps generations that run at once apart", async () => {
    const all = [1, 2, 3, 4].map((seed) => () => textOf(sampled({ seed, maxTokens: 10 * seed })));
    const together = await Promise.all(all.map((run) => run()));
    for (const [i, run] of all.entries()) expect(await run()).to.equal(together[i]);
  });

  it("keeps an embedding waiting for one step at most, however many run", async () => {
    const [embedder, writer] = [
      await loadEmbedder(await tinyModel("bert"), { device }),
      await loadGenerator(await endlessModel(), { device }),
    ];
    const { runner } = writer.engine;
    const run = runner.run.bind(runner);
    let steps = 0;
    runner.run = (...args) => ++steps && run(...args);
    const texts = [1, 2, 3, 4].map(() => textOf(writer.generate("a", { maxTokens: 100 })));
    await textOf(writer.generate("a", { maxTokens: 1 }));
    const before = steps;
    await embedder.encode([{ ids: [2, 5, 3], fullLength: 3 }]);
    expect(writer.engine.scheduler.sequences.size).to.equal(4);
    expect(steps - before).to.be.at.most(1);
    await Promise.all(texts);
    for (const each of [embedder, writer]) await each.close();
  });

  it("ends before a stop string", async () => {
    const text = await textOf(sampled());
    const stop = [...text].slice(10, 13).join("");
    const stopped = sampled({ stop: ["never", stop] });
    expect(await textOf(stopped)).to.equal(text.slice(0, text.indexOf(stop)));
    expect(stopped.finishReason).to.equal("stop");
    expect(stopped.completionTokens).to.be.below(40);
  });

  it("frees its cache on a break and on an abort", async () => {
    const controller = new AbortController();
    const used = await countedAfterCollecting(device, async () => {
      for await (const _ of sampled()) break;
      const aborted = sampled({ signal: controller.signal })[Symbol.asyncIterator]();
      await aborted.next();
      controller.abort("enough");
      expect(await aborted.next().catch((reason) => reason)).to.equal("enough");
    });
    expect(used.liveBytes).to.equal(0);
  });

  it("starts an empty prompt with the model's first token", async () => {
    expect(await collect(model.generate("", { maxTokens: 9 }))).to.deep.equal(
      await collect(model.generate("<s>", { maxTokens: 9 })),
    );
  });

  it("refuses wrong arguments at the call", async () => {
    const wrong = { maxTokens: 0, temperature: -1, topP: 2, seed: 0.5, stop: [""], signal: {}, numBeams: 1 };
    for (const [name, value] of Object.entries(wrong))
      expectThrow(() => model.generate("a", { [name]: value }), "INVALID_ARGUMENT", new RegExp(name));
    for (const prompt of [[], ["text"], [{ role: "user" }], undefined])
      expectThrow(() => model.generate(prompt), "INVALID_ARGUMENT", /message/);
    const plain = await loadGenerator(await tinyModel("gpt2"), { device });
    expectThrow(() => plain.generate([{ role: "user", content: "a" }]), "UNSUPPORTED", /no chat template/);
    await plain.close();
    expectThrow(() => plain.generate("a"), "DISPOSED", /closed/);
  });

  async function streamed(prompt, ids) {
    const detokenizer = new Detokenizer(model.tokenizer, await model.tokenize(prompt));
    return [...Array.from(ids, (id) => detokenizer.push(id)), detokenizer.flush()].filter(Boolean);
  }

  it("streams any text in whole characters, though each byte is a token", () =>
    fc.assert(
      fc.asyncProperty(
        fc.string({ unit: "grapheme" }).filter((text) => !text.includes("\ufffd")),
        async (text) => {
          expect(await streamed("→🚀é", await model.tokenizer.encode(text))).to.deep.equal([...text]);
        },
      ),
      { ...SEEDED, numRuns: 100 },
    ));

  it("drops a character that the last token leaves unfinished", async () => {
    expect(await streamed("", (await model.tokenize("é🚀")).slice(0, -1))).to.deep.equal(["é"]);
  });
});

describe("a generator's files", () => {
  const { prompt, newIds } = recordOf("tiny/llama").continuations[0];
  const ids = numbers(newIds);
  /** Where the model first writes a token that the prompt lacks, past its start. Here that token is special. */
  const place = ids.findIndex((id, at) => at > 1 && id > 132 && ids.indexOf(id) === at);
  const TURN = { "tokenizer.json": withAdded(bytes({ isWrapped: false }), { [ids[place]]: "<|turn|>" }) };

  const models = new Map();
  after(() => Promise.all([...models.values()].map((model) => model.close())));

  async function run(files, options, config = {}) {
    const [key, device] = [JSON.stringify([files, config]), await sharedDevice("cpu")];
    if (!models.has(key))
      models.set(key, await loadGenerator(await tinyModel("llama", config, files), { device }));
    const generation = models.get(key).generate(prompt, options);
    const text = await textOf(generation);
    return { text, tokens: generation.completionTokens, reason: generation.finishReason };
  }
  const withDefaults = (defaults, options) =>
    run({ "generation_config.json": { max_new_tokens: 24, ...defaults } }, { seed: 1, ...options });

  it("end the text at an end token that any of them names", async () => {
    const OTHERS = {
      "generation_config.json": { eos_token_id: 3 },
      "tokenizer_config.json": { eos_token: "<pad>" },
    };
    for (const [files, config] of [
      [{ "tokenizer_config.json": { eos_token: "<|turn|>" } }],
      [
        {
          "tokenizer_config.json": { eos_token: "<|turn|>" },
          "special_tokens_map.json": { eos_token: "</s>" },
        },
      ],
      [{ "special_tokens_map.json": { eos_token: { content: "<|turn|>" } } }],
      [{}, { eos_token_id: ids[place] }],
    ])
      expect(await run({ ...TURN, ...OTHERS, ...files }, {}, config)).to.include({
        tokens: place + 1,
        reason: "stop",
      });
  });

  it("have special tokens that work as stop strings, and are never shown", async () => {
    const whole = await run(TURN, { maxTokens: 24 });
    const before = await run(TURN, { maxTokens: place });
    expect(whole).to.include({ tokens: 24, reason: "length" });
    expect(await run(TURN, { stop: "<|turn|>" })).to.deep.equal({
      ...before,
      tokens: place + 1,
      reason: "stop",
    });
    for (const stop of ["<|turn|>never", "turn"])
      expect(await run(TURN, { maxTokens: 24, stop })).to.deep.equal(whole);
  });

  it("give the defaults for sampling, over which the caller's options win", async () => {
    const greedy = await withDefaults({});
    expect(greedy.tokens).to.equal(24);
    expect(await withDefaults({ temperature: 2 })).to.deep.equal(greedy);
    const warm = await withDefaults({}, { temperature: 2, topP: 0.9 });
    expect(warm).to.not.deep.equal(greedy);
    const sampling = { do_sample: true, temperature: 2, top_p: 0.9, top_k: 0 };
    expect(await withDefaults(sampling)).to.deep.equal(warm);
    expect(await withDefaults(sampling, { temperature: 0 })).to.deep.equal(greedy);
    for (const narrow of [{ top_k: 1 }, { min_p: 1 }])
      expect(await withDefaults({ ...sampling, ...narrow })).to.deep.equal(greedy);
    expect(await withDefaults({ do_sample: true }))
      .to.deep.equal(await withDefaults({ do_sample: true, top_k: 50 }))
      .and.not.deep.equal(await withDefaults({ do_sample: true, top_k: 0 }));
    expect(await run({}, { seed: 1 }, { ...sampling, max_new_tokens: 24 })).to.deep.equal(warm);
    expect(await withDefaults({ stop_strings: [...greedy.text][4] })).to.include({ reason: "stop" });
  });

  it("may ask for a repetition penalty", async () => {
    const { penalized } = recordOf("tiny/llama");
    expect(penalized).to.not.equal((await withDefaults({})).text);
    expect((await withDefaults({ repetition_penalty: 1.5 })).text).to.equal(penalized.replace(/\ufffd$/, ""));
  });

  it("are refused by name for another way of choosing tokens", async () => {
    for (const [name, value] of Object.entries({
      num_beams: 4,
      no_repeat_ngram_size: 2,
      suppress_tokens: [5],
    }))
      await expectRejection(withDefaults({ [name]: value }), "UNSUPPORTED", new RegExp(name));
    await expectRejection(withDefaults({ top_p: 2 }), "INVALID_FILE", /top_p/);
  });
});

describe("stop strings", () => {
  it("cut the text at the same place however it arrives", () => {
    const word = (minLength) => fc.string({ unit: fc.constantFrom("a", "b", "🚀"), minLength, maxLength: 3 });
    const check = (pieces, stop) => {
      const filter = new StopFilter([stop]);
      const shown = pieces.map((piece) => (filter.hasStopped ? "" : filter.push(piece)));
      expect(shown.join("") + filter.flush()).to.equal(pieces.join("").split(stop)[0]);
      expect(shown.every((piece) => piece.isWellFormed())).to.equal(true);
    };
    fc.assert(fc.property(fc.array(word(0)), word(1), check), SEEDED);
  });
});

describe("sampling", () => {
  const PLAIN = { repetitionPenalty: 1, temperature: 1, topK: Infinity, topP: 1, minP: 0, seed: 7 };
  const logits = Float32Array.from([0.1, 0.4, 0, 0.2, 0.3], Math.log);
  function expectShares(options, weights) {
    const [draws, sampler] = [5000, new Sampler({ ...PLAIN, ...options }, 0, false)];
    const counts = weights.map(() => 0);
    for (let i = 0; i < draws; i++) counts[sampler.choose(logits, new Array(i))]++;
    const total = weights.reduce((a, b) => a + b);
    for (const [id, weight] of weights.entries())
      expect(counts[id] / draws).to.be.closeTo(weight / total, weight === 0 ? 0 : 0.025);
  }

  it("draws by probability", () => expectShares({ temperature: 1 }, [1, 4, 0, 2, 3]));
  it("sharpens as the temperature falls", () => expectShares({ temperature: 0.5 }, [1, 16, 0, 4, 9]));
  it("keeps the fewest tokens that reach topP", () => expectShares({ topP: 0.75 }, [0, 4, 0, 2, 3]));
  it("keeps the topK likeliest, before topP", () => {
    expectShares({ topK: 3 }, [0, 4, 0, 2, 3]);
    expectShares({ topK: 3, topP: 0.75 }, [0, 4, 0, 0, 3]);
    expectShares({ topK: 4, temperature: 1e-9 }, [0, 1, 0, 0, 0]);
    expectShares({ topK: 2, temperature: 1e9 }, [0, 1, 0, 0, 1]);
  });
  it("drops what is under minP of the likeliest", () => expectShares({ minP: 0.6 }, [0, 4, 0, 0, 3]));
  it("refuses logits that are not numbers", () => {
    expectThrow(
      () => new Sampler(PLAIN, 0, false).choose(Float32Array.of(1, NaN), []),
      "OUT_OF_RANGE",
      /NaN/,
    );
  });
});
