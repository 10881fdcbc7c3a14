import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import * as tt from "tenstile";
import { loadEmbedder } from "tenstile/models";
import { WorkerDriver } from "#lib/backends/tenstorrent/driver/worker.js";
import { scratchFolder, tinyModel } from "../models/tiny.js";
import { WORKER_DEVICES } from "./support.js";

const DEVICE = "emulator:wormhole";
const HOSTILE = "\"';$(false) `false`\n#error \\";

/** The programs that are built during `work`. The emulator names each kernel by a hash of its whole source. */
async function programsBuilt(work) {
  const programs = [];
  const { build } = WorkerDriver.prototype;
  WorkerDriver.prototype.build = function (program) {
    programs.push(program);
    return build.call(this, program);
  };
  const device = await tt.openDevice(DEVICE);
  try {
    await work(device);
  } finally {
    WorkerDriver.prototype.build = build;
    await device.close();
  }
  return programs;
}

/** Uses the text as a folder's name, a setting, a prompt, a request, a file's name and a tensor's name. */
async function useEverywhere(text, device) {
  const prompts = { default_prompt_name: text, prompts: { [text]: text } };
  const files = { "config_sentence_transformers.json": prompts };
  const folder = join(scratchFolder(), text);
  renameSync(await tinyModel("bert", { _name_or_path: text }, files), folder);
  await (await loadEmbedder(folder, { device })).embed([text]);

  const path = join(folder, `${text}.safetensors`);
  await tt.saveSafetensors(path, { [text]: tt.tensor([1, 2], { device }) });
  const loaded = await tt.loadSafetensors(path, { device });
  expect(await loaded[text].add(1).toArray()).to.deep.equal([2, 3]);
}

describe("text from names, files and requests", () => {
  if (!WORKER_DEVICES.includes(DEVICE)) return;

  it("changes nothing in the generated C++", async () => {
    const plain = await programsBuilt((device) => useEverywhere("a b c d e f g h i j k l m n o", device));
    expect(plain).to.not.deep.equal([]);
    expect(await programsBuilt((device) => useEverywhere(HOSTILE, device))).to.deep.equal(plain);
  });
});
