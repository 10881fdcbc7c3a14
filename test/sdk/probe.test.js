import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { addSdk, useScratch, writeFiles } from "../driver/scratch.js";
import { ROOT } from "../support/process.js";

describe("the worker's build, on a made-up SDK", () => {
  const scratch = useScratch();

  before(function () {
    if (spawnSync("cmake", ["--version"]).status !== 0) this.skip();
  });

  function commandsFor(declaration) {
    const [prefix, build] = [join(scratch.folder, "sdk"), join(scratch.folder, "build")];
    addSdk(prefix, "1.0");
    writeFiles(prefix, {
      "lib/cmake/tt-metalium/tt-metalium-config.cmake": "add_library(TT::Metalium INTERFACE IMPORTED)",
      "lib/cmake/nng/nng-config.cmake": "add_library(nng::nng INTERFACE IMPORTED)",
      "include/tt-metalium/host_api.hpp": `${declaration}\n`,
    });
    execFileSync("cmake", [
      "-S",
      join(ROOT, "native/metalium"),
      "-B",
      build,
      `-DCMAKE_PREFIX_PATH=${prefix}`,
    ]);
    return readFileSync(join(build, "compile_commands.json"), "utf8");
  }

  it("picks the adapter by what the installed headers declare", () => {
    expect(commandsFor("void EnqueueProgram(CommandQueue& queue);"))
      .to.include("bridge.cpp")
      .and.not.include("TENSTILE_MESH_API");
    expect(commandsFor("// EnqueueProgram is gone."))
      .to.include("TENSTILE_MESH_API")
      .and.not.include("bridge.cpp");
  });
});
