import { expect } from "chai";
import OpenAI from "openai";
import { loadEmbedder, loadGenerator, loadReranker } from "tenstile/models";
import { collect, textOf } from "../models/recorded.js";
import { tinyModel } from "../models/tiny.js";
import { sharedDevice } from "../support/devices.js";
import { largestGap, serve } from "./support.js";

const TEXTS = ["a cat sat", "", "naïve café 猫 🐈", "the quick brown fox jumps over it"];
const LONG_TEXT = "one two three ".repeat(40);
const MESSAGES = [{ role: "user", content: "Hello" }];

describe("tenstile serve", () => {
  const ids = {};
  let server, openai, embedder, unnormalized, reranker, generator;
  const generated = (prompt, options) => textOf(generator.generate(prompt, options));

  before(async () => {
    for (const name of ["bert", "roberta", "bert-reranker", "llama", "gpt2"])
      ids[name] = await tinyModel(name);
    server = await serve(Object.values(ids).flatMap((id) => ["--model", id]));
    openai = new OpenAI({ baseURL: `${server.url}/v1`, apiKey: "none", maxRetries: 0 });
    const device = await sharedDevice("cpu");
    embedder = await loadEmbedder(ids.bert, { device });
    unnormalized = await loadEmbedder(ids.roberta, { device });
    reranker = await loadReranker(ids["bert-reranker"], { device });
    generator = await loadGenerator(ids.llama, { device });
  });

  after(async () => expect(await server.stop()).to.equal(0));

  it("listens on loopback", () => {
    expect(server.url).to.match(/^http:\/\/127\.0\.0\.1:\d+$/);
  });

  describe("to the openai client", () => {
    it("lists its models", async () => {
      expect((await collect(openai.models.list())).map(({ id }) => id)).to.deep.equal(Object.values(ids));
      expect(await openai.models.retrieve(ids.bert)).to.include({ kind: "embedder", max_model_len: 48 });
    });

    // With no format the client asks for base64, and decodes it.
    for (const format of [undefined, "float"]) {
      it(`embeds as the library does, in ${format ?? "base64"}`, async () => {
        const input = Array.from({ length: 40 }, (_, i) => `${TEXTS[i % 4]} ${"a ".repeat(i % 7)}`.trim());
        const { data, usage } = await openai.embeddings.create({
          model: ids.bert,
          input,
          encoding_format: format,
        });
        const wanted = await embedder.embed(input);
        expect(data.map(({ index }) => index)).to.deep.equal([...input.keys()]);
        for (const { index, embedding } of data)
          expect(largestGap(embedding, wanted[index])).to.be.below(1e-5);
        const tokens = await Promise.all(input.map((text) => embedder.tokenize(text)));
        expect(usage.total_tokens).to.equal(tokens.flat().length);
      });
    }

    it("completes each prompt, whole and streamed", async () => {
      const request = { model: ids.llama, prompt: ["Once", "Twice"], temperature: 0, max_tokens: 12 };
      const generations = request.prompt.map((prompt) => generator.generate(prompt, { maxTokens: 12 }));
      const wanted = await Promise.all(generations.map(textOf));
      const written = generations[0].completionTokens + generations[1].completionTokens;
      const { choices, usage } = await openai.completions.create(request);
      expect(choices.map(({ text }) => text)).to.deep.equal(wanted);
      expect(choices.map((choice) => choice.finish_reason)).to.deep.equal(
        generations.map((each) => each.finishReason),
      );
      expect(usage).to.deep.equal({
        prompt_tokens: 9,
        completion_tokens: written,
        total_tokens: 9 + written,
        prompt_tokens_details: { cached_tokens: 0 },
      });

      const streamed = ["", ""];
      for await (const { choices } of await openai.completions.create({ ...request, stream: true }))
        streamed[choices[0].index] += choices[0].text;
      expect(streamed).to.deep.equal(wanted);
    });

    it("chats, whole and streamed", async () => {
      const request = {
        model: ids.llama,
        messages: MESSAGES,
        seed: 7,
        top_p: 0.9,
        max_completion_tokens: 20,
      };
      const wanted = await generated(MESSAGES, { seed: 7, topP: 0.9, temperature: 1, maxTokens: 20 });
      const whole = await openai.chat.completions.create(request);
      expect(whole.choices[0].message).to.include({ role: "assistant", content: wanted });

      const stream = openai.chat.completions.stream({ ...request, stream_options: { include_usage: true } });
      expect((await collect(stream)).length).to.be.above(3);
      const { choices, usage } = await stream.finalChatCompletion();
      expect(choices[0].message).to.include({ role: "assistant", content: wanted });
      expect(choices[0].finish_reason).to.equal(whole.choices[0].finish_reason);
      expect(usage).to.deep.equal(whole.usage);
    });

    it("takes back its own answer, content in parts, and parameters that are turned off", async () => {
      const request = { model: ids.llama, temperature: 0, max_tokens: 5 };
      const { message } = (await openai.chat.completions.create({ ...request, messages: MESSAGES }))
        .choices[0];
      const { choices } = await openai.chat.completions.create({
        ...request,
        messages: [...MESSAGES, message, { role: "user", content: [{ type: "text", text: "More" }] }],
        ...{ n: 1, stop: null, presence_penalty: 0, tools: [], user: "someone" },
      });
      const chat = [
        ...MESSAGES,
        { role: "assistant", content: message.content },
        { role: "user", content: "More" },
      ];
      expect(choices[0].message.content).to.equal(await generated(chat, { maxTokens: 5 }));
    });

    it("ends before a stop string", async () => {
      const text = await generated("Once", { maxTokens: 16 });
      const stop = [...text][5];
      const { choices } = await openai.completions.create({
        model: ids.llama,
        prompt: "Once",
        temperature: 0,
        stop,
      });
      expect(choices[0]).to.include({ text: text.slice(0, text.indexOf(stop)), finish_reason: "stop" });
    });

    it("gives errors that the client knows, also when it asks for a stream", async () => {
      const failure = (model) =>
        openai.chat.completions.create({ model, messages: MESSAGES, stream: true }).catch((error) => error);
      const missing = await failure(ids.bert);
      expect(missing).to.be.instanceOf(OpenAI.NotFoundError).and.include({ code: "model_not_found" });
      expect(missing.message).to.include(ids.llama);
      expect(await failure(ids.gpt2))
        .to.be.instanceOf(OpenAI.BadRequestError)
        .and.match(/chat.template/);
    });
  });

  describe("on text-embeddings-inference's routes", () => {
    it("normalises unless told not to", async () => {
      const [raw] = await unnormalized.embed(["a cat"]);
      const ask = async (normalize) =>
        (await server.post("/embed", { model: ids.roberta, inputs: "a cat", normalize })).body[0];
      const unit = raw.map((value) => value / Math.hypot(...raw));
      expect(largestGap(await ask(false), raw)).to.be.below(1e-5);
      expect(largestGap(await ask(undefined), unit)).to.be.below(1e-5);
    });

    it("cuts a long text from either end and says so, or refuses it", async () => {
      const cut = await server.post("/embed", { inputs: ["a", `cat ${LONG_TEXT}`] });
      expect(cut.headers.get("x-truncated-inputs")).to.equal("1");
      expect(largestGap(cut.body[1], (await embedder.embed([`cat ${LONG_TEXT}`]))[0])).to.be.below(1e-5);

      const inputs = [`cat ${LONG_TEXT}`, `dog dog ${LONG_TEXT}`];
      const { body: ends } = await server.post("/embed", { inputs, truncation_direction: "Left" });
      expect(largestGap(...ends)).to.be.below(1e-5);

      const refused = await server.post("/embed", { inputs: ["a", LONG_TEXT], truncate: false });
      expect(refused.status).to.equal(422);
      expect(refused.body).to.deep.equal({
        error: "inputs[1] is longer than the model's 48 tokens",
        error_type: "Validation",
      });
    });

    it("reranks, with raw scores or their sigmoids", async () => {
      const wanted = await reranker.rank("cat", TEXTS);
      const raw = (await server.post("/rerank", { query: "cat", texts: TEXTS, raw_scores: true })).body;
      const usual = (await server.post("/rerank", { query: "cat", texts: TEXTS, return_text: true })).body;
      for (const [place, { index, score }] of wanted.entries()) {
        expect(raw[place]).to.have.keys("index", "score").and.include({ index });
        expect(raw[place].score).to.be.closeTo(score, 1e-5);
        expect(usual[place]).to.include({ index, text: TEXTS[index] });
        expect(usual[place].score).to.be.closeTo(1 / (1 + Math.exp(-score)), 1e-5);
      }
    });
  });

  it("gives each of many concurrent clients its own answer", async () => {
    const texts = Array.from({ length: 48 }, (_, i) => `${i} ${"cat ".repeat(i % 9)}`);
    const answers = await Promise.all(texts.map((inputs) => server.post("/embed", { inputs })));
    for (const [index, wanted] of (await embedder.embed(texts)).entries())
      expect(largestGap(answers[index].body[0], wanted)).to.be.below(1e-5);
  });

  const chat = (rest) => ["/v1/chat/completions", { messages: MESSAGES, ...rest }];
  const message = (rest) => chat({ messages: [{ ...MESSAGES[0], ...rest }] });
  const REFUSALS = [
    [chat({ n: 0 }), "n", "expected an integer from 1 to 128"],
    [chat({ audio: {} }), "audio", "audio is not supported"],
    [chat({ reasoning_effort: "low" }), "reasoning_effort", "not supported"],
    [chat({ tools: [{ type: "function" }] }), "tools.0.function", "is required"],
    [chat({ tool_choice: "any" }), "tool_choice", "one of auto, none, required"],
    [
      chat({ response_format: { type: "xml" } }),
      "response_format.type",
      "one of text, json_object, json_schema",
    ],
    [
      chat({ response_format: { type: "json_schema", json_schema: {} } }),
      "response_format.json_schema.schema",
      "is required",
    ],
    [
      chat({ response_format: { type: "json_schema", json_schema: { schema: { not: {} } } } }),
      null,
      "schema: not is not supported",
    ],
    [chat({ top_logprobs: 2 }), "top_logprobs", "needs logprobs"],
    [chat({ logit_bias: { 999: 1 } }), null, "an id below 260"],
    [chat({ temperature: "1" }), "temperature", 'expected a number from 0 to 2, received "1"'],
    [message({ role: "robot" }), "messages.0.role", 'received "robot"'],
    [
      message({ role: "assistant", tool_calls: [{ id: "a", function: { name: "f", arguments: "{" } }] }),
      null,
      "arguments that are JSON",
    ],
    [["/v1/responses", { input: "a", tools: [{ type: "web_search" }] }], "tools.0.type", "one of function"],
    [["/v1/responses", { input: [{ type: "reasoning" }] }], "input.0.type", "one of message"],
    [
      ["/v1/responses", { input: "a", previous_response_id: "resp_1" }],
      "previous_response_id",
      "not stored here",
    ],
    [message({ content: [{ type: "image_url" }] }), "messages.0.content", "not supported"],
    [["/v1/completions", { prompt: [5, 260] }], null, "below 260"],
    [["/v1/completions", { prompt: "a", echo: true }], "echo", "not supported"],
    [["/v1/embeddings", { input: [7, 8] }], null, "between its special tokens 2 and 3"],
    [["/v1/embeddings", { input: [] }], "input", "at least one"],
    [["/v1/embeddings", { input: "a", dimensions: 65 }], "dimensions", "only 64"],
    [["/v1/embeddings", {}], "input", "input is required"],
    [
      ["/v1/chat/completions", `{"metadata":${"[".repeat(3000)}${"]".repeat(3000)}}`],
      null,
      "nests over 256 deep",
    ],
    [["/v1/embeddings", "[]"], null, "the body: expected an object"],
    [["/v1/embeddings", "{"], null, "not valid JSON"],
  ];
  for (const [[path, request], param, problem] of REFUSALS) {
    it(`refuses by name ${JSON.stringify(request).slice(-50)}`, async () => {
      const { status, body } = await server.post(path, request);
      expect(status).to.equal(400);
      expect(body.error).to.include({ type: "invalid_request_error", param });
      expect(body.error.message).to.include(problem);
    });
  }

  it("refuses other media types and other routes", async () => {
    const plain = await server.post("/embed", { inputs: "a" }, { headers: { "content-type": "text/plain" } });
    expect(plain.status).to.equal(415);
    expect((await server.get("/v1/images")).body.error.code).to.equal("route_not_found");
  });

  it("refuses a body that is not UTF-8", async () => {
    const { status, body } = await server.post("/embed", "", {
      body: Buffer.from('{"inputs":"café"}', "latin1"),
    });
    expect([status, body.error]).to.deep.equal([400, "The body is not UTF-8"]);
  });

  it("reports its health and counts its work", async () => {
    const replicas = [{ device: "cpu", state: "ready", reloads: 0 }];
    expect((await server.get("/health")).body).to.deep.equal({ status: "ok", replicas });
    const names = ['tenstile_requests_total{route="/embed",status="200"}', "tenstile_batch_inputs_sum"];
    const read = () => Promise.all(names.map((name) => server.metric(name)));
    const [requests, inputs] = await read();
    await server.post("/embed", { inputs: TEXTS });
    expect(await read()).to.deep.equal([requests + 1, inputs + TEXTS.length]);
    const { body } = await server.get("/metrics");
    for (const name of ["replica_reloads", "device_compiles", "device_cpu_fallbacks", "requests_total"])
      expect(body).to.include(`# TYPE tenstile_${name} counter`);
  });
});
