import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  chownSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import * as tt from "tenstile";
import { DTYPES } from "#lib/ir/dtype.js";
import { expectElements, expectRejection, randomValues } from "../support/compare.js";
import { onEachDevice } from "../support/devices.js";

/** Written by the safetensors library, in scripts/record-tensors.py. */
const SAMPLE = new URL("../fixtures/numpy/dtypes.safetensors", import.meta.url);

const METADATA = Symbol.for("safetensors.metadata");

let folder;
before(() => {
  folder = mkdtempSync(join(tmpdir(), "tenstile-"));
});
after(() => rmSync(folder, { recursive: true }));

function fileOf(...parts) {
  const path = join(folder, "given.safetensors");
  writeFileSync(path, Buffer.concat(parts.map((part) => Buffer.from(part))));
  return path;
}

function lengthOf(count) {
  return new Uint8Array(BigUint64Array.of(BigInt(count)).buffer);
}

function fileWith(header, data = []) {
  const text = typeof header === "string" ? header : JSON.stringify(header);
  return fileOf(lengthOf(Buffer.byteLength(text)), text, data);
}

onEachDevice("safetensors", (on) => {
  it("keeps every bit of every dtype", async () => {
    const path = join(folder, "all.safetensors");
    const bytesFor = (dtype) =>
      Uint8Array.from(randomValues(6 * DTYPES[dtype].bytes, { low: 0, high: dtype === "bool" ? 2 : 256 }));
    const made = (dtype) => [
      dtype,
      tt.fromBytes(bytesFor(dtype), { dtype, shape: [2, 3], device: on.device }),
    ];
    await tt.saveSafetensors(path, Object.fromEntries(Object.keys(DTYPES).map(made)));
    const loaded = await tt.loadSafetensors(path, { device: on.device });
    for (const dtype of Object.keys(DTYPES)) {
      const x = loaded[dtype];
      expect([x.dtype, x.shape, x.device, await x.bytes()]).to.deep.equal([
        dtype,
        [2, 3],
        on.device,
        bytesFor(dtype),
      ]);
    }
  });
});

