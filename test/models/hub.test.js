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
import { join } from "node:path";
import { expect } from "chai";
import { loadEmbedder } from "tenstile/models";
import { drawProgress } from "#lib/models/files/progress.js";
import { expectRejection } from "../support/compare.js";
import { sharedDevice } from "../support/devices.js";
import { MockHub } from "./mock-hub.js";
import { scratchFolder, tinyModel } from "./tiny.js";

const isSetting = (name) => /^(HF_|HUGGINGFACE_|TRANSFORMERS_)/.test(name);

function replaceSettings(settings) {
  const old = Object.entries(process.env).filter(([name]) => isSetting(name));
  for (const [name] of old) delete process.env[name];
  Object.assign(process.env, settings);
  return Object.fromEntries(old);
}

describe("models from the Hub", () => {
  let hub, commit, cache, outerSettings;
  beforeEach(async () => {
    hub = new MockHub();
    commit = hub.publish(await tinyModel("bert"));
    outerSettings = replaceSettings({ HF_HOME: scratchFolder(), HF_ENDPOINT: await hub.listen() });
    cache = join(process.env.HF_HOME, "hub", "models--owner--model");
  });
  afterEach(() => {
    hub.close();
    replaceSettings(outerSettings);
  });

  const load = async (options) =>
    loadEmbedder("owner/model", { device: await sharedDevice("cpu"), onProgress() {}, ...options });
  const downloads = () => hub.requests.splice(0).filter((url) => url.includes("/resolve/"));

  it("are downloaded once, with progress, into the standard layout", async () => {
    const reports = [];
    await load({ onProgress: (progress) => reports.push(progress) });
    const weights = join(cache, "snapshots", commit, "model.safetensors");
    const total = readFileSync(weights).length;
    expect(reports.at(-1)).to.deep.equal({ file: "model.safetensors", loaded: total, total });
    expect(readlinkSync(weights)).to.match(/^\.\.\/\.\.\/blobs\/[0-9a-f]{64}$/);
    expect(readFileSync(join(cache, "refs", "main"), "utf8")).to.equal(commit);
    expect(downloads()).to.have.length(7);
    await load();
    expect(downloads()).to.deep.equal([]);
  });

  it("follow a branch, and stay at a revision", async () => {
    await load();
    hub.publish(await tinyModel("bert-poolings"));
    expect((await load()).dimensions).to.equal(256);
    expect((await load({ revision: commit })).dimensions).to.equal(64);
    await expectRejection(load({ revision: "absent" }), "IO_ERROR", /has no owner\/model at absent/);
    await expectRejection(load({ revision: "../main" }), "INVALID_ARGUMENT", /revision/);
  });

  it("come from the cache when offline, or when the Hub is down", async () => {
    process.env.HF_HUB_OFFLINE = "1";
    await expectRejection(load(), "IO_ERROR", /not in the cache.*offline/);
    expect(hub.requests).to.deep.equal([]);
    process.env.HF_HUB_OFFLINE = "0";
    const online = await (await load()).embed(["a"]);
    process.env.HF_HUB_OFFLINE = "true";
    hub.requests = [];
    expect(await (await load()).embed(["a"])).to.deep.equal(online);
    expect(hub.requests).to.deep.equal([]);
    process.env.HF_HUB_OFFLINE = "0";
    hub.close();
    expect(await (await load()).embed(["a"])).to.deep.equal(online);
  });

  it("are not taken for whole offline when a file was never downloaded", async () => {
    const partial = hub.publish(await tinyModel("bert-poolings"));
    await load();
    process.env.HF_HUB_OFFLINE = "1";
    expect((await load()).dimensions).to.equal(256);
    rmSync(join(cache, "snapshots", partial, "modules.json"));
    await expectRejection(load(), "IO_ERROR", /modules.json of owner\/model at main is not in the cache/);
  });

  it("load offline with a warning from a cache that does not say what they lack", async () => {
    await load();
    const notes = join(cache, ".no_exist", readdirSync(join(cache, "snapshots"))[0]);
    rmSync(notes, { recursive: true });
    process.env.HF_HUB_OFFLINE = "1";
    for (const hasPythonsNotes of [false, true]) {
      if (hasPythonsNotes) mkdirSync(notes);
      if (hasPythonsNotes) writeFileSync(join(notes, "added_tokens.json"), "");
      const [[warning], model] = await Promise.all([once(process, "warning"), load()]);
      expect(warning.message).to.match(/\.json of owner\/model.*taken to have none/);
      expect(model.dimensions).to.equal(64);
    }
  });

  it("use the token and the cache that the environment names", async () => {
    hub.token = "hf_madeUpForThisTest";
    await expectRejection(load(), "IO_ERROR", /HTTP 401.*HF_TOKEN/);
    writeFileSync(join(process.env.HF_HOME, "token"), `${hub.token}\n`);
    await load();
    hub.token = "hf_anotherMadeUpOne";
    Object.assign(process.env, { HF_TOKEN: hub.token, HF_HUB_CACHE: scratchFolder() });
    await load();
    expect(readdirSync(process.env.HF_HUB_CACHE)).to.deep.equal(["models--owner--model"]);
  });

  const FAILURES = {
    "breaks off": (response, bytes) => response.write(bytes.subarray(0, 5000), () => response.destroy()),
    "ends early": (response, bytes) => response.end(bytes.subarray(0, 5000)),
    "is damaged": (response, bytes) => response.end(bytes.with(-1, ~bytes.at(-1))),
    "is refused": (response) => response.writeHead(500).end(),
  };
  for (const [what, send] of Object.entries(FAILURES)) {
    it(`leave nothing of a download that ${what}, and load the next time`, async () => {
      const { sendWeights } = hub;
      hub.sendWeights = send;
      await expectRejection(load(), "IO_ERROR", /Cannot download model.safetensors of owner\/model/);
      expect(existsSync(join(cache, "snapshots", commit, "model.safetensors"))).to.equal(false);
      expect(readdirSync(join(cache, "blobs")).filter((name) => name.length !== 40)).to.deep.equal([]);
      expect(existsSync(join(cache, "refs", "main"))).to.equal(false);
      hub.sendWeights = sendWeights;
      expect((await load()).dimensions).to.equal(64);
    });
  }

  it("may be downloaded by several loads at once", async () => {
    const models = await Promise.all([load(), load(), load()]);
    expect(models.map(({ dimensions }) => dimensions)).to.deep.equal([64, 64, 64]);
    expect(readdirSync(join(cache, "blobs"))).to.have.length(7);
  });

  it("draw a line of progress, and clear it", () => {
    const written = [];
    const draw = drawProgress({ write: (text) => written.push(text) });
    for (const loaded of [1.1e6, 1.2e6, 3e6]) draw({ file: "weights", loaded, total: 3e6 });
    expect(written).to.deep.equal(["\r\x1b[KDownloading weights: 1 of 3 MB", "\r\x1b[K"]);
  });
});
