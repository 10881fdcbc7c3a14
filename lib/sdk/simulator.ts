// What TT-Metalium needs in order to run on ttsim, Tenstorrent's simulator, in place of a card.

import { existsSync } from "node:fs";
import { cp, mkdir, readFile, symlink, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Chip } from "../drivers/driver.js";
import { TenstileError } from "../errors.js";
import { isVersion059, type Sdk } from "./find.js";
import { PATCHES } from "./simulator-patches.js";
import { digest, store } from "./store.js";

const CHIPS = {
  wormhole: { library: "libttsim_wh.so", descriptor: "wormhole_b0_80_arch.yaml" },
  blackhole: { library: "libttsim_bh.so", descriptor: "blackhole_140_arch.yaml" },
} as const;

/** The SDK starts this to get a simulator. Ours runs inside the worker, and only needs to learn the address. */
const START_SCRIPT = '#!/bin/sh\necho "$NNG_SOCKET_ADDR" > "/dev/fd/$TENSTILE_BRIDGE_PIPE"\n';

export interface Simulator {
  /** The runtime root to use with it. */
  readonly root: string;
  /** The value of `TT_METAL_SIMULATOR`. */
  readonly path: string;
}

export function findTtsim(chip: Chip): string | undefined {
  const folder = process.env.TENSTILE_TTSIM;
  const library = folder && resolve(folder, CHIPS[chip].library);
  return library && existsSync(library) ? library : undefined;
}

export function requireTtsim(chip: Chip): string {
  const library = findTtsim(chip);
  if (library) return library;
  const folder = process.env.TENSTILE_TTSIM;
  throw new TenstileError(
    "NOT_INSTALLED",
    `simulator:${chip} needs ttsim, which Tenstorrent publishes. ` +
      `Set TENSTILE_TTSIM to a folder that holds ${CHIPS[chip].library}${folder ? `: ${folder} does not` : ""}`,
  );
}

async function patchRoot(sdk: Sdk, root: string): Promise<void> {
  await cp(join(sdk.root, "tt_metal"), join(root, "tt_metal"), { recursive: true, dereference: true });
  await symlink(join(sdk.root, "runtime"), join(root, "runtime"));
  for (const { files, find, replacement } of PATCHES) {
    for (const file of files) {
      const path = join(root, "tt_metal", file);
      const text = await readFile(path, "utf8");
      if (text.search(find) < 0) throw new TenstileError("UNSUPPORTED", `The SDK's ${file} lacks ${find}`);
      await writeFile(path, text.replace(find, replacement));
    }
  }
}

async function copyDescriptor(root: string, chip: Chip, folder: string): Promise<void> {
  await cp(
    join(root, "tt_metal/soc_descriptors", CHIPS[chip].descriptor),
    join(folder, "soc_descriptor.yaml"),
  );
}

/** 0.59 talks to a simulator over a socket, and needs changes that must never reach a root that drives a card. */
async function prepareBridged(sdk: Sdk, chip: Chip): Promise<Simulator> {
  const patches = PATCHES.map(({ files, find, replacement }) => `${files} ${find} ${replacement}`);
  const root = await store(`simulator-${digest(sdk.root, START_SCRIPT, ...patches)}`, async (folder) => {
    await patchRoot(sdk, folder);
    for (const each of Object.keys(CHIPS) as Chip[]) {
      await mkdir(join(folder, each));
      await copyDescriptor(folder, each, join(folder, each));
      await writeFile(join(folder, each, "run.sh"), START_SCRIPT, { mode: 0o700 });
    }
  });
  return { root, path: join(root, chip) };
}

/** Later SDKs load the library themselves, and look beside it for the chip's descriptor. */
async function prepareLoaded(sdk: Sdk, chip: Chip, library: string): Promise<Simulator> {
  const folder = await store(`simulator-${digest(sdk.root, sdk.version, library)}`, async (destination) => {
    await symlink(library, join(destination, CHIPS[chip].library));
    await copyDescriptor(sdk.root, chip, destination);
  });
  return { root: sdk.root, path: join(folder, CHIPS[chip].library) };
}

export function prepareSimulator(sdk: Sdk, chip: Chip, library: string): Promise<Simulator> {
  return isVersion059(sdk) ? prepareBridged(sdk, chip) : prepareLoaded(sdk, chip, library);
}