describe("safetensors", () => {
  it("loads what the safetensors library wrote, and writes the same bytes for it", async () => {
    const tensors = await tt.loadSafetensors(SAMPLE);
    for (const [dtype, x] of Object.entries(tensors)) {
      expect(x.dtype).to.equal(dtype);
      await expectElements(x.real().cast("i32"), dtype === "bool" ? [0, 1, 1, 1, 1, 1] : [0, 1, 2, 3, 4, 5]);
    }
    const path = join(folder, "again.safetensors");
    await tt.saveSafetensors(path, tensors);
    expect(readFileSync(path, "latin1")).to.equal(readFileSync(SAMPLE, "latin1"));
  });

  it("loads tensors at offsets that are not aligned, in any order, under any name", async () => {
    const header = `{"wide":{"dtype":"F64","shape":[],"data_offsets":[1,9]},"__proto__":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},
      "é \\"\\n":{"dtype":"F32","shape":[0,2],"data_offsets":[9,9]}}`;
    const tensors = await tt.loadSafetensors(
      fileWith(header, [7, ...new Uint8Array(Float64Array.of(2.5).buffer)]),
    );
    const path = join(folder, "names.safetensors");
    await tt.saveSafetensors(path, tensors);
    const entries = Object.entries(await tt.loadSafetensors(path)).map(async ([name, x]) => [
      name,
      await x.toArray(),
    ]);
    expect(await Promise.all(entries)).to.have.deep.members([
      ["wide", 2.5],
      ["__proto__", [7]],
      ['é "\n', []],
    ]);
  });

  it("saves views and lazy tensors as they were at the call", async () => {
    const path = join(folder, "view.safetensors");
    const x = tt.tensor([
      [1, 2],
      [3, 4],
    ]);
    const saving = tt.saveSafetensors(path, { x: x.transpose() });
    tt.assign(x, 0);
    await saving;
    await expectElements((await tt.loadSafetensors(path)).x, [1, 3, 2, 4]);
  });

  it("leaves the old file whole when saving fails, and keeps its mode when it does not", async () => {
    const path = fileOf("old");
    chmodSync(path, 0o600);
    const failing = tt.tensor([1]).gather(tt.tensor([5], { dtype: "i32" }).add(1));
    await expectRejection(tt.saveSafetensors(path, { failing }), "OUT_OF_RANGE", /6/);
    expect([
      readFileSync(path, "utf8"),
      readdirSync(folder).filter((name) => name.endsWith(".partial")),
    ]).to.deep.equal(["old", []]);
    await tt.saveSafetensors(path, {});
    if (process.platform !== "win32") expect(statSync(path).mode & 0o777).to.equal(0o600);
  });

  const entry = (fields) => ({ dtype: "F32", shape: [1], data_offsets: [0, 4], ...fields });
  const FOUR = [0, 0, 0, 0];
  const BAD_FILES = [
    [() => fileOf(""), /cut short, at 0 bytes/],
    [() => fileOf(readFileSync(SAMPLE).subarray(0, 100)), /cut short: its header needs/],
    [() => fileOf(readFileSync(SAMPLE).subarray(0, -1)), /past the \d+ bytes of data: is the file cut short/],
    [() => fileOf(lengthOf(2n ** 60n), "{}"), /claims a header of/],
    [() => fileOf("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"), /Git LFS pointer/],
    [() => fileOf("PK\x03\x04 and the rest"), /PyTorch checkpoint/],
    [() => fileOf("<!DOCTYPE html><html>"), /a web page/],
    [() => fileWith("{oops"), /not JSON/],
    [() => fileWith([]), /not a JSON object/],
    [() => fileWith({ a: entry({ dtype: "F4" }) }, FOUR), /"a" has the unsupported dtype "F4"/],
    [() => fileWith({ a: entry({ shape: [-1] }) }, FOUR), /no shape/],
    [() => fileWith({ a: entry({ shape: [2 ** 40, 2 ** 40] }) }, FOUR), /but its offsets span 4/],
    [
      () => fileWith({ a: entry({ shape: [2 ** 40], data_offsets: [0, 2 ** 42] }) }, FOUR),
      /past the 4 bytes/,
    ],
    [
      () => fileWith({ a: entry(), b: entry({ data_offsets: [2, 6] }) }, [...FOUR, ...FOUR]),
      /"a" and "b" overlap/,
    ],
    [() => folder, /not a file/],
  ];
  for (const [make, pattern] of BAD_FILES) {
    it(`says of a bad file: ${pattern.source}`, () =>
      expectRejection(tt.loadSafetensors(make()), "INVALID_FILE", pattern));
  }

  it("names a file that is missing", () =>
    expectRejection(tt.loadSafetensors(join(folder, "none")), "IO_ERROR", /none: ENOENT/));

  it("loads or refuses any damaged file, with a typed error", async () => {
    const sample = readFileSync(SAMPLE);
    const damage = fc.tuple(
      fc.nat(sample.length - 1),
      fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('0129-e.,"[]{}'))),
    );
    const property = fc.asyncProperty(fc.array(damage, { minLength: 1, maxLength: 3 }), async (changes) => {
      const bytes = Buffer.from(sample);
      for (const [position, byte] of changes) bytes[position] = byte;
      const tensors = await tt.loadSafetensors(fileOf(bytes)).catch((error) => {
        expect(error).to.be.instanceOf(tt.TenstileError).with.property("code", "INVALID_FILE");
        return {};
      });
      for (const x of Object.values(tensors)) expect((await x.bytes()).length).to.be.below(sample.length);
    });
    await fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});

