// Installs TT-Metalium 0.59 from conda-forge, and repairs what is wrong with that package.

import { cp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { TenstileError } from "../errors.js";
import { unprotectDynamicSection } from "./elf.js";
import { OWN_SDK, requireSdk, type Sdk } from "./find.js";
import { store } from "./store.js";
import { runTool } from "./tool.js";

// The package's declared dependencies include PyTorch. These are the ones that its C++ side needs.
const PACKAGES = [
  "tt-metalium=0.59.0",
  "libhwloc=2.11.2",
  "libstdcxx",
  "libgcc",
  "libnuma",
  "libxml2<2.14",
  "libiconv",
  "icu=75",
  "liblzma",
  "libzlib",
  "gmp",
  "mpc",
  "mpfr",
  "libboost-headers",
];

function download(prefix: string): Promise<string> {
  const options = ["--yes", "--quiet", "--no-deps", "--override-channels", "--channel", "conda-forge"];
  return runTool("micromamba", ["create", ...options, "--prefix", prefix, ...PACKAGES], {
    failure: "NOT_INSTALLED",
    ifMissing: "Install it, or point TT_METAL_RUNTIME_ROOT at a TT-Metalium of your own",
  });
}

/** Some 300 kernel headers and descriptors are only in the Python package. */
async function completeRuntimeRoot(prefix: string, root: string): Promise<void> {
  const complete = join(prefix, "lib/python3.10/site-packages/ttnn/tt_metal");
  await cp(complete, join(root, "tt_metal"), { recursive: true, force: false });
}

async function repairCompiler(root: string): Promise<void> {
  for (const folder of ["bin", "libexec"]) {
    const programs = join(root, "runtime/sfpi/compiler", folder);
    for (const entry of await readdir(programs, { recursive: true, withFileTypes: true })) {
      if (!entry.isFile()) continue;
      const path = join(entry.parentPath, entry.name);
      const program = await readFile(path);
      if (!unprotectDynamicSection(program)) continue;
      // The file is a hard link into micromamba's own cache, which must not change.
      await rm(path);
      await writeFile(path, program, { mode: 0o755 });
    }
  }
}

export async function installSdk(): Promise<Sdk> {
  if (process.platform !== "linux" || process.arch !== "x64") {
    throw new TenstileError(
      "UNSUPPORTED",
      "conda-forge has TT-Metalium only for Linux on x86-64. Build it yourself and set TT_METAL_RUNTIME_ROOT",
    );
  }
  await store(OWN_SDK, async (prefix) => {
    const root = join(prefix, "libexec/tt-metalium");
    // micromamba refuses a folder that exists.
    await rm(prefix, { recursive: true });
    await download(prefix);
    await completeRuntimeRoot(prefix, root);
    await repairCompiler(root);
  });
  return requireSdk();
}
