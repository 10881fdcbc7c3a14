import { execFile } from "node:child_process";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";
import { compileKernel, libraries } from "#lib/backends/tenstorrent/driver/emulator/compiler.js";
import { failureOf } from "./harness.js";

const SOURCE = '#include "api/dataflow/dataflow_api.h"\nvoid kernel_main() {}';

describe("the emulator's cache of compiled kernels", () => {
  const environment = { ...process.env };
  let root;
  let folder;

  beforeEach(() => {
    // A shell would make a mess of this name.
    root = mkdtempSync(join(tmpdir(), "tenstile $(x) 'cache' "));
    folder = join(root, "emulator");
    process.env.TENSTILE_CACHE = root;
  });

  afterEach(() => {
    for (const name of ["TENSTILE_CACHE", "CXX"]) {
      if (name in environment) process.env[name] = environment[name];
      else delete process.env[name];
    }
    rmSync(root, { recursive: true });
  });

  const compile = (source = SOURCE, chip = "wormhole") => compileKernel(chip, "reader", source);

  it("compiles a source once for both chips and both roles, into a private folder", async () => {
    const path = await compile();
    const { ino } = statSync(path);
    expect(await compileKernel("blackhole", "writer", SOURCE)).to.equal(path);
    expect(statSync(path).ino).to.equal(ino);
    expect(statSync(folder).mode & 0o777).to.equal(0o700);
    expect(await compile(`${SOURCE} `)).to.not.equal(path);
  });

  it("compiles for each chip a source that depends on the chip", async () => {
    const source = `${SOURCE} static_assert(NOC_DRAM_READ_ALIGNMENT_BYTES == 32);`;
    await compile(source, "wormhole");
    expect((await failureOf(compile(source, "blackhole"))).message).to.match(
      /reader kernel did not compile:.*static.assert/s,
    );
  });

  it("makes a damaged file again", async () => {
    const path = await compile();
    const whole = readFileSync(path);
    for (const length of [0, whole.length >> 1]) {
      truncateSync(path, length);
      expect(readFileSync(await compile())).to.deep.equal(whole);
    }
  });

  it("lets several processes compile the same kernel at once", async () => {
    const module = import.meta.resolve("#lib/backends/tenstorrent/driver/emulator/compiler.js");
    const script = `import(process.argv[1]).then((it) => it.compileKernel("wormhole", "reader", process.argv[2])).then(console.log)`;
    const start = () => promisify(execFile)(process.execPath, ["-e", script, module, SOURCE]);
    const paths = (await Promise.all([start(), start(), start()])).map(({ stdout }) => stdout.trim());
    expect(new Set(paths)).to.deep.equal(new Set(readdirSync(folder).map((name) => join(folder, name))));
    expect(new Set(paths).size).to.equal(1);
  });

  it("keeps nothing of a file when the disk fills up, and succeeds later", async () => {
    const fillUp = async (path) => {
      writeFileSync(path, "half");
      writeFileSync("/dev/full", "the rest");
    };
    const error = await failureOf(libraries.file("kernel", fillUp));
    expect(error.code).to.equal("IO_ERROR");
    expect(error.message).to.include(folder).and.include("no space left");
    expect(readdirSync(folder)).to.deep.equal([]);
    const path = await libraries.file("kernel", async (to) => writeFileSync(to, "whole"));
    expect(readFileSync(path, "latin1")).to.match(/^whole/);
  });

  it("drops the files used longest ago, and what a killed process left", async () => {
    const age = (name, hours) =>
      utimesSync(join(folder, name), new Date(), new Date(Date.now() - hours * 3_600_000));
    mkdirSync(folder, { mode: 0o700 });
    for (const [name, hours] of Object.entries({ recent: 1, older: 2, oldest: 3 })) {
      writeFileSync(join(folder, name), "");
      truncateSync(join(folder, name), 50 * 2 ** 20);
      age(name, hours);
    }
    for (const name of ["scratch-killed", "scratch-busy"]) mkdirSync(join(folder, name));
    age("scratch-killed", 2);
    await libraries.file("new", async (to) => writeFileSync(to, "new"));
    expect(readdirSync(folder)).to.have.members(["new", "recent", "older", "scratch-busy"]);
  });

  it("gives up on a compiler that is always ended by a signal", async () => {
    process.env.CXX = `${process.execPath} -e process.kill(process.pid) --`;
    const error = await failureOf(compile());
    expect(error.code).to.equal("COMPILE_FAILED");
    expect(error.message).to.include("SIGTERM");
  });

  it("says so when there is no compiler", async () => {
    process.env.CXX = "no-such-compiler";
    const error = await failureOf(compile());
    expect(error.code).to.equal("NOT_INSTALLED");
    expect(error.message).to.include("no-such-compiler").and.include("CXX");
  });
});
