// Made-up machines and caches in a temporary folder.
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { requireSdkWithoutCard } from "#lib/backends/tenstorrent/sdk/find.js";
import { requireWorker } from "#lib/backends/tenstorrent/sdk/worker-build.js";
import { cacheFolder } from "#lib/files/cache.js";

const VARIABLES = [
  ...["TENSTILE_CACHE", "TENSTILE_TTSIM", "XDG_CACHE_HOME", "CMAKE_PREFIX_PATH"],
  ...["TT_VISIBLE_DEVICES", "TT_METAL_HOME", "TT_METAL_RUNTIME_ROOT", "TT_MESH_GRAPH_DESC_PATH"],
  ...["TT_LOGGER_LEVEL", "TT_LOGGER_FILE", "TT_METAL_ENABLE_L1_DATA_CACHE_RISCVS", "MOCK_CLOSINGS"],
];

const PER_TEST = { setUp: (hook) => beforeEach(hook), tearDown: (hook) => afterEach(hook) };
const PER_SUITE = { setUp: (hook) => before(hook), tearDown: (hook) => after(hook) };

/** Gives each test of a suite an empty `folder`, a cache inside it, and none of the SDK's variables. */
export function useScratch({ setUp, tearDown } = PER_TEST) {
  const scratch = {};
  let saved;

  setUp(() => {
    saved = Object.entries(process.env).filter(([name]) => name === "PATH" || VARIABLES.includes(name));
    for (const name of VARIABLES) delete process.env[name];
    scratch.folder = realpathSync(mkdtempSync(join(tmpdir(), "tenstile-test-")));
    process.env.TENSTILE_CACHE = join(scratch.folder, "cache");
  });

  tearDown(() => {
    for (const name of VARIABLES) delete process.env[name];
    Object.assign(process.env, Object.fromEntries(saved));
    rmSync(scratch.folder, { recursive: true });
  });

  return scratch;
}

/** The real SDK, its worker and ttsim can still be found. The whole suite shares the cache, as firmware is slow to compile. */
export function useScratchWithSdk() {
  const { TENSTILE_TTSIM = "" } = process.env;
  const sdk = requireSdkWithoutCard();
  const worker = dirname(requireWorker(sdk));
  const scratch = useScratch(PER_SUITE);

  before(() => {
    Object.assign(process.env, {
      TENSTILE_TTSIM,
      TT_METAL_RUNTIME_ROOT: sdk.root,
      CMAKE_PREFIX_PATH: sdk.prefix,
    });
    cpSync(worker, join(cacheFolder("sdk"), basename(worker)), { recursive: true });
  });

  return scratch;
}

export function writeFiles(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

export function writeProgram(path, script) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

/** Puts shell scripts in the place of programs, until the scratch folder goes. */
export function replacePrograms(folder, scripts) {
  for (const [name, script] of Object.entries(scripts)) writeProgram(join(folder, "bin", name), script);
  process.env.PATH = join(folder, "bin") + delimiter + process.env.PATH;
}

export function addHugepages(system, pages, mount = "/dev/hugepages-1G") {
  writeFiles(system, {
    "sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages": `${pages}\n`,
    "proc/mounts": `hugetlbfs ${mount} hugetlbfs rw,relatime,mode=777,pagesize=1024M 0 0\n`,
  });
}

/** Adds what the kernel driver shows of one chip on the bus. */
export function addBoard(system, node, bus, model) {
  const device = `sys/bus/pci/devices/0000:${bus}:00.0`;
  const entry = `sys/class/tenstorrent/tenstorrent!${node}`;
  writeFiles(system, {
    [`dev/tenstorrent/${node}`]: "",
    [`${device}/vendor`]: "0x1e52\n",
    [`${device}/device`]: /^n|wormhole/.test(model) ? "0x401e\n" : "0xb140\n",
    [`${entry}/tt_card_type`]: `${model}\n`,
    [`${entry}/tt_serial`]: "0100\n",
  });
  symlinkSync(join(system, device), join(system, entry, "device"));
}

export function addSdk(prefix, version, root = join(prefix, "libexec/tt-metalium")) {
  writeFiles(prefix, {
    "lib/cmake/tt-metalium/tt-metalium-config-version.cmake": `set(PACKAGE_VERSION "${version}")`,
  });
  writeFiles(root, { "tt_metal/sfpi-version": "sfpi_version='7.89.0'\n" });
  addSfpi(root, "7.89.0");
  return root;
}

export function addSfpi(root, version) {
  const banner = `riscv-tt-elf-g++ (tenstorrent/sfpi:${version}[1]) 15.1.0`;
  writeProgram(join(root, "runtime/sfpi/compiler/bin/riscv-tt-elf-g++"), `echo "${banner}"`);
}
