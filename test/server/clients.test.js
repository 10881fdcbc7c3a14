// Clients that stall, flood or use another name, against a server in this process that has little patience.
import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { mock } from "node:test";
import { expect } from "chai";
import { DEFAULT_LIMITS } from "#lib/server/limits.js";
import { startServer } from "#lib/server/server.js";
import { tinyModel } from "../models/tiny.js";
import { until } from "../support/leaks.js";

const HOST = "127.0.0.1";
const MAX_QUEUE = 3;
const ENDLESS = { prompt: Array(2000).fill("a"), max_tokens: 500, temperature: 0 };

function textOfPost(path, body) {
  const json = JSON.stringify(body);
  const headers = `Host: localhost\r\nContent-Type: application/json\r\nContent-Length: ${json.length}`;
  return `POST ${path} HTTP/1.1\r\n${headers}\r\n\r\n${json}`;
}

describe("the server's clients", () => {
  const patience = { unreadMs: 3_600_000, drainMs: 300, farewellMs: 1500 };
  const logged = [];
  let server, port, lookForUnread;
  const sockets = [];

  before(async () => {
    const models = [await tinyModel("bert"), await tinyModel("llama", { eos_token_id: null })];
    const limits = { ...DEFAULT_LIMITS, maxQueue: MAX_QUEUE, truncate: true };
    const log = (line) => logged.push(line);
    const intervals = mock.method(globalThis, "setInterval");
    server = await startServer({ ...limits, models, devices: ["cpu"], host: HOST, port: 0, patience, log });
    [lookForUnread] = intervals.mock.calls.find((call) => call.arguments[1] === patience.unreadMs).arguments;
    intervals.mock.restore();
    port = new URL(server.url).port;
  });
  afterEach(async () => {
    for (const socket of sockets.splice(0)) socket.destroy();
    await queueReaches(0);
    expect(logged).to.deep.equal([]);
  });
  after(() => server.close());

  const queueReaches = (length) => until(() => server.dispatcher.admitted === length);

  /** Runs the server's timer for unread answers at once, until it has cut every client off. */
  const outlastPatience = () =>
    until(() => {
      lookForUnread();
      return server.dispatcher.admitted === 0;
    });

  /** Writes to a new connection, and reads nothing from it. */
  function open(data) {
    const socket = connect(port, HOST).on("error", () => {});
    sockets.push(socket.pause());
    socket.write(data);
    return socket;
  }

  async function call(path, body, headers) {
    const options = {
      method: body ? "POST" : "GET",
      headers: { "content-type": "application/json", ...headers },
    };
    const sent = request(server.url + path, { ...options, agent: false }).end(JSON.stringify(body));
    const [response] = await once(sent, "response");
    return { status: response.statusCode, body: await text(response) };
  }

  /** Gives answers far larger than the system's buffers, for little computing. */
  async function withBulkyAnswers(use) {
    const { dispatcher } = server;
    const outputs = Array(2048).fill(new Float32Array(4096).fill(Math.PI));
    dispatcher.encode = async () => ({ outputs, tokens: 1, truncated: 0 });
    await use(textOfPost("/embed", { inputs: "a" })).finally(() => delete dispatcher.encode);
  }

  it("are refused under a foreign Host, when there is no key", async () => {
    for (const host of [
      "evil.example",
      `evil.example:${port}`,
      "localhost.evil.example",
      "127.0.0.1.evil.example",
      "notlocalhost",
      "evil.example@localhost",
    ]) {
      const { status, body } = await call("/v1/embeddings", { input: "a" }, { host });
      expect([status, JSON.parse(body).error.code], host).to.deep.equal([403, "foreign_host"]);
      expect((await call("/health", undefined, { host })).status).to.equal(403);
    }
    for (const host of ["localhost", `LocalHost.:${port}`, "app.localhost", `${HOST}:${port}`, "[::1]:80"])
      expect((await call("/embed", { inputs: "a" }, { host })).status, host).to.equal(200);
  });

  it("hold their places in the queue while their answers are unread, until they are cut off", () =>
    withBulkyAnswers(async (post) => {
      for (let client = 0; client < MAX_QUEUE; client++) await once(open(post), "readable");
      expect((await call("/embed", { inputs: "a" })).status).to.equal(429);
      await outlastPatience();
    }));

  it("get no further prompt of a stream run until they have read the last", async () => {
    const { dispatcher } = server;
    let prompts = 0;
    dispatcher.generate = async (_prompt, _signal, onDelta) => {
      prompts++;
      onDelta({ text: "a".repeat(2 ** 16) });
      return { cachedTokens: 0, completionTokens: 1, finishReason: "length" };
    };
    try {
      await once(open(textOfPost("/v1/completions", { ...ENDLESS, stream: true })), "readable");
      await outlastPatience();
      expect(prompts).to.be.within(1, ENDLESS.prompt.length / 2);
    } finally {
      delete dispatcher.generate;
    }
  });

  it("give back the places of pipelined requests when they go, and are cut off for too many", async () => {
    const socket = open(textOfPost("/v1/completions", ENDLESS) + textOfPost("/embed", { inputs: "a" }));
    await queueReaches(2);
    socket.destroy();
    await queueReaches(0);
    const flood = open("GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(1000));
    await new Promise((closed) => flood.resume().on("close", closed));
    expect(flood.bytesRead).to.equal(0);
  });

  it("that stall in large bodies are limited, and keep no small request out", async () => {
    const post = textOfPost("/embed", { inputs: "a".repeat(100_000) });
    const stalled = Array.from({ length: MAX_QUEUE + 1 }, () => open(post.slice(0, -1)));
    const refusal = await Promise.race(stalled.map((socket) => once(socket.resume(), "data")));
    expect(String(refusal)).to.match(/^HTTP\/1.1 429/);
    expect((await call("/embed", { inputs: "a" })).status).to.equal(200);
  });

  it("are refused a body of too many values, but not a text that looks like one", async () => {
    const values = Array(20_000).fill([]);
    const { status, body } = await call("/embed", { inputs: "\\", values });
    expect([status, body.includes("JSON values")]).to.deep.equal([422, true]);
    expect((await call("/embed", { inputs: `"${JSON.stringify(values)}` })).status).to.equal(200);
  });

  it("have embeddings and generations run on different threads of a CPU", () => {
    const [{ threads }] = server.dispatcher.replicas;
    expect(threads.batch).not.to.equal(threads.generation);
  });

  it("cannot keep it from stopping, and are told if their work was", () =>
    withBulkyAnswers(async (post) => {
      const stalled = [open("POST /embed HTTP/1.1\r\nHo"), open(post.slice(0, -1)), open(post)];
      const answers = [false, true].map((stream) => call("/v1/completions", { ...ENDLESS, stream }));
      await queueReaches(3);
      await server.close();
      const [whole, streamed] = await Promise.all(answers);
      expect(whole.status).to.equal(503);
      for (const { body } of [whole, streamed]) expect(body.slice(-200)).to.include("shutting down");
      await until(() => stalled.every((socket) => socket.resume().closed));
    }));
});
