// What the SDK asks of the machine before it opens a board. Each function says what is amiss, if anything is.

import { isOlder } from "../sdk/version.js";
import { attribute, type Board, chipsOnBus } from "./cards.js";

export interface Lack {
  readonly problem: string;
  readonly advice: string;
}

export const INSTALLER = "Tenstorrent's tt-installer";

const OLDEST_KERNEL_DRIVER = "2.0.0";
const OLDEST_FIRMWARE = { wormhole: "18.3.0", blackhole: "18.5.0" } as const;
/** The SDK looks nowhere else. */
const HUGEPAGE_MOUNT = /^(nodev|hugetlbfs) \/dev\/hugepages-1G hugetlbfs \S*\bpagesize=(1024M|1G)\b/m;

export function kernelDriverVersion(system: string): string | undefined {
  return attribute(system, "sys/module/tenstorrent/version");
}

export function kernelDriverLack(system: string): Lack | undefined {
  const version = kernelDriverVersion(system);
  if (!version || !isOlder(version, OLDEST_KERNEL_DRIVER)) return undefined;
  const problem = `tt-kmd is ${version}, and the SDK needs ${OLDEST_KERNEL_DRIVER} or later`;
  return { problem, advice: `Upgrade it with ${INSTALLER}` };
}

export function firmwareLack({ endpoints }: Board): Lack | undefined {
  const old = endpoints.find(({ chip, firmware }) => firmware && isOlder(firmware, OLDEST_FIRMWARE[chip]));
  if (!old) return undefined;
  const problem = `${old.address} has firmware ${old.firmware}, and the SDK needs ${OLDEST_FIRMWARE[old.chip]} or later`;
  return { problem, advice: `Upgrade it with ${INSTALLER}` };
}

export function hasIommu({ endpoints, system }: Board): boolean {
  return endpoints.every(({ address }) =>
    attribute(system, "sys/bus/pci/devices", address, "iommu_group/type")?.startsWith("DMA"),
  );
}

export function hugepageCount(system: string): number {
  return Number(attribute(system, "sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages") ?? 0);
}

/**
 * With no IOMMU, each chip needs a page of 1 GiB, the far one of an n300 too. The SDK shares the pages equally
 * among all chips of the kind that are on the bus, visible or not.
 */
export function hugepageLack(board: Board): Lack | undefined {
  if (hasIommu(board)) return undefined;
  const { endpoints, chips, system } = board;
  const shares = chipsOnBus(system).filter((chip) => chip === endpoints[0].chip).length;
  const [needed, reserved] = [(shares * chips) / endpoints.length, hugepageCount(system)];
  if (reserved < needed) {
    const problem = `${reserved} of the ${needed} hugepages of 1 GiB that the SDK needs are reserved`;
    return { problem, advice: `Reserve them with ${INSTALLER}, or turn the IOMMU on` };
  }
  if (HUGEPAGE_MOUNT.test(attribute(system, "proc/mounts") ?? "")) return undefined;
  return {
    problem: "/dev/hugepages-1G is not a mount of 1 GiB hugepages",
    advice: `Mount it with ${INSTALLER}; give a container --volume /dev/hugepages-1G:/dev/hugepages-1G`,
  };
}

export function firstLack(board: Board): Lack | undefined {
  return kernelDriverLack(board.system) ?? firmwareLack(board) ?? hugepageLack(board);
}
