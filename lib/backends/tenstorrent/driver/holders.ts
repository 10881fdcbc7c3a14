// Who else has a board, by what the kernel driver and the SDK leave in /proc and /dev/shm.

import { readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { attribute, type Board, type Endpoint } from "./cards.js";

/** The bits of a robust mutex's first word that name its owner. Linux clears them if the owner dies. */
const OWNER_BITS = 0x3fff_ffff;

/** The processes that have the board open. One that is outside this process's container is 0. */
export function openersOf({ endpoints, system }: Board): number[] {
  const lists = endpoints.map(({ path }) =>
    attribute(system, "proc/driver/tenstorrent", basename(path), "pids"),
  );
  return [...new Set(lists.join().match(/\d+/g)?.map(Number))];
}

export function hasEnded(id: number): boolean {
  try {
    return id !== 0 && !process.kill(id, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

/**
 * Whether some program's SDK has started the chip. A monitor such as tt-smi has it open too, but takes no such
 * lock. native/metalium/locks.h asks the kernel driver the same, which knows of other containers but not of older SDKs.
 */
export async function isStarted({ system }: Board, { path }: Endpoint): Promise<boolean> {
  const name = `TT_UMD_LOCK.CHIP_IN_USE_${basename(path)}_PCIe`;
  const mutex = await readFile(join(system, "dev/shm", name)).catch(() => undefined);
  return mutex !== undefined && mutex.length >= 4 && (mutex.readUInt32LE() & OWNER_BITS) !== 0;
}

/** Such as "process 812 (python3)". */
export function describeHolders(board: Board): string | undefined {
  const describe = (id: number): string => {
    if (id === 0) return "a process outside this container";
    if (id === process.pid) return "another thread of this process";
    const name = attribute(board.system, "proc", String(id), "comm");
    return name ? `process ${id} (${name})` : `process ${id}`;
  };
  return openersOf(board).map(describe).join(", ") || undefined;
}
