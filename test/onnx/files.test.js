import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import { TenstileError } from "tenstile";
import { InferenceSession, Tensor } from "tenstile/onnx";
import { scratchFolder } from "../models/tiny.js";
import { expectRejection } from "../support/compare.js";
import { CLI, runNode } from "../support/process.js";
import { graph, model, node, port, weight } from "./build.js";
import { RECORDED } from "./recorded.js";

const X = [port("x", "float32", [2])];
const FEEDS = { x: new Tensor("float32", [1, 2]) };
const open = (source, options) => InferenceSession.create(source, { device: "cpu", ...options });
const resultOf = async (source, options) =>
  Array.from((await (await open(source, options)).run(FEEDS)).y.data);

function saved(bytes, folder = scratchFolder()) {
  writeFileSync(join(folder, "model.onnx"), bytes);
  return join(folder, "model.onnx");
}

const LACKING = model(
  graph(
    [...X, port("words", "string", [1])],
    [
      "a = Det x",
      "b = com.example.Wave a",
      node("c = Pad b", { mode: "mirror" }),
      node("y = Relu c", { leak: 1 }),
    ],
  ),
);

describe("ONNX files", () => {
  it("may list their nodes in any order", async () =>
    expect(await resultOf(model(graph(X, ["y = Neg a", "a = Add x x"])))).to.deep.equal([-2, -4]));

  it("list all that is not supported at once", async () => {
    const all =
      /Det; Pad with mode "mirror"; Relu with the attribute leak; com.example.Wave; the type string$/;
    await expectRejection(open(LACKING), "UNSUPPORTED", all);
    await expectRejection(open(model(graph(X, ["y = Neg x"]), { version: 99 })), "UNSUPPORTED", /opset 99/);
  });

  it("say how they are malformed", async () => {
    let nested = graph([], [], ["x"]);
    for (let depth = 0; depth < 40; depth++) nested = graph(X, [node("y = Loop x", { body: nested })]);
    const again = {
      domain: "own",
      name: "Again",
      inputs: ["a"],
      outputs: ["b"],
      nodes: [node("b = own.Again a")],
    };
    const huge = { ...weight("w", "float32", [1]), dims: [2 ** 40] };
    for (const [bytes, pattern] of [
      [model(graph(X, ["a = Add x y", "y = Neg a"])), /a cycle through/],
      [model(graph(X, ["y = Neg y"])), /a cycle through the value y/],
      [model(graph(X, ["y = Neg q"])), /nothing defines the value q/],
      [model(graph(X, ["y = Neg x", "y = Abs x"])), /y is defined twice/],
      [model(graph(X, ["y = Concat x"])), /axis is missing/],
      [model(graph(X, ["y = Add x w"], ["y"], [huge])), /has 4 bytes/],
      [model(graph(X, ["y = own.Again x"]), { functions: [again] }), /calls itself/],
      [model(nested), /nested more than/],
      [Buffer.from("version https://git-lfs.github.com/spec/v1"), /git lfs pull/],
      [Buffer.from("<!doctype html>"), /no ONNX file/],
      [new Uint8Array(), /no ONNX file/],
      [Buffer.alloc(2 ** 24, "0800", "hex"), /more than 4194304 fields/],
    ])
      await expectRejection(open(bytes), "INVALID_FILE", pattern);
  });

  it("are refused wherever they are cut short", async () => {
    const { model: whole } = RECORDED.find(({ name }) => name === "attention");
    for (let length = 0; length < whole.length - 20; length++)
      await expectRejection(open(whole.subarray(0, length)), "INVALID_FILE", /cut short/);
  });

  it("are refused at once past a limit", async () => {
    const path = saved(new Uint8Array());
    truncateSync(path, 2 ** 31);
    await expectRejection(open(path), "INVALID_FILE", /at most 2147483647 bytes/);
    const bounds = [0, 2 ** 40, 1].map((value, i) => weight("abc"[i], "int64", [value], []));
    await expectRejection(
      resultOf(model(graph(X, ["y = Range a b c"], ["y"], bounds))),
      "OUT_OF_RANGE",
      /limit/,
    );
    const body = graph([port("turn"), port("goes"), port("z")], [], ["goes", "z"]);
    await expectRejection(
      resultOf(model(graph(X, [node("y = Loop - - x", { body })]))),
      "OUT_OF_RANGE",
      /unrolled/,
    );
  });

  it("are files", async () => {
    const pipe = join(scratchFolder(), "pipe");
    execFileSync("mkfifo", [pipe]);
    for (const path of [pipe, scratchFolder()])
      await expectRejection(open(path), "INVALID_FILE", /not a file/);
    await expectRejection(open(`${pipe}.onnx`), "IO_ERROR", /ENOENT/);
  });

  it("give a result or an error of ours, however they are damaged", async () => {
    const edits = fc.array(fc.tuple(fc.nat(), fc.boolean(), fc.nat(255)), { minLength: 1, maxLength: 3 });
    const outcomes = new Set();
    const property = fc.asyncProperty(
      fc.constantFrom(...RECORDED),
      edits,
      async ({ model: whole, feeds }, changes) => {
        const bytes = Buffer.from(whole);
        // The nodes come first and the inputs last, with the weights between them.
        for (const [place, isLate, value] of changes) {
          const at = place % Math.min(bytes.length, 400);
          bytes[isLate ? bytes.length - 1 - at : at] = value % 2 === 0 ? value >> 4 : value;
        }
        try {
          const session = await open(bytes);
          await session.run(feeds).finally(() => session.release());
          outcomes.add("a result");
        } catch (error) {
          if (!(error instanceof TenstileError) || error.code === "INTERNAL") throw error;
          outcomes.add(error.code);
        }
      },
    );
    const { TENSTILE_TEST_SEED: seed = 1, TENSTILE_TEST_RUNS: runs = 3000 } = process.env;
    await fc.assert(property, { seed: Number(seed), numRuns: Number(runs) });
    expect(outcomes).to.include.keys("a result", "INVALID_FILE", "INVALID_SHAPE", "UNSUPPORTED");
  });
});