describe("a save", () => {
  let here;
  beforeEach(() => {
    here = mkdtempSync(join(folder, "save-"));
  });
  const save = (name, value) => tt.saveSafetensors(join(here, name), { x: tt.tensor(value) });
  const valueIn = async (name) => (await tt.loadSafetensors(join(here, name))).x.toArray();

  it("that was called last wins, by whatever path, and past one that fails", async () => {
    const path = join(here, "file");
    symlinkSync("file", join(here, "link"));
    const failing = tt.tensor([1]).gather(tt.tensor([5], { dtype: "i32" }).add(1));
    const saves = await Promise.allSettled([
      tt.saveSafetensors(path, { x: tt.zeros([2 ** 22]) }),
      tt.saveSafetensors(path, { failing }),
      save("link", 7),
    ]);
    expect(saves.map(({ status }) => status)).to.deep.equal(["fulfilled", "rejected", "fulfilled"]);
    expect(statSync(path).size).to.be.below(100);
    expect(await valueIn("file")).to.equal(7);
  });

  it("keeps the order of names, and the metadata of what was loaded", async () => {
    const path = join(here, "file");
    const loaded = await tt.loadSafetensors(fileWith({ __metadata__: { format: "pt", é: "猫", step: 5 } }));
    expect(Object.keys(loaded)).to.deep.equal([]);
    await tt.saveSafetensors(path, { ...loaded, z: tt.tensor(1, { dtype: "u8" }), a: tt.tensor(2.5) });
    const again = await tt.loadSafetensors(path);
    expect(again[METADATA]).to.deep.equal({ format: "pt", é: "猫", step: "5" });
    expect(Object.keys(again)).to.deep.equal(["z", "a"]);
    expect([await again.z.toArray(), await again.a.toArray()]).to.deep.equal([1, 2.5]);
    await expectRejection(
      tt.saveSafetensors(path, { [METADATA]: { step: 5 } }),
      "INVALID_ARGUMENT",
      /metadata/,
    );
  });

  it("writes through links, also to a file that is not there yet", async () => {
    mkdirSync(join(here, "runs"));
    symlinkSync("runs/best", join(here, "latest"));
    symlinkSync("../real", join(here, "runs", "best"));
    for (const value of [1, 2]) {
      await save("latest", value);
      expect([readlinkSync(join(here, "latest")), await valueIn("real")]).to.deep.equal(["runs/best", value]);
    }
    symlinkSync("loop", join(here, "loop"));
    await expectRejection(save("loop", 1), "IO_ERROR", /ELOOP/);
    await expectRejection(save("runs", 1), "INVALID_FILE", /not a file/);
  });

  it("keeps a mode that the umask would change, and the owner", async () => {
    const path = join(here, "file");
    await save("file", 1);
    if (process.getuid() === 0) chownSync(path, 1234, 5678);
    for (const mode of [0o600, 0o666, 0o444]) {
      chmodSync(path, mode);
      const { uid, gid } = statSync(path);
      await save("file", 2);
      expect(statSync(path)).to.include({ uid, gid, mode: 0o100000 | mode });
    }
  });

  it("takes the longest name that a folder does", async () => {
    await save("n".repeat(255), 1);
    expect(await valueIn("n".repeat(255))).to.equal(1);
  });

  it("removes what a killed save left in the folder, and nothing of one that runs", async () => {
    const script = `import { replaceFile } from "${import.meta.resolve("#lib/files/replace-file.js")}";
      await replaceFile(process.argv[1], () => (console.log("writing"), new Promise((end) => setTimeout(end, 60000))));`;
    const child = spawn(process.execPath, ["--input-type=module", "-e", script, join(here, "killed")]);
    const exit = once(child, "exit");
    try {
      await once(child.stdout, "data");
      await save("file", 1);
      expect(readdirSync(here)).to.have.length(2);
    } finally {
      child.kill("SIGKILL");
      await exit;
    }
    await save("file", 1);
    expect(readdirSync(here)).to.deep.equal(["file"]);
  });
});
