// The worker on the real SDK's mock device, which compiles and allocates as for a card, and runs nothing.
import { mkdtempSync, readdirSync, readFileSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { kernelCacheOf, openMockDriver } from "#lib/backends/tenstorrent/driver/metalium.js";
import { NO_ARGUMENTS } from "../driver/mock.js";
import { copyProgram, fillDram, SCALE, vectorProgram } from "../driver/programs.js";
import { useScratchWithSdk } from "../driver/scratch.js";
import { namedSharedMemory, socketsOf } from "../driver/traces.js";
import { expectRejection } from "../support/compare.js";
import { livingMembers, until } from "../support/leaks.js";
import { ROOT, runScript } from "../support/process.js";

const ONE_CORE = { columns: 1, rows: 1 };
const N150 = join(ROOT, "scripts/sdk-compiler/wormhole.yaml");

const open = () => openMockDriver("wormhole", N150);

async function using(work) {
  const driver = await open();
  return work(driver).finally(() => driver.close());
}

function launchCopy(driver, program, buffer, words = 1) {
  const tile = { ...NO_ARGUMENTS, buffers: [buffer], perCore: new Uint32Array(words) };
  driver.launch(program, { reader: tile, writer: tile });
  return driver.wait();
}

describe("the worker on the SDK's mock device", () => {
  const scratch = useScratchWithSdk();

  it("stays usable after kernels that do not compile, spill the vector registers, or are too large", () =>
    using(async (driver) => {
      const rows = Array.from({ length: 9 }, (_, row) => row);
      const loads = rows.map((row) => `vFloat v${row} = dst_reg[${row}];`).join("");
      const stores = rows.map((row) => `dst_reg[${row}] = v${8 - row};`).join("");
      const compile = (statement) => driver.build(vectorProgram(ONE_CORE, statement));
      await expectRejection(compile("undeclared();"), "COMPILE_FAILED", /undeclared/);
      await expectRejection(compile("undeclared();"), "COMPILE_FAILED", /undeclared/);
      await expectRejection(compile(loads + stores), "COMPILE_FAILED", /too few lregs/);
      await expectRejection(compile('asm volatile(".fill 71000");'), "COMPILE_FAILED", /overflow|too large/);
      await compile(SCALE);
    }));

  it("stays usable after a full device, and after a launch whose arguments do not fit", () =>
    using(async (driver) => {
      const ballast = await fillDram(driver);
      driver.free(ballast[0]);
      const [refused, buffer] = [await driver.build(copyProgram(ONE_CORE)), driver.allocate(4096, 1)];
      for (let attempt = 0; attempt < 2; attempt++)
        await expectRejection(launchCopy(driver, refused, buffer, 20_000), "COMPILE_FAILED", /runtime args/i);
      await launchCopy(driver, await driver.build(copyProgram(ONE_CORE)), buffer);
    }));

  it("recovers from a cached kernel that was cut short", async () => {
    const build = () =>
      using((driver) => driver.build(copyProgram(ONE_CORE)).then(() => kernelCacheOf(driver)));
    const cache = await build();
    const readers = readdirSync(cache, { recursive: true }).filter((name) =>
      /Source.*ncrisc[.]elf$/.test(name),
    );
    for (const reader of readers) truncateSync(join(cache, reader), 100);
    await build().then(() => expect.fail("the damage went unnoticed"), build);
  });

  const OPEN = `import { openMockDriver } from "#lib/backends/tenstorrent/driver/metalium.js";
    const driver = await openMockDriver("wormhole", ${JSON.stringify(N150)});
    const { copyProgram } = await import("./test/driver/programs.js");
    process.stdout.write(String(driver.processId));`;
  const ENDINGS = {
    close: "await driver.close()",
    "the script's end": "",
    "Node's death during a compile": `const program = copyProgram({ columns: 1, rows: 1 });
      driver.build({ ...program, reader: program.reader + "// Not in the cache." });
      setTimeout(() => process.kill(process.pid, "SIGKILL"), 100);`,
  };

  for (const [index, [name, ending]] of Object.entries(ENDINGS).entries()) {
    it(`runs the SDK's teardown at ${name}`, async () => {
      const log = join(scratch.folder, `log-${index}`);
      const { stdout } = await runScript(OPEN + ending, { TT_LOGGER_LEVEL: "info", TT_LOGGER_FILE: log });
      await until(() => livingMembers(Number(stdout)).length === 0);
      expect(readFileSync(log, "utf8")).to.include("Closing user mode device drivers");
    });
  }

  for (const ending of ["closed", "killed"]) {
    it(`listens on no socket, and leaves nothing outside the cache when it is ${ending}`, async () => {
      const { TMPDIR = "/tmp" } = process.env;
      process.env.TMPDIR = mkdtempSync(join(scratch.folder, "tmp-"));
      try {
        await using(async (driver) => {
          const id = driver.processId;
          await launchCopy(driver, await driver.build(copyProgram(ONE_CORE)), driver.allocate(4096, 1));
          expect([socketsOf(id), namedSharedMemory(id)]).to.deep.equal([["3"], []]);
          if (ending === "killed") process.kill(id, "SIGKILL");
        });
        expect(readdirSync(process.env.TMPDIR)).to.deep.equal([]);
      } finally {
        process.env.TMPDIR = TMPDIR;
      }
    });
  }

  it("keeps a folder's name out of the SDK's shell commands", async () => {
    const { TENSTILE_CACHE } = process.env;
    process.env.TENSTILE_CACHE = `${TENSTILE_CACHE}$(false)`;
    symlinkSync(TENSTILE_CACHE, process.env.TENSTILE_CACHE);
    await expectRejection(open(), "UNSUPPORTED", /no spaces or symbols/).finally(() => {
      process.env.TENSTILE_CACHE = TENSTILE_CACHE;
    });
  });
});
