import { accessSync, constants, existsSync } from "node:fs";
import { join } from "node:path";
import { attribute, type Card, findCards, findEndpoints, namesIn } from "../../drivers/cards.js";
import { type Check, missing, type Outcome, ok, warning } from "./check.js";

const TENSTORRENT_VENDOR_ID = "0x1e52";
const INSTALLER = "Tenstorrent's tt-installer";

function isOnBus(system: string): boolean {
  const bus = join(system, "sys/bus/pci/devices");
  return namesIn(bus).some((address) => attribute(bus, address, "vendor") === TENSTORRENT_VENDOR_ID);
}

function isAccessible(path: string): boolean {
  try {
    accessSync(path, constants.R_OK | constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function describe({ board, indexOnBoard }: Card, index: number): string {
  const { chip, model, address } = board.endpoints[indexOnBoard] ?? board.endpoints[0];
  return `tt:${index} (${model ?? chip} at ${address})`;
}

function cards(system: string): Outcome {
  const found = findCards(system);
  if (found.length === 0) {
    return isOnBus(system)
      ? warning(
          "on the PCI bus, but not in /dev/tenstorrent",
          "Load the kernel driver; give a container --device /dev/tenstorrent",
        )
      : missing("none", "Use the cpu, emulator: or simulator: devices");
  }
  const detail = found.map(describe).join(", ");
  const closed = found.flatMap(({ board }) => board.endpoints).find(({ path }) => !isAccessible(path));
  return closed ? warning(detail, `Give this user read and write access to ${closed.path}`) : ok(detail);
}

function kernelDriver(system: string): Outcome {
  const folder = join(system, "sys/module/tenstorrent");
  if (existsSync(folder)) return ok(`tt-kmd ${attribute(folder, "version") ?? "of unknown version"}`);
  return missing(
    "not loaded",
    `For a card, install tt-kmd with ${INSTALLER}, then: sudo modprobe tenstorrent`,
  );
}

/** The SDK needs memory that the card can reach: a 1 GiB page for each chip on the bus, or an IOMMU. */
function hugepages(system: string): Outcome {
  const endpoints = findEndpoints(system);
  const translated = endpoints.filter(({ address }) =>
    attribute(system, "sys/bus/pci/devices", address, "iommu_group/type")?.startsWith("DMA"),
  );
  if (endpoints.length > 0 && translated.length === endpoints.length)
    return ok("not needed, as the IOMMU is on");
  const pages = Number(attribute(system, "sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages") ?? 0);
  const mounted = / hugetlbfs .*pagesize=1024M/.test(attribute(system, "proc/mounts") ?? "");
  const detail = `${pages} of 1 GiB, ${mounted ? "mounted" : "not mounted"}`;
  if (mounted && pages >= Math.max(1, endpoints.length)) return ok(detail);
  return missing(detail, `For a card, reserve them with ${INSTALLER}; give a container /dev/hugepages-1G`);
}

export function cardChecks(system: string): Check[] {
  return [
    ["cards", () => cards(system)],
    ["kernel driver", () => kernelDriver(system)],
    ["hugepages", () => hugepages(system)],
  ];
}
