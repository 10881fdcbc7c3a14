import { expect } from "chai";
import { collect } from "../models/recorded.js";
import { endlessModel, tinyModel } from "../models/tiny.js";
import { until } from "../support/leaks.js";
import { serve } from "./support.js";

const KEY = "the-key";
const headers = { authorization: `Bearer ${KEY}` };
const LIMITS = { "body-bytes": 4000, inputs: 200, "request-tokens": 700, "new-tokens": 500, queue: 2 };

/** Lasts for longer than any test, unless it is cancelled. */
const ENDLESS = { prompt: Array(200).fill("a"), max_tokens: 500, temperature: 0 };

describe("the server's limits", () => {
  let server, models;
  const post = (path, body, signal) => server.post(path, body, { headers, signal });
  const queueReaches = (length) =>
    until(async () => (await server.metric("tenstile_queue_length")) === length);

  before(async () => {
    models = ["--model", await tinyModel("bert"), "--model", await endlessModel()];
    const limits = Object.entries(LIMITS).flatMap(([name, value]) => [`--max-${name}`, `${value}`]);
    server = await serve([...models, ...limits, "--max-generations", "1", "--no-truncate"], {
      TENSTILE_API_KEY: KEY,
    });
  });

  after(() => server.stop());

  it("asks for the key, but not of probes", async () => {
    for (const authorization of ["", "Bearer wrong", `Bearer ${KEY}x`, KEY]) {
      const { status, body } = await server.post(
        "/v1/embeddings",
        { input: "a" },
        { headers: { authorization } },
      );
      expect([status, body.error.code]).to.deep.equal([401, "invalid_api_key"]);
    }
    expect((await server.get("/v1/models")).status).to.equal(401);
    expect((await server.get("/health")).status).to.equal(200);
    expect((await post("/v1/embeddings", { input: "a" })).status).to.equal(200);
  });

  for (const [status, problem, path, request] of [
    [413, "--max-body-bytes", "/v1/embeddings", { input: "a".repeat(4000) }],
    [422, "--max-inputs", "/v1/embeddings", { input: Array(201).fill("a") }],
    [422, "--max-request-tokens", "/v1/embeddings", { input: Array(200).fill("a a") }],
    [422, "--max-request-tokens", "/v1/completions", { prompt: Array(200).fill("abcd") }],
    [422, "the model's 48 tokens", "/v1/embeddings", { input: "a ".repeat(47) }],
    [422, "context of 600", "/v1/completions", { prompt: "a".repeat(600), stream: true }],
  ]) {
    it(`answers ${status} past ${problem} on ${path}`, async () => {
      const answer = await post(path, request);
      expect(answer.status).to.equal(status);
      expect(answer.body.error.message).to.include(problem);
    });
  }

  it("gets its 413 to a client that is still sending", async () => {
    expect((await post("/embed", { inputs: "a".repeat(30_000_000) })).status).to.equal(413);
  });

  it("takes what is just within them", async () => {
    expect((await post("/embed", { inputs: Array(200).fill("a") })).body).to.have.length(200);
    expect((await post("/embed", { inputs: "a ".repeat(46) })).status).to.equal(200);
  });

  it("answers 429 when the queue is full, and drops the work of clients that go away", async () => {
    const clients = new AbortController();
    const gone = [false, true].map((stream) =>
      post("/v1/completions", { ...ENDLESS, stream }, clients.signal).catch(({ name }) => name),
    );
    await queueReaches(2);
    const { status, body, headers } = await post("/v1/embeddings", { input: "a" });
    expect([status, body.error.type, headers.get("retry-after")]).to.deep.equal([
      429,
      "rate_limit_error",
      "1",
    ]);
    expect((await post("/embed", { inputs: "a" })).body.error_type).to.equal("Overloaded");

    clients.abort();
    expect(await Promise.all(gone)).to.deep.equal(["AbortError", "AbortError"]);
    await queueReaches(0);
    expect(await server.metric("tenstile_generated_tokens_total")).to.be.below(200 * 500);
    expect((await post("/v1/completions", { prompt: "a" })).status).to.equal(200);
    expect(server.log()).to.equal("");
  });

  it("finishes the requests in flight on SIGTERM, and takes no more", async () => {
    const response = await fetch(`${server.url}/v1/completions`, {
      method: "POST",
      headers: { ...headers, "content-type": "application/json" },
      body: JSON.stringify({
        ...ENDLESS,
        prompt: "a",
        stream: true,
        stream_options: { include_usage: true },
      }),
    });
    const exit = server.stop();
    await until(() => server.log().includes("SIGTERM"));
    const late = await post("/embed", { inputs: "a" }).catch(() => ({ status: "refused" }));
    expect(late.status).to.be.oneOf([503, "refused"]);
    const events = Buffer.concat(await collect(response.body)).toString();
    expect(events)
      .to.include('"completion_tokens":500')
      .and.match(/data: \[DONE\]\n\n$/);
    expect(await exit).to.equal(0);
  });

  it("does not start with an empty key, a limit of 0 or an unknown device", async () => {
    const expectRefusal = async (flags, problem) =>
      expect(await serve([...models, ...flags]).catch(({ message }) => message)).to.include(problem);
    await Promise.all([
      expectRefusal(["--api-key", ""], "--api-key"),
      expectRefusal(["--max-queue", "0"], "Expected a whole number from 1 up"),
      expectRefusal(["--device", "gpu"], "--device: expected a device's name"),
    ]);
  });
});
