// Builds binaries that load with glibc 2.28, as RHEL 8 and Debian 10 have it, whatever this machine has.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { cmakeJs } from "./cmake.js";
import { fail, isInstalled, ROOT, run } from "./tools.js";

const GLIBC_MINOR = 28;
const PLATFORM = { x64: "linux-64", arm64: "linux-aarch64" }[process.arch];
const PACKAGES = [`gxx_${PLATFORM}=13`, `sysroot_${PLATFORM}=2.${GLIBC_MINOR}`, "patchelf"];
const TRIPLE = `${process.arch === "x64" ? "x86_64" : "aarch64"}-conda-linux-gnu`;

/** Gives the folder that holds them. @param {string[]} names */
export function buildPortable(names) {
  const [tools, build] = ["tools", "build"].map((name) => join(ROOT, "build", "portable", name));
  const tool = (/** @type {string} */ name) => join(tools, "bin", name);
  if (!existsSync(tool("patchelf"))) {
    if (!isInstalled("micromamba")) fail("A portable build needs micromamba, which fetches its compiler.");
    run("micromamba", ["create", "-q", "-y", "-p", tools, "-c", "conda-forge", ...PACKAGES]);
  }
  // An old system's libstdc++ lacks parts of C++20. Ours is hidden, so that it cannot meet Node's.
  const linking = "-static-libstdc++ -Wl,--exclude-libs,libstdc++.a";
  cmakeJs("build", build, {
    CMAKE_CXX_COMPILER: tool(`${TRIPLE}-g++`),
    CMAKE_EXE_LINKER_FLAGS: linking,
    CMAKE_MODULE_LINKER_FLAGS: linking,
  });
  for (const name of names) {
    const path = join(build, "Release", name);
    // The compiler adds its own folder to the places where libraries are sought.
    run(tool("patchelf"), ["--remove-rpath", path]);
    const headers = execFileSync(tool(`${TRIPLE}-objdump`), ["--private-headers", path], {
      encoding: "utf8",
    });
    const tooNew = [...headers.matchAll(/GLIBC_2\.(\d+)|GLIBCXX_\S+/g)].find(
      ([, minor]) => !(+minor <= GLIBC_MINOR),
    );
    if (tooNew) fail(`${name} needs ${tooNew[0]}`);
  }
  return join(build, "Release");
}
