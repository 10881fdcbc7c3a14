// The parameters of generation, and what operators see of it.
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import OpenAI from "openai";
import { loadEmbedder, loadGenerator } from "tenstile/models";
import { collect, textOf } from "../models/recorded.js";
import { endlessModel, tinyModel } from "../models/tiny.js";
import { sharedDevice } from "../support/devices.js";
import { largestGap, serve } from "./support.js";

const messages = [{ role: "user", content: "Hello" }];

describe("generation behind the server", () => {
  let server, openai, model, folder, encoder;
  const chat = (rest) =>
    openai.chat.completions.create({ model: "tiny", messages, max_tokens: 12, seed: 3, ...rest });
  const generate = (options, prompt = messages) =>
    model.generate(prompt, { maxTokens: 12, seed: 3, temperature: 1, ...options });

  before(async () => {
    [folder, encoder] = [await endlessModel(), await tinyModel("bert")];
    const models = ["--model", folder, "--served-name", "tiny", "--model", encoder, "--served-name", "bert"];
    server = await serve([
      ...models,
      "--max-new-tokens",
      "20",
      "--log-requests",
      "--threads",
      "1",
      "--cache-bytes",
      `${2 ** 19}`,
    ]);
    openai = new OpenAI({ baseURL: `${server.url}/v1`, apiKey: "none", maxRetries: 0 });
    model = await loadGenerator(folder, { device: await sharedDevice("cpu") });
  });
  after(async () => expect(await server.stop()).to.equal(0));

  it("knows a model by its served name, and still by its own", async () => {
    expect((await collect(openai.models.list())).map(({ id }) => id)).to.deep.equal(["tiny", "bert"]);
    expect((await chat({ model: folder })).model).to.equal("tiny");
    const failure = await serve(["--model", folder, "--model", encoder, "--served-name", "a"]).catch(String);
    expect(failure).to.include("--served-name: expected one for each --model");
  });

  it("samples as the library does", async () => {
    const plain = await textOf(generate());
    const settings = [
      [{ top_k: 2 }, { topK: 2 }],
      [{ min_p: 0.6 }, { minP: 0.6 }],
      [{ repetition_penalty: 50 }, { repetitionPenalty: 50 }],
      [{ presence_penalty: -2 }, { presencePenalty: -2 }],
      [{ frequency_penalty: -2 }, { frequencyPenalty: -2 }],
      [{ logit_bias: { 101: 6 } }, { logitBias: { 101: 6 } }],
    ];
    for (const [given, options] of settings) {
      const { content } = (await chat(given)).choices[0].message;
      expect(content, JSON.stringify(given))
        .to.equal(await textOf(generate(options)))
        .and.not.equal(plain);
    }
  });

  it("gives n answers with their logprobs, whole and streamed", async () => {
    const request = { n: 10, logprobs: true, top_logprobs: 2 };
    const { choices, usage } = await chat(request);
    const stream = openai.chat.completions.stream({
      model: "tiny",
      messages,
      max_tokens: 12,
      seed: 3,
      ...request,
    });
    const streamed = (await stream.finalChatCompletion()).choices;
    for (const [index, { message, logprobs }] of choices.entries()) {
      const answer = generate({ seed: 3 + index, logprobs: 2 });
      expect([message.content, streamed[index].message.content]).to.deep.equal(
        Array(2).fill(await textOf(answer)),
      );
      expect(logprobs.content.map(({ logprob, top_logprobs: [top] }) => [logprob, top.bytes])).to.deep.equal(
        answer.logprobs.map(({ logprob, top: [top] }) => [logprob, top.bytes]),
      );
      expect(streamed[index].logprobs.content).to.deep.equal(logprobs.content);
    }
    expect(usage).to.include({
      prompt_tokens: (await model.tokenize(messages)).length,
      completion_tokens: 120,
    });
  });

  it("takes token ids, and gives a completion's logprobs in their older form", async () => {
    const request = { model: "tiny", max_tokens: 3, temperature: 0, logprobs: 1, logit_bias: { 101: 100 } };
    const ids = await model.tokenize("Once");
    const answers = await Promise.all(
      ["Once", ids, [ids]].map((prompt) => openai.completions.create({ ...request, prompt })),
    );
    for (const { choices } of answers) expect(choices).to.deep.equal(answers[0].choices);
    expect(answers[0].choices[0].logprobs).to.deep.include({
      tokens: ["a", "a", "a"],
      text_offset: [0, 1, 2],
    });

    const embedder = await loadEmbedder(encoder, { device: model.device });
    const { data } = await openai.embeddings.create({
      model: "bert",
      input: [await embedder.tokenize("a cat")],
    });
    expect(largestGap(data[0].embedding, (await embedder.embed(["a cat"]))[0])).to.be.below(1e-5);
    const long = await server.post("/v1/completions", { prompt: Array(100_000).fill(5) });
    expect(long.body.error.code).to.equal("context_length_exceeded");
  });

  it("caps a large max_tokens, and takes the fields that change nothing", async () => {
    const harmless = {
      metadata: { a: "b" },
      service_tier: "auto",
      prompt_cache_key: "k",
      parallel_tool_calls: false,
      store: true,
    };
    const named = [{ ...messages[0], name: "ann" }];
    const { choices, usage } = await chat({
      ...harmless,
      messages: named,
      max_tokens: 1e6,
      stream_options: { include_usage: null },
    });
    expect([choices[0].finish_reason, usage.completion_tokens]).to.deep.equal(["length", 20]);
    expect(choices[0].message.content).to.equal(await textOf(generate({ maxTokens: 20 })));
  });

  it("reports cached tokens, which one user never gets from another", async () => {
    const cachedFor = async (rest) =>
      (await chat({ messages: [{ role: "user", content: "secret ".repeat(10) }], ...rest })).usage
        .prompt_tokens_details.cached_tokens;
    const cached = [];
    for (const rest of [
      { user: "a" },
      { user: "a" },
      { user: "b" },
      {},
      { user: "a", prompt_cache_key: "c" },
    ])
      cached.push(await cachedFor(rest));
    expect(cached).to.deep.equal([0, 64, 0, 0, 0]);
  });

  it("counts its cache and its waits, and logs each request without its text", async () => {
    const count = () => server.metric("tenstile_time_to_first_token_seconds_count");
    const before = await count();
    await chat({ messages: [{ role: "user", content: "secret ".repeat(10) }] });
    expect([await count(), await server.metric("tenstile_generation_queue_seconds_count")]).to.deep.equal([
      before + 1,
      before + 1,
    ]);
    expect(await server.metric("tenstile_cached_tokens_total")).to.be.at.least(64);
    const gauges = () =>
      Promise.all(["used", "cached", "limit"].map((name) => server.metric(`tenstile_kv_blocks_${name}`)));
    while ((await gauges())[0] > 0 || (await gauges())[1] === 0) await sleep(100);
    expect((await gauges())[2]).to.equal(32);

    const lines = server.log().trim().split("\n").map(JSON.parse);
    const last = lines.findLast(({ route }) => route === "/v1/chat/completions");
    expect(last).to.deep.include({
      method: "POST",
      status: 200,
      tokens: { prompt: 86, cached: 64, completion: 12 },
    });
    expect(server.log()).to.not.include("secret");
  });

  it("refuses a schema or an answer that is too large", async () => {
    const schema = { enum: Array.from({ length: 5000 }, (_, i) => `v${i}`) };
    const large = await chat({
      response_format: { type: "json_schema", json_schema: { name: "a", schema } },
    }).catch((error) => error);
    expect([large.status, large.message]).to.match(/400,.*too large/);
    const many = await server.post("/v1/completions", { prompt: Array(1000).fill("a"), logprobs: 20 });
    expect(many.body.error).to.include({ code: "limit_exceeded", param: "logprobs" });
  });
});
