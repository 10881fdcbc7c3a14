// Finds Tenstorrent cards through the kernel driver's files, without opening them.

import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { expected } from "../../../support/errors.js";
import type { Chip } from "./driver.js";

/** A chip on the PCIe bus. */
export interface Endpoint {
  /** Its file in /dev/tenstorrent. */
  readonly path: string;
  /** Such as "0000:01:00.0". */
  readonly address: string;
  readonly chip: Chip;
  /** Such as "n300". Old kernel drivers do not say. */
  readonly model?: string;
  readonly serial?: string;
  readonly firmware?: string;
}

/** Chips that the SDK must open in one process. */
export interface Board {
  readonly endpoints: readonly Endpoint[];
  readonly chips: number;
  /** The root of the file system that it was found in. */
  readonly system: string;
}

/** What `tt:N` names: one chip. */
export interface Card {
  readonly board: Board;
  readonly indexOnBoard: number;
}

const TENSTORRENT_VENDOR_ID = "0x1e52";
const CHIP_OF_PCI_ID: Readonly<Record<string, Chip>> = { "0x401e": "wormhole", "0xb140": "blackhole" };
const N300_SUBSYSTEM_ID = "0x0014";

function namesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}

/** The text of a file in /sys or /proc. Reading one fails if the chip's firmware does not answer. */
export function attribute(...path: string[]): string | undefined {
  try {
    return readFileSync(join(...path), "utf8").trim();
  } catch {
    return undefined;
  }
}

/** The Tenstorrent chip at an address of the PCI bus, whether or not this process could open it. */
function chipAt(system: string, address: string): Chip | undefined {
  const folder = join(system, "sys/bus/pci/devices", address);
  if (attribute(folder, "vendor") !== TENSTORRENT_VENDOR_ID) return undefined;
  return CHIP_OF_PCI_ID[attribute(folder, "device") ?? ""];
}

export function chipsOnBus(system: string): Chip[] {
  return namesIn(join(system, "sys/bus/pci/devices")).flatMap((address) => chipAt(system, address) ?? []);
}

function endpointAt(system: string, node: string): Endpoint[] {
  const folder = join(system, "sys/class/tenstorrent", `tenstorrent!${node}`);
  const chip = CHIP_OF_PCI_ID[attribute(folder, "device/device") ?? ""];
  if (!chip) return [];
  const isN300 = attribute(folder, "device/subsystem_device") === N300_SUBSYSTEM_ID;
  return [
    {
      path: join(system, "dev/tenstorrent", node),
      address: basename(realpathSync(join(folder, "device"))),
      chip,
      model: isN300 ? "n300" : attribute(folder, "tt_card_type"),
      serial: attribute(folder, "tt_serial"),
      firmware: attribute(folder, "tt_fw_bundle_ver"),
    },
  ];
}

/** Every endpoint that this process could open, in the SDK's order. `system` is the root of the file system. */
export function findEndpoints(system = "/"): Endpoint[] {
  return namesIn(join(system, "dev/tenstorrent"))
    .flatMap((node) => endpointAt(system, node))
    .sort((first, second) => (first.address < second.address ? -1 : 1));
}

/** As for the SDK, each item of TT_VISIBLE_DEVICES is a place in that order or a part of a PCI address. Empty, it hides all. */
function visible(endpoints: readonly Endpoint[]): readonly Endpoint[] {
  const setting = process.env.TT_VISIBLE_DEVICES?.trim();
  if (setting === undefined || endpoints.length === 0) return endpoints;
  if (setting === "") return [];
  const named = setting.split(",").flatMap((spaced) => {
    const item = spaced.trim();
    const matches = endpoints.filter(({ address }, place) =>
      /[:.]/.test(item) ? address.includes(item) : item === String(place),
    );
    if (matches.length > 0) return matches;
    const wanted = `numbers below ${endpoints.length} or the PCI addresses of cards`;
    throw expected("TT_VISIBLE_DEVICES", wanted, item, "DEVICE_NOT_FOUND");
  });
  return endpoints.filter((endpoint) => named.includes(endpoint));
}

/** A p300 has both of its chips on the bus. An n300 has one, and reaches the other through it. */
function boardsOf(endpoints: readonly Endpoint[], system: string): Board[] {
  const groups = new Map<string, Endpoint[]>();
  for (const endpoint of endpoints) {
    const key = (endpoint.model?.startsWith("p300") && endpoint.serial) || endpoint.path;
    groups.set(key, [...(groups.get(key) ?? []), endpoint]);
  }
  return [...groups.values()].map((group) => ({
    endpoints: group,
    chips: group[0].model === "n300" ? 2 : group.length,
    system,
  }));
}

/** Whether this is one chip of a board that has more on the bus. */
export function isPartOfBoard({ endpoints }: Board): boolean {
  return endpoints.length === 1 && /^(p300|galaxy)/.test(endpoints[0].model ?? "");
}

/** The visible chips: `tt:N` is the Nth. */
export function findCards(system = "/"): Card[] {
  return boardsOf(visible(findEndpoints(system)), system).flatMap((board) =>
    Array.from({ length: board.chips }, (_, indexOnBoard) => ({ board, indexOnBoard })),
  );
}
