// Made-up machines and caches in a temporary folder.
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { cacheFolder } from "#lib/cache.js";
import { requireSdkWithoutCard } from "#lib/sdk/find.js";
import { requireWorker } from "#lib/sdk/worker-build.js";

const VARIABLES = [
  ...["TENSTILE_CACHE", "TENSTILE_TTSIM", "XDG_CACHE_HOME", "CMAKE_PREFIX_PATH"],
  ...["TT_VISIBLE_DEVICES", "TT_METAL_HOME", "TT_METAL_RUNTIME_ROOT"],
];

/** Gives each test of a suite an empty `folder`, a cache inside it, and none of the SDK's variables. */
export function useScratch() {
  const scratch = {};
  let saved;

  beforeEach(() => {
    saved = Object.entries(process.env).filter(([name]) => VARIABLES.includes(name));
    for (const name of VARIABLES) delete process.env[name];
    scratch.folder = realpathSync(mkdtempSync(join(tmpdir(), "tenstile-test-")));
    process.env.TENSTILE_CACHE = join(scratch.folder, "cache");
  });

  afterEach(() => {
    for (const name of VARIABLES) delete process.env[name];
    Object.assign(process.env, Object.fromEntries(saved));
    rmSync(scratch.folder, { recursive: true });
  });

  return scratch;
}

/** The same, but the real SDK, its worker and ttsim can still be found. */
export function useScratchWithSdk() {
  const { TENSTILE_TTSIM } = process.env;
  const sdk = requireSdkWithoutCard();
  const worker = dirname(requireWorker(sdk));
  useScratch();

  beforeEach(() => {
    Object.assign(process.env, { TENSTILE_TTSIM, TT_METAL_HOME: sdk.root, CMAKE_PREFIX_PATH: sdk.prefix });
    cpSync(worker, join(cacheFolder("sdk"), basename(worker)), { recursive: true });
  });
}

export function writeFiles(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

/** Adds what the kernel driver shows of one chip on the bus. */
export function addBoard(system, node, bus, model) {
  const device = `sys/bus/pci/devices/0000:${bus}:00.0`;
  const entry = `sys/class/tenstorrent/tenstorrent!${node}`;
  writeFiles(system, {
    [`dev/tenstorrent/${node}`]: "",
    [`${device}/vendor`]: "0x1e52\n",
    [`${device}/device`]: model.startsWith("n") ? "0x401e\n" : "0xb140\n",
    [`${entry}/tt_card_type`]: `${model}\n`,
    [`${entry}/tt_serial`]: "0100\n",
  });
  symlinkSync(join(system, device), join(system, entry, "device"));
}

export function addSdk(prefix, version, root = join(prefix, "libexec/tt-metalium")) {
  writeFiles(prefix, {
    "lib/cmake/tt-metalium/tt-metalium-config-version.cmake": `set(PACKAGE_VERSION "${version}")`,
  });
  mkdirSync(join(root, "tt_metal"), { recursive: true });
}
