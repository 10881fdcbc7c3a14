// One worker for each board, so that boards fail apart, and a lock that keeps other processes off it.

import { basename } from "node:path";
import { messageOf, TenstileError } from "../errors.js";
import { type Lock, tryLock } from "../lock.js";
import { Turns } from "../turns.js";
import { attribute, type Board, type Card, type Endpoint } from "./cards.js";
import type { Connection } from "./connection.js";
import type { DriverOptions } from "./driver.js";
import { attachDriver, type WorkerDriver } from "./worker.js";

/** Starts a board's worker, which must be given the locks. */
export type StartWorker = (locks: readonly Lock[]) => Promise<Connection>;

interface Seat {
  connection?: Connection;
  readonly opens: Turns;
}

const seats = new Map<string, Seat>();

function busy({ path }: Endpoint): TenstileError {
  const holders = attribute("/proc/driver/tenstorrent", basename(path), "pids")?.split(/\s+/).join(", ");
  return new TenstileError(
    "DEVICE_BUSY",
    `${path} is in use by another process or thread${holders ? ` (it is open in ${holders})` : ""}. Close it there, or choose another card`,
  );
}

/** The lock is on the device's own file, so it holds between users too. */
function lockEndpoint(endpoint: Endpoint): Lock {
  let lock: Lock | undefined;
  try {
    lock = tryLock(endpoint.path, "r+");
  } catch (cause) {
    const advice = "Give this user access to it; if it has, reset the board with: tt-smi -r";
    throw new TenstileError("IO_ERROR", `Cannot open ${endpoint.path} (${messageOf(cause)}). ${advice}`, {
      cause,
    });
  }
  if (!lock) throw busy(endpoint);
  return lock;
}

async function startLocked(board: Board, start: StartWorker): Promise<Connection> {
  const locks: Lock[] = [];
  try {
    for (const endpoint of board.endpoints) locks.push(lockEndpoint(endpoint));
    return await start(locks);
  } finally {
    for (const lock of locks) lock.release();
  }
}

function withResetAdvice(error: unknown, { endpoints: [{ address }] }: Board): unknown {
  if (!(error instanceof TenstileError) || !["DEVICE_LOST", "DEVICE_TIMEOUT"].includes(error.code))
    return error;
  const advice = `The board at ${address} did not open. If that goes on, reset it with: tt-smi -r`;
  return new TenstileError(error.code, `${advice}\n${error.message}`);
}

/** Opens a chip on its board's worker, which is started unless another chip of the board has it running. */
export function openOnBoard(card: Card, start: StartWorker, options: DriverOptions): Promise<WorkerDriver> {
  const { board, indexOnBoard } = card;
  const seat = seats.get(board.endpoints[0].path) ?? { opens: new Turns() };
  seats.set(board.endpoints[0].path, seat);
  const turn = seat.opens.take(async () => {
    if (!seat.connection?.usable) {
      await seat.connection?.ended;
      seat.connection = await startLocked(board, start);
    }
    return attachDriver(seat.connection, indexOnBoard, options);
  });
  return turn.catch((error) => Promise.reject(withResetAdvice(error, board)));
}
