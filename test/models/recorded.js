// Compares models with what scripts/record-models.py recorded of PyTorch.
import { readFileSync } from "node:fs";
import { expect } from "chai";
import {
  loadClassifier,
  loadEmbedder,
  loadGenerator,
  loadQuestionAnswerer,
  loadReranker,
  loadTokenClassifier,
} from "tenstile/models";
import { blocksFor } from "#lib/engine/block-manager.js";
import { PREFILL_CHUNK } from "#lib/engine/scheduler.js";
import { counted } from "../support/devices.js";
import { tinyModel } from "./tiny.js";

const fixture = (name) =>
  JSON.parse(readFileSync(new URL(`../fixtures/models/${name}.json`, import.meta.url), "utf8"));

const INPUTS = fixture("inputs");
export const LONG_TEXT = INPUTS.long.text.repeat(INPUTS.long.times);
export const TEXTS = [...INPUTS.texts, LONG_TEXT];

/** `name` is a Hub id, or tiny/NAME. */
export const recordOf = (name) => fixture(name.replace(/^tiny\//, "tiny-").replace(/.*\//, ""));
export const floats = (base64) => new Float32Array(Uint8Array.from(Buffer.from(base64, "base64")).buffer);
export const numbers = (words) => words.split(" ").map(Number);

const dot = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);
export const lengthOf = (vector) => Math.sqrt(dot(vector, vector));
export const cosine = (a, b) => dot(a, b) / (lengthOf(a) * lengthOf(b));

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

export const textOf = async (generation) => (await collect(generation)).join("");

async function withModel(load, name, options, work) {
  const model = await load(
    name.startsWith("tiny/") ? await tinyModel(name.slice("tiny/".length)) : name,
    options,
  );
  try {
    const { cpuFallbacks } = await counted(options.device, () => work(model, recordOf(name)));
    expect(cpuFallbacks).to.equal(0);
  } finally {
    await model.close();
  }
}

/** `texts` limits it to that many of the texts, of which the over-long one is the last. */
export function expectEmbeddings(name, { device, isCard }, { texts = TEXTS.length, dtype } = {}) {
  const isExact = !isCard && !dtype;
  const roughCosine = ["bfp8_b", "q8"].includes(dtype) ? 0.995 : 0.999;
  const leastCosine = isExact ? 0.99999 : roughCosine;
  return withModel(loadEmbedder, name, { device, dtype }, async (model, { maxLength, ids, embeddings }) => {
    expect(model.maxLength).to.equal(maxLength);
    for (const [index, text] of INPUTS.texts.entries())
      expect(await model.tokenize(text), text).to.deep.equal(numbers(ids[index]));
    const vectors = await model.embed(TEXTS.slice(0, texts));
    expect(vectors).to.have.length(texts);
    for (const [index, vector] of vectors.entries()) {
      const exact = floats(embeddings[index]);
      expect(vector).to.have.length(exact.length).and.length(model.dimensions);
      expect(cosine(vector, exact), `the cosine of text ${index}`).to.be.at.least(leastCosine);
      expect(lengthOf(vector) / lengthOf(exact)).to.be.closeTo(1, isExact ? 1e-4 : 0.02);
    }
  });
}

export function expectScores(name, { device, isCard }, { texts = TEXTS.length, dtype } = {}) {
  return withModel(loadReranker, name, { device, dtype }, async (model, { scores, scoresForLongQuery }) => {
    const cases = [[INPUTS.query, scores]];
    if (!isCard) cases.push([LONG_TEXT.slice(4), scoresForLongQuery]);
    for (const [query, exact] of cases) {
      const ranking = await model.rank(query, TEXTS.slice(0, texts));
      expect(ranking.map(({ index }) => index)).to.have.members([...Array(texts).keys()]);
      expect(ranking).to.deep.equal(ranking.toSorted((a, b) => b.score - a.score));
      for (const { index, score } of ranking)
        expect(score, `text ${index}`).to.be.closeTo(exact[index], isCard || dtype ? 0.1 : 0.001);
    }
  });
}

/** Lists of results that are alike but for their scores, which are near. */
function expectScored(found, exact, within) {
  const plain = ({ score: _, text: __, ...rest }) => rest;
  expect(found.map(plain)).to.deep.equal(exact.map(plain));
  for (const [index, { score }] of exact.entries()) expect(found[index].score).to.be.closeTo(score, within);
}

const toleranceOn = ({ isCard }, dtype) => (isCard && dtype !== "f32" ? 0.03 : isCard * 0.005 + 1e-4);

export function expectLabels(name, on, dtype) {
  return withModel(loadClassifier, name, { device: on.device, dtype }, async (model, { labels }) => {
    const found = await model.classify([...INPUTS.texts, [INPUTS.query, TEXTS[0]]]);
    const byLabel = (list) => list.toSorted((a, b) => a.label.localeCompare(b.label));
    for (const [index, exact] of labels.entries()) {
      expect(found[index]).to.deep.equal(found[index].toSorted((a, b) => b.score - a.score));
      expectScored(byLabel(found[index]), byLabel(exact), toleranceOn(on, dtype));
    }
  });
}

export function expectEntities(name, on, dtype) {
  return withModel(
    loadTokenClassifier,
    name,
    { device: on.device, dtype },
    async (model, { texts, entities }) => {
      expect(entities.flat()).to.have.length.above(3);
      for (const [index, found] of (await model.classify(texts)).entries()) {
        expectScored(found, entities[index], toleranceOn(on, dtype));
        for (const { text, start, end } of found) expect(text).to.equal(texts[index].slice(start, end));
      }
    },
  );
}

/** A card may swap two unlikely answers, so there only the best counts. */
export function expectAnswers(name, on, dtype) {
  return withModel(loadQuestionAnswerer, name, { device: on.device, dtype }, async (model, { cases }) => {
    const count = on.isCard ? 1 : 3;
    for (const { question, context, answers } of cases.slice(0, on.isCard ? 2 : undefined)) {
      const found = await model.answer(question, context, { topK: 3 });
      expectScored(found.slice(0, count), answers.slice(0, count), toleranceOn(on, dtype));
      expect(found[0].text).to.equal(context.slice(answers[0].start, answers[0].end));
    }
  });
}

export function expectGreedyTokens(name, { device }) {
  return withModel(loadGenerator, name, { device }, async (model, { continuations }) => {
    for (const { prompt, promptIds, newIds, text } of continuations) {
      expect(await model.tokenize(prompt)).to.deep.equal(numbers(promptIds));
      const exact = numbers(newIds);
      const read = readerOf(model, "likeliest");
      const chosen = [await read(numbers(promptIds))];
      while (chosen.length < exact.length) chosen.push(await read(chosen.slice(-1)));
      expect(chosen).to.deep.equal(exact);

      const end = exact.findIndex((id) => model.endIds.includes(id));
      const whole = end < 0 ? text : model.tokenizer.decode(exact.slice(0, end));
      expect(await textOf(model.generate(prompt, { maxTokens: exact.length }))).to.equal(
        whole.replace(/\ufffd$/, ""),
      );
    }
  });
}

/** The largest logits after the prompt and after each of the next tokens, for the first `prompts` of the prompts. */
export function expectLogits(name, { device }, { within, prompts, ...options }) {
  return withModel(loadGenerator, name, { device, ...options }, async (model, { continuations }) => {
    for (const { promptIds, newIds, steps } of continuations.slice(0, prompts)) {
      const read = readerOf(model, "host");
      const inputs = [numbers(promptIds), ...numbers(newIds).map((id) => [id])];
      for (const [step, { ids, logits }] of steps.entries()) {
        const [actual, exact] = [await read(inputs[step]), floats(logits)];
        for (const [rank, id] of numbers(ids).entries())
          expect(actual[id], `step ${step}, token ${id}`).to.be.closeTo(exact[rank], within);
      }
    }
  });
}

/** Over PyTorch's in f32. Each step decodes 32 tokens of the passage, which gives the logits after them all. */
export async function relativePerplexity(name, { device }, dtype, precision) {
  const { ids, perplexity } = recordOf(name.replace(/.*\//, "perplexity-"));
  const tokens = numbers(ids);
  const blockTable = Array.from({ length: blocksFor(tokens.length - 1) }, (_, block) => block + 1);
  const spans = tokens.slice(0, -1).map((id, start) => ({ ids: [id], start, blockTable }));
  let loss = 0;
  await withModel(loadGenerator, name, { device, dtype, precision }, async ({ engine: { runner } }) => {
    await runner.cache.reserve(blockTable.length);
    for (let done = 0; done < spans.length; done += 32) {
      const step = spans.slice(done, done + 32);
      for (const [row, logits] of (
        await runner.run(
          step,
          step.map(() => "host"),
        )
      ).entries()) {
        const next = logits[tokens[done + row + 1]];
        loss += Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit - next), 0));
      }
    }
  });
  return Math.exp(loss / spans.length) / perplexity;
}

/** Feeds one sequence to a model, and gives what `choice` makes of the logits after each part. */
export function readerOf({ engine: { runner, scheduler } }, choice) {
  const all = [];
  let [start, wasLong] = [0, false];
  return async (tokens) => {
    // It writes over the blocks that the engine has kept.
    scheduler.shrinkTo(0);
    const isLong = all.push(...tokens) > runner.shape.shortContext;
    if (isLong !== wasLong) [start, wasLong] = [0, isLong];
    const blockTable = Array.from({ length: blocksFor(all.length) }, (_, block) => block + 1);
    await runner.cache.reserve(blockTable.length);
    let result;
    while (start < all.length) {
      const ids = all.slice(start, start + PREFILL_CHUNK);
      [result] = await runner.run([{ ids, start, blockTable, isLong }], [choice]);
      start += ids.length;
    }
    return result;
  };
}
