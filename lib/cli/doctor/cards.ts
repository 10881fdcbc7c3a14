import { accessSync, constants, existsSync } from "node:fs";
import { join } from "node:path";
import {
  type Board,
  type Card,
  chipsOnBus,
  findCards,
  findEndpoints,
} from "../../backends/tenstorrent/driver/cards.js";
import { describeHolders } from "../../backends/tenstorrent/driver/holders.js";
import {
  firmwareLack,
  hasIommu,
  hugepageCount,
  hugepageLack,
  INSTALLER,
  kernelDriverLack,
  kernelDriverVersion,
  type Lack,
} from "../../backends/tenstorrent/driver/requirements.js";
import { type Check, missing, type Outcome, ok, warning } from "./check.js";

function isAccessible(path: string): boolean {
  try {
    accessSync(path, constants.R_OK | constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function describe({ board, indexOnBoard }: Card, index: number): string {
  const { chip, model, address, firmware } = board.endpoints[indexOnBoard] ?? board.endpoints[0];
  const holders = describeHolders(board);
  const facts = [
    `${model ?? chip} at ${address}`,
    firmware && `firmware ${firmware}`,
    holders && `open in ${holders}`,
  ];
  return `tt:${index} (${facts.filter(Boolean).join(", ")})`;
}

function warningOf(lack: Lack | undefined): Outcome | undefined {
  return lack && warning(lack.problem, lack.advice);
}

function firstWarning(
  boards: readonly Board[],
  lackOf: (board: Board) => Lack | undefined,
): Outcome | undefined {
  return warningOf(boards.map(lackOf).find(Boolean));
}

function noCards(system: string): Outcome {
  if (findEndpoints(system).length > 0)
    return warning("all hidden, as TT_VISIBLE_DEVICES is empty", "To use a card, unset TT_VISIBLE_DEVICES");
  if (chipsOnBus(system).length === 0) return missing("none", "Use the cpu, emulator: or simulator: devices");
  return warning(
    "on the PCI bus, but not in /dev/tenstorrent",
    "Load the kernel driver; give a container --device /dev/tenstorrent",
  );
}

function cards(system: string): Outcome {
  const found = findCards(system);
  if (found.length === 0) return noCards(system);
  const detail = found.map(describe).join(", ");
  const boards = found.map(({ board }) => board);
  const closed = boards.flatMap(({ endpoints }) => endpoints).find(({ path }) => !isAccessible(path));
  if (closed) return warning(detail, `Give this user read and write access to ${closed.path}`);
  return firstWarning(boards, firmwareLack) ?? ok(detail);
}

function kernelDriver(system: string): Outcome {
  if (!existsSync(join(system, "sys/module/tenstorrent")))
    return missing(
      "not loaded",
      `For a card, install tt-kmd with ${INSTALLER}, then: sudo modprobe tenstorrent`,
    );
  return (
    warningOf(kernelDriverLack(system)) ?? ok(`tt-kmd ${kernelDriverVersion(system) ?? "of unknown version"}`)
  );
}

function hugepages(system: string): Outcome {
  const boards = findCards(system).map(({ board }) => board);
  const detail = `${hugepageCount(system)} of 1 GiB`;
  if (boards.length === 0)
    return missing(`${detail}, and no card`, `${INSTALLER} reserves those that a card needs`);
  if (boards.every(hasIommu)) return ok("not needed, as the IOMMU is on");
  return firstWarning(boards, hugepageLack) ?? ok(`${detail}, mounted`);
}

export function cardChecks(system: string): Check[] {
  return [
    ["cards", () => cards(system)],
    ["kernel driver", () => kernelDriver(system)],
    ["hugepages", () => hugepages(system)],
  ];
}
