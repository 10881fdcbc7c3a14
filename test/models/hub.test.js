import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { request as forward } from "node:http";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { loadEmbedder } from "tenstile/models";
import { BACK_OFF } from "#lib/hub/http.js";
import { drawingDownloads } from "#lib/hub/progress.js";
import { proxyFor } from "#lib/hub/settings.js";
import { expectRejection } from "../support/compare.js";
import { sharedDevice } from "../support/devices.js";
import { until } from "../support/leaks.js";
import { CLI, runScript } from "../support/process.js";
import { MockHub, MockServer, MockSocks, startRange } from "./mock-hub.js";
import { scratchFolder, tinyModel } from "./tiny.js";

const WEIGHTS = "model.safetensors";
const isSetting = (name) => /^(HF_|HUGGING_?FACE_|TRANSFORMERS_|HOME$)|_proxy$/i.test(name);

function replaceSettings(settings) {
  const old = Object.entries(process.env).filter(([name]) => isSetting(name));
  for (const [name] of old) delete process.env[name];
  Object.assign(process.env, settings);
  return Object.fromEntries(old);
}

describe("models from the Hub", () => {
  const backOff = { ...BACK_OFF };
  let hub, commit, cache, outerSettings;
  beforeEach(async () => {
    hub = new MockHub();
    commit = hub.publish(await tinyModel("bert"));
    const HOME = scratchFolder();
    outerSettings = replaceSettings({ HOME, HF_HOME: HOME, HF_ENDPOINT: await hub.listen() });
    cache = join(HOME, "hub", "models--owner--model");
    Object.assign(BACK_OFF, { minTimeout: 1, retries: 3 });
  });
  afterEach(() => {
    hub.close();
    replaceSettings(outerSettings);
    Object.assign(BACK_OFF, backOff);
  });

  const load = async (options) =>
    loadEmbedder("owner/model", { device: await sharedDevice("cpu"), onProgress() {}, ...options });
  const vectors = async (options) => (await load(options)).embed(["a"]);
  const cached = (name) => join(cache, "snapshots", commit, name);
  const strayBlobs = () => readdirSync(join(cache, "blobs")).filter((name) => !/^[0-9a-f]+$/.test(name));
  const expectWholeWeights = () =>
    expect(readFileSync(cached(WEIGHTS)).equals(hub.filesOf(commit).get(WEIGHTS))).to.equal(true);
  /** The names of the files that were fetched since the last call. */
  const downloads = () =>
    hub.requests
      .splice(0)
      .filter(({ method, url }) => method === "GET" && url.includes("/resolve/"))
      .map(({ url }) => url.split("/").slice(5).join("/"));

  it("are downloaded once, with progress, into the standard layout", async () => {
    const reports = [];
    await load({ onProgress: (progress) => reports.push(progress) });
    const total = readFileSync(cached(WEIGHTS)).length;
    expect(reports.at(-1)).to.deep.equal({ file: WEIGHTS, loaded: total, total });
    expect(readlinkSync(cached(WEIGHTS))).to.match(/^\.\.\/\.\.\/blobs\/[0-9a-f]{64}$/);
    expect(readFileSync(join(cache, "refs", "main"), "utf8")).to.equal(commit);
    expect(downloads()).to.have.length(7);
    await load();
    expect(downloads()).to.deep.equal([]);
  });

  it("may be downloaded by several loads at once", async () => {
    const models = await Promise.all([load(), load(), load()]);
    expect(models.map(({ dimensions }) => dimensions)).to.deep.equal([64, 64, 64]);
    expect(readdirSync(join(cache, "blobs"))).to.have.length(7);
  });

  it("follow a branch, and stay at a revision", async () => {
    await load();
    hub.publish(await tinyModel("bert-poolings"));
    hub.publish(await tinyModel("bert"), "refs/pr/1");
    expect((await load()).dimensions).to.equal(256);
    expect((await load({ revision: commit })).dimensions).to.equal(64);
    expect((await load({ revision: "refs/pr/1" })).dimensions).to.equal(64);
    await expectRejection(load({ revision: "absent" }), "IO_ERROR", /owner\/model at absent.*HTTP 404/);
    await expectRejection(load({ revision: "../main" }), "INVALID_ARGUMENT", /revision/);
  });

  it("never mix two commits when the branch moves during a load", async () => {
    const newer = await tinyModel("bert-poolings");
    expect((await load({ onProgress: () => hub.publish(newer) })).dimensions).to.equal(64);
  });

  it("go to the cacheDir that is given", async () => {
    const cacheDir = scratchFolder();
    await loadEmbedder("owner/model", { device: "cpu", cacheDir });
    expect([cache, join(cacheDir, "models--owner--model")].map(existsSync)).to.deep.equal([false, true]);
  });

  it("stop downloading when they are told to, and leave no part behind", async () => {
    const controller = new AbortController();
    const onProgress = ({ file }) => file === WEIGHTS && controller.abort("enough");
    const loading = loadEmbedder("owner/model", { device: "cpu", signal: controller.signal, onProgress });
    expect(await loading.catch((reason) => reason)).to.equal("enough");
    expect(existsSync(cached(WEIGHTS))).to.equal(false);
    expect(readdirSync(join(cache, "blobs")).filter((name) => !/^[0-9a-f]+$/.test(name))).to.deep.equal([]);
  });

  it("are refused before their weights come if they cannot fit", async () => {
    commit = hub.publish(
      await tinyModel("bert", { hidden_size: 8192, intermediate_size: 32_768, num_hidden_layers: 10 }),
    );
    const advice =
      /16\.1 GB of weights in bf16.*12\.6 GB of emulator:wormhole.*needs 2 chips.*--split 2.*or the dtype q8$/;
    await expectRejection(
      loadEmbedder("owner/model", { device: "emulator:wormhole" }),
      "OUT_OF_MEMORY",
      advice,
    );
    expect(existsSync(cached(WEIGHTS))).to.equal(false);
  });

  describe("on a terminal", () => {
    const CLEAR_LINE = "\x1b[2K";

    /** What is written for a download that fails after these reports. */
    async function drawn(reports, isTTY = true) {
      let written = "";
      const terminal = { isTTY, columns: 80, write: (text) => (written += text) };
      async function fail(onProgress) {
        for (const [file, loaded, total] of reports) onProgress({ file, loaded, total });
        throw "broken off";
      }
      expect(await drawingDownloads(fail, terminal).catch((reason) => reason)).to.equal("broken off");
      return written;
    }

    it("draw a bar for each large file, and clear it when the file is whole or the download fails", async () => {
      const reports = [
        ["small", 1, 2],
        ["first", 1e6, 4e6],
        ["first", 4e6, 4e6],
        ["second", 1e6, 2e6],
      ];
      const [first, second, rest] = (await drawn(reports)).split(CLEAR_LINE);
      expect(first)
        .to.match(/25%.*first, 4 MB/)
        .and.not.include("small");
      expect(second).to.match(/50%.*second, 2 MB/);
      expect(rest).to.equal("");
    });

    it("draw nothing elsewhere, or when told not to", async () => {
      expect(await drawn([["large", 1e6, 4e6]], false)).to.equal("");
      process.env.HF_HUB_DISABLE_PROGRESS_BARS = "1";
      expect(await drawn([["large", 1e6, 4e6]])).to.equal("");
    });
  });

  describe("through a mirror", () => {
    for (const etag of [undefined, "5f3a-1c"]) {
      it(`that lists nothing and knows no commit, with ${etag ? "ETags of its own" : "the Hub's ETags"}`, async () => {
        const wanted = await (
          await loadEmbedder(await tinyModel("bert"), { device: await sharedDevice("cpu") })
        ).embed(["a"]);
        hub.isMirror = true;
        if (etag) hub.etagOf = () => etag;
        expect(await vectors()).to.deep.equal(wanted);
        expect(readlinkSync(cached(WEIGHTS))).to.match(/blobs\/[0-9a-f]{64}$/);
        process.env.HF_HUB_OFFLINE = "1";
        expect(await vectors()).to.deep.equal(wanted);
      });
    }

    it("whose ETag is a file's plain SHA-1, which is checked too", async () => {
      hub.isMirror = true;
      hub.etagOf = (_, bytes) => createHash("sha1").update(bytes).digest("hex");
      const wanted = await vectors();
      process.env.HF_HUB_OFFLINE = "1";
      expect(await vectors()).to.deep.equal(wanted);
      writeFileSync(cached("config.json"), " ", { flag: "a" });
      await expectRejection(load(), "IO_ERROR", /config.json .* is damaged/);
    });

    it("that lacked a file for a time", async () => {
      commit = hub.publish(await tinyModel("bert-poolings"));
      hub.intercept = ({ url }, response) => url.endsWith("/modules.json") && response.writeHead(404).end();
      await load();
      hub.intercept = () => false;
      expect((await load()).dimensions).to.equal(256);
    });

    it("that is no Hub, or redirects for ever, with an error", async () => {
      hub.intercept = (_, response) => response.end("<html>");
      await expectRejection(load(), "IO_ERROR", /named no commit.*HF_ENDPOINT/);
      hub.intercept = ({ url }, response) => response.writeHead(307, { location: url }).end();
      await expectRejection(load(), "IO_ERROR", /redirected more than/);
    });
  });

  describe("in the cache", () => {
    it("load when offline, or when the Hub is down or refuses", async () => {
      process.env.HF_HUB_OFFLINE = "1";
      await expectRejection(load(), "IO_ERROR", /not in the cache.*offline/);
      process.env.HF_HUB_OFFLINE = "0";
      const online = await vectors();
      process.env.HF_HUB_OFFLINE = "true";
      hub.requests = [];
      expect(await vectors()).to.deep.equal(online);
      expect(hub.requests).to.deep.equal([]);
      process.env.HF_HUB_OFFLINE = "0";
      for (const status of [401, 403, 404, 429, 503]) {
        hub.intercept = (_, response) => response.writeHead(status).end();
        expect(await vectors()).to.deep.equal(online);
        expect(hub.requests.splice(0)).to.have.length(1);
      }
      hub.close();
      expect(await vectors()).to.deep.equal(online);
    });

    it("give the same vectors or an error, whichever file was never downloaded", async () => {
      commit = hub.publish(await tinyModel("bert-poolings"));
      const wanted = await vectors();
      for (const name of downloads()) {
        rmSync(cached(name));
        process.env.HF_HUB_OFFLINE = "1";
        await expectRejection(
          load(),
          "IO_ERROR",
          new RegExp(`${name} of owner/model at main is not in the cache`),
        );
        process.env.HF_HUB_OFFLINE = "0";
        expect(await vectors()).to.deep.equal(wanted);
      }
    });

    it("do without an older form's files where tokenizer_config.json has the newer", async () => {
      const files = { "tokenizer_config.json": { added_tokens_decoder: {} }, "special_tokens_map.json": {} };
      commit = hub.publish(await tinyModel("bert", {}, files));
      const wanted = await vectors();
      rmSync(cached("special_tokens_map.json"), { force: true });
      process.env.HF_HUB_OFFLINE = "1";
      expect(await vectors()).to.deep.equal(wanted);
    });

    it("are taken to lack a file only on the word of a note or of huggingface_hub's listing", async () => {
      const wanted = await vectors();
      rmSync(join(cache, ".no_exist"), { recursive: true });
      process.env.HF_HUB_OFFLINE = "1";
      await expectRejection(load(), "IO_ERROR", /is not in the cache.*Load the model once/);
      const files = Object.fromEntries(
        [...hub.filesOf(commit)].map(([name, { length }]) => [name, { size: length }]),
      );
      mkdirSync(join(cache, "trees"));
      writeFileSync(join(cache, "trees", `${commit}.json`), JSON.stringify({ format_version: 1, files }));
      expect(await vectors()).to.deep.equal(wanted);
      rmSync(cached("modules.json"));
      await expectRejection(load(), "IO_ERROR", /modules.json of owner\/model at main is not in the cache/);
    });

    for (const name of [WEIGHTS, "config.json"]) {
      it(`have ${name} fetched again when one byte of it has changed`, async () => {
        const wanted = await vectors();
        const bytes = readFileSync(cached(name));
        writeFileSync(cached(name), bytes.with(-1, ~bytes.at(-1)));
        process.env.HF_HUB_OFFLINE = "1";
        await expectRejection(load(), "IO_ERROR", new RegExp(`${name} of owner/model at main is damaged`));
        process.env.HF_HUB_OFFLINE = "0";
        downloads();
        expect(await vectors()).to.deep.equal(wanted);
        expect(downloads()).to.deep.equal([name]);
        expect(readFileSync(cached(name)).equals(bytes)).to.equal(true);
      });
    }

    it("are checked against the Hub where a link has become a copy", async () => {
      const wanted = await vectors();
      const bytes = readFileSync(cached(WEIGHTS));
      rmSync(join(cache, "blobs", hub.etagOf(WEIGHTS, bytes)));
      rmSync(cached(WEIGHTS));
      for (const [copy, fetched] of [
        [bytes, []],
        [bytes.with(-1, ~bytes.at(-1)), [WEIGHTS]],
      ]) {
        writeFileSync(cached(WEIGHTS), copy);
        downloads();
        expect(await vectors()).to.deep.equal(wanted);
        expect(downloads()).to.deep.equal(fetched);
      }
    });
  });

  describe("over a bad line", () => {
    const PIECE = 5000;
    for (const what of ["breaks off", "stalls"]) {
      it(`resume a download that ${what}, however often`, async () => {
        process.env.HF_HUB_DOWNLOAD_TIMEOUT = "0.1";
        let open;
        let breaks = BACK_OFF.retries + 2;
        hub.sendWeights = (response, bytes) => {
          const rest = startRange(response, bytes);
          open = breaks-- > 0 ? response : undefined;
          if (open) response.write(rest.subarray(0, PIECE));
          else response.end(rest);
        };
        await load({ onProgress: () => what === "breaks off" && open?.destroy() });
        expectWholeWeights();
        expect(hub.store.requests.at(-1).headers.range).to.match(/^bytes=[1-9]\d*-$/);
      });
    }

    const HICCUPS = {
      "breaks off, on a server that knows no ranges": (response, bytes) =>
        response.write(bytes.subarray(0, PIECE), () => response.destroy()),
      "is damaged": (response, bytes) => response.end(bytes.with(-1, ~bytes.at(-1))),
      "ends early": (response, bytes) => response.end(bytes.subarray(0, PIECE)),
      "is refused": (response) => response.writeHead(503).end(),
      "never begins": () => {},
    };
    for (const [what, send] of Object.entries(HICCUPS)) {
      it(`get over a download that ${what}, and leave nothing if it does so each time`, async () => {
        process.env.HF_HUB_DOWNLOAD_TIMEOUT = "0.1";
        hub.sendWeights = send;
        await expectRejection(load(), "IO_ERROR", /Cannot download model.safetensors of owner\/model/);
        expect([
          existsSync(cached(WEIGHTS)),
          existsSync(join(cache, "refs", "main")),
          strayBlobs(),
        ]).to.deep.equal([false, false, []]);
        hub.sendWeights = (response, bytes) => {
          hub.sendWeights = (next) => next.end(bytes);
          send(response, bytes);
        };
        await load();
        expectWholeWeights();
      });
    }

    it("ask again after a failure or a silence, but not sooner than the Hub allows", async () => {
      process.env.HF_HUB_ETAG_TIMEOUT = "0.1";
      const failures = [
        (response) => response.writeHead(502).end(),
        (response) => response.destroy(),
        () => true,
      ];
      hub.intercept = (_, response) => failures.shift()?.(response);
      await load();
      expect(failures).to.deep.equal([]);

      rmSync(cache, { recursive: true });
      hub.requests = [];
      hub.intercept = (_, response) => response.writeHead(429, { ratelimit: '"resolvers";r=0;t=3600' }).end();
      await expectRejection(load(), "IO_ERROR", /HTTP 429: try again in 3600 s/);
      expect(hub.requests).to.have.length(1);
    });

    it("refuse more bytes than the file has", async () => {
      hub.sendWeights = (response, bytes) => response.write(Buffer.concat([bytes, bytes]));
      await expectRejection(load(), "IO_ERROR", /more than its \d+ bytes came/);
    });

    it("remove what a killed download left, but not while it runs", async () => {
      const { sendWeights } = hub;
      hub.sendWeights = (response, bytes) => response.write(bytes.subarray(0, PIECE));
      const child = spawn(process.execPath, [CLI, ..."embed a --model owner/model --device cpu".split(" ")]);
      const exit = once(child, "exit");
      try {
        await until(() => hub.store.requests.length > 0 || child.exitCode !== null);
        hub.sendWeights = sendWeights;
        await load();
        expect(strayBlobs()).to.have.length(1);
      } finally {
        child.kill("SIGKILL");
        await exit;
      }
      await load();
      expect(strayBlobs()).to.deep.equal([]);
    });
  });

  describe("as the environment says", () => {
    it("use a token of any form, and send it to the Hub alone", async () => {
      hub.token = "hf_madeUpForThisTest";
      await expectRejection(load(), "IO_ERROR", /HTTP 401.*HF_TOKEN/);
      writeFileSync(join(process.env.HF_HOME, "token"), `${hub.token}\r\n`);
      await load();
      for (const name of ["HUGGING_FACE_HUB_TOKEN", "HF_TOKEN"]) {
        hub.token = `made.up.for.${name}`;
        Object.assign(process.env, { [name]: hub.token, HF_HUB_CACHE: scratchFolder() });
        await load();
        expect(readdirSync(process.env.HF_HUB_CACHE)).to.deep.equal(["models--owner--model"]);
      }
      expect(hub.store.requests.map(({ headers }) => headers.authorization)).to.deep.equal([
        undefined,
        undefined,
        undefined,
      ]);
    });

    it("say how to get a gated model", async () => {
      const headers = { "x-error-code": "GatedRepo", "x-error-message": "Access is restricted." };
      hub.intercept = (_, response) => response.writeHead(403, headers).end();
      await expectRejection(
        load(),
        "IO_ERROR",
        /Access is restricted. The model is gated: ask for access at http.*owner\/model/,
      );
    });

    it("expand ~ and variables in paths", async () => {
      for (const [path, folder] of [
        ["~/x", "x"],
        ["$HOME/y", "y"],
      ]) {
        process.env.HF_HOME = path;
        await load();
        expect(readdirSync(join(process.env.HOME, folder, "hub"))).to.deep.equal(["models--owner--model"]);
      }
    });

    it("leave no connection open to a host that never finishes its handshake", async () => {
      await load();
      const mute = createServer((socket) => socket.on("error", () => {}).resume()).listen(0, "127.0.0.1");
      await once(mute, "listening");
      const HF_ENDPOINT = `https://127.0.0.1:${mute.address().port}`;
      Object.assign(process.env, { HF_ENDPOINT, HF_HUB_ETAG_TIMEOUT: "0.2" });
      await load();
      const closed = new Promise((resolve) => mute.close(() => resolve("closed")));
      expect(await Promise.race([closed, sleep(5000, "open", { ref: false })])).to.equal("closed");
    });

    it("name a setting that is wrong, and show no secret", async () => {
      const wrong = {
        HF_TOKEN: "“secret”",
        HF_ENDPOINT: "ftp://me:secret@127.0.0.1",
        HF_HUB_DOWNLOAD_TIMEOUT: "soon",
        http_proxy: "ftp://me:secret@127.0.0.1",
      };
      for (const [name, value] of Object.entries(wrong)) {
        const right = replaceSettings({ HF_HOME: process.env.HF_HOME, HF_ENDPOINT: hub.url, [name]: value });
        await expectRejection(load(), "INVALID_ARGUMENT", new RegExp(`^(?!.*secret).*${name}`));
        replaceSettings(right);
      }
    });

    describe("go through a proxy", () => {
      let proxy;
      beforeEach(async () => {
        proxy = new MockServer(({ url, method, headers }, response) =>
          forward(url, { method, headers }, (reply) =>
            reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
          ).end(),
        );
        await proxy.listen();
      });
      afterEach(() => proxy.close());

      it("unless the host is exempt", async () => {
        process.env.HTTP_PROXY = proxy.url.replace("http://", "");
        await load();
        expect(proxy.requests.splice(0)).to.have.length(hub.requests.length + hub.store.requests.length);
        process.env.no_proxy = "127.0.0.1";
        rmSync(cache, { recursive: true });
        await load();
        expect(proxy.requests).to.deep.equal([]);
      });

      it("but not to a host that NO_PROXY lists, or a subdomain of one", () => {
        process.env.ALL_PROXY = proxy.url;
        const isExempt = (list) => {
          process.env.NO_PROXY = list;
          return proxyFor(new URL("https://cdn.hub.example/file")) === "";
        };
        const exempting = [
          "*",
          "cdn.hub.example",
          "a, HUB.example",
          ".hub.example",
          "*.example",
          "hub.example:443",
        ];
        const others = ["", ",", "ub.example", "hub.example:80", "x.cdn.hub.example", "cdn.hub"];
        expect([...exempting, ...others].filter(isExempt)).to.deep.equal(exempting);
      });

      it("that is named as other clients take it", async () => {
        process.env.http_proxy = proxy.url.replace("//", "//me:50%off%40@");
        await load();
        expect(proxy.requests[0].headers["proxy-authorization"]).to.equal(`Basic ${btoa("me:50%off@")}`);
        for (const scheme of ["socks", "socks5", "socks5h"]) {
          process.env.ALL_PROXY = `${scheme}://127.0.0.1:1080`;
          expect(proxyFor(new URL("https://hub.example"))).to.equal("socks5://127.0.0.1:1080");
        }
      });

      it("by a tunnel for HTTPS, and give up on one that never opens", async () => {
        const tunnels = [];
        proxy.server.on("connect", ({ url }, socket) => {
          tunnels.push(url);
          socket.on("end", () => socket.destroy()).resume();
        });
        const HF_ENDPOINT = hub.url.replace("http:", "https:");
        Object.assign(process.env, { https_proxy: proxy.url, HF_ENDPOINT, HF_HUB_ETAG_TIMEOUT: "0.1" });
        await expectRejection(load(), "IO_ERROR", /silent for 0.1 s/);
        expect(new Set(tunnels)).to.deep.equal(new Set([new URL(hub.url).host]));
      });
    });

    describe("go through a SOCKS proxy", () => {
      let socks;
      beforeEach(async () => {
        socks = new MockSocks();
        process.env.ALL_PROXY = `socks5://me:50%off%40@${await socks.listen()}`;
      });
      afterEach(() => socks.close());

      it("with its password", async () => {
        await load();
        expectWholeWeights();
        expect(new Set(socks.logins)).to.deep.equal(new Set(["me:50%off@"]));
      });

      it("and hang up wherever its handshake falls silent", async () => {
        await load();
        const earlier = new Set(socks.sockets);
        process.env.HF_HUB_ETAG_TIMEOUT = "0.05";
        for (socks.answers of [0, 1, 2]) await load();
        await until(() => [...socks.sockets].every((socket) => earlier.has(socket)));
      });

      it("and let a script end once a silent one has failed its download", async () => {
        socks.answers = 0;
        const script = `import { loadEmbedder } from "tenstile/models";
          import { BACK_OFF } from "#lib/hub/http.js";
          BACK_OFF.retries = 0;
          await loadEmbedder("owner/model", { device: "cpu" }).catch(({ message }) => console.log(message));`;
        const { status, stdout } = await runScript(script, { HF_HUB_ETAG_TIMEOUT: "0.1" });
        expect([status, stdout.includes("silent for 0.1 s")]).to.deep.equal([0, true]);
      });
    });
  });
});