describe("external data", () => {
  const DATA = new Uint8Array(Float32Array.of(0, 10, 20).buffer);
  function using(location, offset = "4") {
    const externalData = Object.entries({ location, offset }).map(([key, value]) => ({ key, value }));
    return model(
      graph(X, ["y = Add x w"], ["y"], [{ name: "w", dims: [2], dataType: 1, isExternal: 1, externalData }]),
    );
  }
  function folders() {
    const [outer, inner] = [scratchFolder(), "inner"];
    mkdirSync(join(outer, inner));
    for (const path of [join(outer, "secret"), join(outer, inner, "data")]) writeFileSync(path, DATA);
    return [outer, join(outer, inner)];
  }

  it("is read from beside the model, or from the caller", async () => {
    const [outer, inner] = folders();
    expect(await resultOf(saved(using("./data"), inner))).to.deep.equal([11, 22]);
    for (const data of [DATA, join(outer, "secret")])
      expect(await resultOf(using("data"), { externalData: [{ path: "./data", data }] })).to.deep.equal([
        11, 22,
      ]);
    await expectRejection(open(using("data")), "INVALID_FILE", /externalData/);
  });

  it("is read through the links of the Hub's cache", async () => {
    const [[, blobs], snapshot] = [folders(), scratchFolder()];
    symlinkSync(saved(using("model.data"), blobs), join(snapshot, "model.onnx"));
    symlinkSync(join(blobs, "data"), join(snapshot, "model.data"));
    expect(await resultOf(join(snapshot, "model.onnx"))).to.deep.equal([11, 22]);
  });

  it("stays inside the model's folder and its file", async () => {
    const [outer, inner] = folders();
    symlinkSync(join(outer, "secret"), join(inner, "link"));
    for (const location of ["../secret", join(outer, "secret"), "link", "a/../../secret", ""])
      await expectRejection(open(saved(using(location), inner)), "INVALID_FILE", /inside the model's folder/);
    for (const offset of ["8", "-4", "x"])
      await expectRejection(open(saved(using("data", offset), inner)), "INVALID_FILE", /has 12 bytes/);
  });
});

describe("tenstile inspect", () => {
  const inspect = (bytes, ...flags) => runNode([CLI, "inspect", saved(bytes), ...flags]);

  it("says what would run where, with no card", async () => {
    const nodes = ["a = Softmax x", node("b = Cast a", { to: 11 }), "y = Exp b"];
    const { status, stdout } = await inspect(
      model(graph([port("x", "float32", ["n"])], nodes)),
      "--device=tt:0",
      "--dim=n=9",
    );
    expect(stdout).to.match(
      /Lengths: n=9\n[\s\S]*Kernels on tt:0: softmax x1\nKernels left to the CPU: 1\n.*exp/,
    );
    expect(status).to.equal(0);
  });

  it("lists all that is not supported, and fails", async () => {
    const { status, stdout } = await inspect(LACKING, "--json");
    expect(JSON.parse(stdout).unsupported).to.have.length(5);
    expect(status).to.equal(1);
  });
});
