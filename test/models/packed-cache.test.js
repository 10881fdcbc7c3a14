import { existsSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { loadGenerator } from "tenstile/models";
import { expectRejection } from "../support/compare.js";
import { counted, sharedDevice } from "../support/devices.js";
import { readerOf } from "./recorded.js";
import { scratchFolder, tinyModel } from "./tiny.js";

describe("the cache of packed weights", () => {
  const usual = process.env.TENSTILE_CACHE;
  let device, folder, root;
  beforeEach(async () => {
    [device, folder] = [await sharedDevice("cpu"), await tinyModel("llama")];
    process.env.TENSTILE_CACHE = scratchFolder();
    root = join(process.env.TENSTILE_CACHE, "weights");
  });
  afterEach(() => {
    if (usual === undefined) delete process.env.TENSTILE_CACHE;
    else process.env.TENSTILE_CACHE = usual;
  });

  const entries = () => readdirSync(root).filter((name) => !name.endsWith(".lock"));
  const isMapped = () => readFileSync("/proc/self/maps", "utf8").includes(root);

  async function load(dtype = "q4") {
    let model;
    const { launches } = await counted(device, async () => {
      model = await loadGenerator(folder, { device, dtype });
    });
    const loaded = { launches, isMapped: isMapped(), logits: await readerOf(model, "host")([5, 6, 7]) };
    await model.close();
    expect(isMapped()).to.equal(false);
    return loaded;
  }

  it("is mapped by the second load, which quantizes nothing and gives the same bits", async () => {
    const [first, second] = [await load(), await load()];
    expect([first.isMapped, second.isMapped]).to.deep.equal([false, true]);
    // Each layer has five matrices, and there are two tables.
    expect(first.launches - second.launches).to.be.at.least(12);
    expect(second.logits).to.deep.equal(first.logits);
    expect((await load("q8")).logits).to.not.deep.equal(first.logits);
    expect(entries()).to.have.length(2);
  });

  it("is not used for a file that has changed", async () => {
    const { logits } = await load();
    const path = join(folder, "model.safetensors");
    const bytes = readFileSync(path);
    writeFileSync(path, bytes.fill(0, 8 + bytes.readUInt32LE(), bytes.length >> 1));
    expect((await load()).logits).to.not.deep.equal(logits);
  });

  const DAMAGES = {
    "a changed byte": (entry) =>
      writeFileSync(
        join(entry, "weights"),
        readFileSync(join(entry, "weights")).map((byte, at) => (at === 9000 ? ~byte : byte)),
      ),
    "a short file": (entry) => truncateSync(join(entry, "weights"), 9000),
    "an empty index": (entry) => truncateSync(join(entry, "index.json")),
  };
  for (const [name, damage] of Object.entries(DAMAGES)) {
    it(`is made again after ${name}`, async () => {
      const { logits } = await load();
      damage(join(root, entries()[0]));
      expect(await load()).to.deep.include({ logits, isMapped: false });
      expect(await load()).to.deep.include({ logits, isMapped: true });
    });
  }

  it("is done without, with a warning, where it cannot be written", async () => {
    const { logits } = await load();
    process.env.TENSTILE_CACHE = join(folder, "config.json");
    const { emitWarning } = process;
    const warnings = [];
    process.emitWarning = (warning) => warnings.push(warning);
    const again = await load().finally(() => Object.assign(process, { emitWarning }));
    expect(again.logits).to.deep.equal(logits);
    expect(warnings.join()).to.match(/not caching.*TENSTILE_CACHE/);
  });

  it("is not made for plain weights, and the load reports how far it is", async () => {
    const shares = [];
    await (await loadGenerator(folder, { device, onLoad: (share) => shares.push(share) })).close();
    expect(shares)
      .to.deep.equal(shares.toSorted((a, b) => a - b))
      .and.have.length.above(10);
    expect([shares.at(-1), existsSync(root)]).to.deep.equal([1, false]);
  });
});

describe("a GGUF file", () => {
  it("is refused with what to load instead, alone or in a folder", async () => {
    const folder = scratchFolder();
    writeFileSync(join(folder, "model-Q4_0.gguf"), "GGUF");
    for (const id of [folder, join(folder, "model-Q4_0.gguf")])
      await expectRejection(
        loadGenerator(id, { device: "cpu" }),
        "UNSUPPORTED",
        /does not read GGUF.*safetensors.*"q4"/,
      );
  });
});
