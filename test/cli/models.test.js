import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { loadEmbedder, loadGenerator, loadReranker } from "tenstile/models";
import { textOf } from "../models/recorded.js";
import { scratchFolder, tinyModel } from "../models/tiny.js";
import { largestGap } from "../server/support.js";
import { sharedDevice } from "../support/devices.js";
import { CLI } from "../support/process.js";

const MODELS = {
  embed: ["bert", loadEmbedder],
  rerank: ["bert-reranker", loadReranker],
  generate: ["llama", loadGenerator],
  chat: ["llama", loadGenerator],
};

describe("the commands that run a model", () => {
  const commands = {};
  const library = {};
  const run = (name, flags, input = "") =>
    spawnSync(process.execPath, [...commands[name], ...flags], { input, encoding: "utf8" });
  const rowsOf = ({ stdout }) => stdout.trimEnd().split("\n");

  before(async () => {
    for (const [name, [model, load]] of Object.entries(MODELS)) {
      const folder = await tinyModel(model);
      commands[name] = [CLI, name, "--model", folder, "--device", "cpu"];
      library[name] = await load(folder, { device: await sharedDevice("cpu") });
    }
  });

  it("embeds its arguments, an empty one too", async () => {
    const rows = rowsOf(run("embed", ["a cat", ""])).map((row) => row.split("\t").map(Number));
    expect(rows.map(([line]) => line)).to.deep.equal([1, 2]);
    for (const [index, wanted] of (await library.embed.embed(["a cat", ""])).entries())
      expect(largestGap(rows[index].slice(1), wanted)).to.be.below(1e-6);
  });

  it("numbers a file's rows by their lines, and names those that are blank or cut", async () => {
    const lines = ["café", "", "cat ".repeat(60), " ", ...Array.from({ length: 200 }, (_, i) => `${i}`)];
    const file = join(scratchFolder(), "texts.txt");
    writeFileSync(file, `\ufeff${lines.join("\r\n")}\r\n`, "utf16le");
    const result = run("embed", ["--file", file, "--encoding", "utf-16", "--json"]);
    const rows = rowsOf(result).map((row) => JSON.parse(row));
    const wanted = await library.embed.embed(lines);
    expect(rows).to.have.length(lines.length - 2);
    for (const { line, text, truncated, embedding } of rows) {
      expect([text, truncated]).to.deep.equal([lines[line - 1], line === 3]);
      expect(largestGap(embedding, wanted[line - 1])).to.be.below(1e-5);
    }
    expect(result.stderr).to.equal(
      "tenstile: skipped as blank: lines 2, 4\ntenstile: cut to the model's length: line 3\n",
    );
  });

  it("answers a line of stdin before the next one comes", async () => {
    const child = spawn(process.execPath, commands.embed);
    child.stdin.write("a cat\n");
    expect(String(await once(child.stdout, "data"))).to.match(/^1\t/);
    child.stdin.end();
    expect((await once(child, "exit"))[0]).to.equal(0);
  });

  it("fails with the cause on a file that is not there", () => {
    const { status, stderr } = run("embed", ["--file", "missing.txt"]);
    expect(status).to.equal(1);
    expect(stderr).to.match(/^tenstile: Cannot read missing.txt/);
  });

  it("reranks the lines of stdin", async () => {
    const texts = ["a cat", "a dog sat", "the mat"];
    const rows = rowsOf(run("rerank", ["cat", "--json"], texts.join("\n"))).map((row) => JSON.parse(row));
    for (const [place, { index, score }] of (await library.rerank.rank("cat", texts)).entries()) {
      expect(rows[place]).to.include({ line: index + 1, text: texts[index] });
      expect(rows[place].score).to.be.closeTo(score, 1e-5);
    }
  });

  it("continues a prompt, and answers a chat", async () => {
    const written = (prompt, options) =>
      textOf(library.generate.generate(prompt, { maxTokens: 9, ...options }));
    expect(run("generate", ["--max-tokens", "9"], "Once\n").stdout).to.equal(`${await written("Once")}\n`);

    const flags = "Hello --chat --json --max-tokens 9 --temperature 0.8 --top-p 0.9 --seed 3".split(" ");
    const text = await written([{ role: "user", content: "Hello" }], {
      temperature: 0.8,
      topP: 0.9,
      seed: 3,
    });
    expect(JSON.parse(run("generate", flags).stdout)).to.include({ text, completionTokens: 9 });
  });

  it("chats a line at a time, with the turns before it, until it is reset", async () => {
    const flags = ["--json", "--system", "Be brief", "--max-tokens", "6", "--threads", "1", "--top-k", "1"];
    const answers = rowsOf(run("chat", flags, "\ufeffHello\r\n\r\nAnd?\r\n/reset\r\nHello")).map(JSON.parse);
    const turns = [
      ["system", "Be brief"],
      ["user", "Hello"],
      ["assistant", answers[0].text],
      ["user", "And?"],
    ];
    const chat = turns.map(([role, content]) => ({ role, content }));
    const wanted = await Promise.all(
      [2, 4, 2].map((count) => textOf(library.chat.generate(chat.slice(0, count), { maxTokens: 6 }))),
    );
    expect(answers.map(({ text }) => text)).to.deep.equal(wanted);
    expect(answers[1].cachedTokens).to.equal(32);
  });

  it("passes a revision on", () => {
    expect(run("generate", ["--revision", "v1", "a"]).stderr).to.include("no revision to choose");
  });
});
