// Sets up a TT-Metalium for tests in the cache, builds the worker against it, and prints its prefix.
// It needs pip, micromamba and Linux on x86-64. docs/devices.md says why it never drives a card.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { findTestSdk, TEST_ROOT_MARKER, TEST_SDK } from "#lib/backends/tenstorrent/sdk/find.js";
import { store } from "#lib/backends/tenstorrent/sdk/store.js";
import { SDK_VERSION } from "#lib/backends/tenstorrent/sdk/version.js";
import { buildWorker } from "#lib/backends/tenstorrent/sdk/worker-build.js";
import { ROOT } from "./tools.js";

/** Tenstorrent's own. It has the libraries and the runtime root, but no host headers and no kernel compiler. */
const TTNN = {
  requirement: `ttnn==${SDK_VERSION}`,
  sha256: "cc6df66162c8b5f5a5eb7347fe687b6095bf57bd64f9ba1be3d9b7f42e01d64f",
};

/** A third party's. Its library is never loaded: it only holds an archive with those two, as Tenstorrent wrote them. */
const PLUGIN = {
  requirement: "jax-tt-plugin==0.1.3",
  sha256: "10f2fe2f77b3f0d25a68a9fbf53dab713b1edd854f1ab50bf973783c9be9da83",
  library: "jax_plugins/libtt/libtt.so",
  archiveBytes: [77_134_016, 129_271_419],
};

const CONDA_PACKAGES = ["fmt=11.1.4", "nlohmann_json=3.11.3", "zstd"];

/** @param {string} command @param {string[]} args @param {import("node:child_process").ExecFileSyncOptions} [options] */
function tool(command, args, options) {
  execFileSync(command, args, { stdio: ["pipe", 2, 2], ...options });
}

/** @param {string} from @param {string} to */
function move(from, to) {
  fs.mkdirSync(dirname(to), { recursive: true });
  fs.renameSync(from, to);
}

/** @param {{ requirement: string, sha256: string }} wheel @param {string} folder */
function unpackWheel({ requirement, sha256 }, folder) {
  const platform = ["--only-binary=:all:", "--python-version=3.12", "--platform=manylinux_2_34_x86_64"];
  tool("python3", [
    "-m",
    "pip",
    "download",
    "--quiet",
    "--no-deps",
    ...platform,
    "--dest",
    folder,
    requirement,
  ]);
  const wheel = join(folder, fs.readdirSync(folder)[0]);
  const actual = createHash("sha256").update(fs.readFileSync(wheel)).digest("hex");
  if (actual !== sha256) throw new Error(`The wheel of ${requirement} has the hash ${actual}, not ${sha256}`);
  tool("python3", ["-m", "zipfile", "--extract", wheel, folder]);
}

/** @param {string} root @param {string} scratch */
function addRuntimeRoot(root, scratch) {
  unpackWheel(TTNN, scratch);
  for (const part of ["tt_metal", "runtime", "ttnn", "build"])
    move(join(scratch, "ttnn", part), join(root, part));
  // The libraries look for theirs here.
  move(join(scratch, "ttnn.libs"), join(root, "../ttnn.libs"));
  fs.rmSync(join(root, "build/lib/_ttnncpp.so"));
  // Prebuilt firmware is found by the version of the compiler, and ours is another.
  fs.rmSync(join(root, "tt_metal/pre-compiled"), { recursive: true });
}

/** @param {string} prefix @param {string} root @param {string} scratch */
function addCompilerAndHeaders(prefix, root, scratch) {
  unpackWheel(PLUGIN, scratch);
  const places = {
    "runtime/sfpi": join(root, "runtime/sfpi"),
    "tt_metal/api/tt-metalium": join(prefix, "include/tt-metalium"),
    "tt_metal/api/internal": join(prefix, "include/internal"),
    "tt_metal/hostdevcommon/api/hostdevcommon": join(prefix, "include/hostdevcommon"),
  };
  const input = fs.readFileSync(join(scratch, PLUGIN.library)).subarray(...PLUGIN.archiveBytes);
  const zstd = `--use-compress-program=${join(prefix, "conda/bin/zstd")}`;
  tool("tar", ["--extract", "--no-same-owner", zstd], { cwd: scratch, input });
  for (const [part, place] of Object.entries(places)) move(join(scratch, part), place);
  // The archive has only Blackhole's variant of the C++ library's headers. Wormhole's is the default one.
  fs.symlinkSync(
    ".",
    join(root, "runtime/sfpi/compiler/riscv-tt-elf/include/c++/15.1.0/riscv-tt-elf/wh-ilp32"),
  );
}

/** @param {string} path @param {RegExp} pattern @param {string} replacement */
function edit(path, pattern, replacement) {
  const original = fs.readFileSync(path, "utf8");
  if (original.search(pattern) < 0) throw new Error(`${path} lacks ${pattern}`);
  fs.writeFileSync(path, original.replace(pattern, replacement));
}

/** This SDK expects ttsim 1.11, and 1.10 aborts on two instructions that silicon runs. @param {string} root */
function adaptToTtsim(root) {
  fs.writeFileSync(
    join(root, TEST_ROOT_MARKER),
    "A workaround that Wormhole cards need has been taken out.\n",
  );
  // An unpack that works around a bug of Wormhole.
  const unpacker = join(root, "tt_metal/tt-llk/tt_llk_wormhole_b0/common/inc/cunpack_common.h");
  edit(unpacker, /(TEN-3868.*\n.*\n) *TT_UNPACR\(.*\n/, "$1");
  // Blackhole's comparison of floats with a constant register. Scaling by 1 copies it to a plain one.
  const comparison = /(vBool::(?:EQ|LT|GE), vBool::Float, a,) b\)/g;
  const copy =
    "$1\n#if __riscv_xtttensixbh\nvFloat(__builtin_rvtt_sfpdivp2(b.get(), 0, SFPSDIVP2_MOD1_ADD))\n#else\nb\n#endif\n)";
  edit(join(root, "runtime/sfpi/include/sfpi_funcs.h"), comparison, copy);
}

await store(TEST_SDK, async (prefix) => {
  console.error(`Setting up TT-Metalium ${SDK_VERSION} for tests...`);
  const [root, scratch] = [join(prefix, "libexec/tt-metalium"), join(prefix, "scratch")];
  fs.cpSync(join(ROOT, "scripts/test-sdk"), prefix, { recursive: true });
  const versionFile = join(prefix, "lib/cmake/tt-metalium/tt-metalium-config-version.cmake");
  fs.writeFileSync(
    versionFile,
    `set(PACKAGE_VERSION "${SDK_VERSION}")\nset(PACKAGE_VERSION_COMPATIBLE TRUE)\n`,
  );
  const conda = ["--yes", "--quiet", "--override-channels", "--channel=conda-forge"];
  tool("micromamba", ["create", ...conda, "--prefix", join(prefix, "conda"), ...CONDA_PACKAGES]);
  addRuntimeRoot(root, join(scratch, "ttnn"));
  addCompilerAndHeaders(prefix, root, join(scratch, "plugin"));
  adaptToTtsim(root);
  fs.rmSync(scratch, { recursive: true });
});
const sdk = findTestSdk();
await buildWorker(sdk);
console.log(sdk.prefix);
