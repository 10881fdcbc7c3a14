// Builds the addon and the emulator into build/Release: with CMake if there is one, else with node-gyp.
// TENSTILE_BUILD_ISA=avx2 makes a new CMake build quicker, by leaving the other instruction sets out.
import { existsSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { cmakeJs } from "./cmake.js";
import { fail, isInstalled, ROOT, run } from "./tools.js";

const BUILD = join(ROOT, "build");

/** The two tools cannot share the folder. @param {string} trace A file that only the other one leaves. */
function clearAfterOtherTool(trace) {
  if (existsSync(join(BUILD, trace))) rmSync(BUILD, { recursive: true });
}

function buildWithCmake() {
  clearAfterOtherTool("config.gypi");
  cmakeJs("build", BUILD);
}

function buildWithGyp() {
  const prefix = dirname(dirname(realpathSync(process.execPath)));
  const places = [
    process.env.npm_config_node_gyp,
    join(prefix, "lib/node_modules/npm/node_modules/node-gyp/bin/node-gyp.js"),
    join(prefix, "share/nodejs/node-gyp/bin/node-gyp.js"),
  ];
  const gyp = places.find((path) => path && existsSync(path));
  if (!gyp) fail("tenstile needs CMake or node-gyp to build, and found neither. Install CMake.");
  // Without --nodedir, node-gyp would download the headers.
  if (!existsSync(join(prefix, "include/node/common.gypi"))) {
    fail(`tenstile needs CMake to build, or else Node's headers in ${prefix}/include/node. Install CMake.`);
  }
  clearAfterOtherTool("CMakeCache.txt");
  const env = { ...process.env, npm_config_nodedir: prefix, npm_package_config_node_gyp_nodedir: prefix };
  run(process.execPath, [gyp, "configure", "build", `--nodedir=${prefix}`, "--jobs=max", "--loglevel=warn"], {
    env,
  });
}

if (!process.env.CXX && !["c++", "g++", "clang++"].some(isInstalled)) {
  fail("tenstile needs a C++20 compiler to build. Install g++ or clang++, or set CXX.");
}
if (isInstalled("cmake")) buildWithCmake();
else buildWithGyp();
