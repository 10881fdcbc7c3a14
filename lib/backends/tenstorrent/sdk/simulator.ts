// What TT-Metalium needs in order to run on ttsim, Tenstorrent's simulator, in place of a card.

import { existsSync } from "node:fs";
import { cp, symlink } from "node:fs/promises";
import { join, resolve } from "node:path";
import { TenstileError } from "../../../support/errors.js";
import type { Chip } from "../driver/driver.js";
import type { Sdk } from "./find.js";
import { digest, store } from "./store.js";

const CHIPS = {
  wormhole: { library: "libttsim_wh.so", descriptor: "wormhole_b0_80_arch.yaml" },
  blackhole: { library: "libttsim_bh.so", descriptor: "blackhole_140_arch.yaml" },
} as const;

/** A p300's two chips. */
export const TWO_BLACKHOLES = "libttsim_bh_x2.so";

export function findTtsim(chip: Chip, name: string = CHIPS[chip].library): string | undefined {
  const folder = process.env.TENSTILE_TTSIM;
  const library = folder && resolve(folder, name);
  return library && existsSync(library) ? library : undefined;
}

export function requireTtsim(chip: Chip, name: string = CHIPS[chip].library): string {
  const library = findTtsim(chip, name);
  if (library) return library;
  const folder = process.env.TENSTILE_TTSIM;
  throw new TenstileError(
    "NOT_INSTALLED",
    `simulator:${chip} needs ttsim, which Tenstorrent publishes. ` +
      `Set TENSTILE_TTSIM to a folder that holds ${name}${folder ? `: ${folder} does not` : ""}`,
  );
}

/** The value of `TT_METAL_SIMULATOR`: the SDK looks beside that library for the chip's descriptor. */
export async function prepareSimulator(sdk: Sdk, chip: Chip, library: string): Promise<string> {
  const folder = await store(`simulator-${digest(sdk.root, sdk.version, library)}`, async (destination) => {
    await symlink(library, join(destination, CHIPS[chip].library));
    const descriptor = join(sdk.root, "tt_metal/soc_descriptors", CHIPS[chip].descriptor);
    await cp(descriptor, join(destination, "soc_descriptor.yaml"));
  });
  return join(folder, CHIPS[chip].library);
}
