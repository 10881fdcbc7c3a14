// One worker for each board, so that boards fail apart, and a lock that keeps other processes off it.

import { constants } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import { type Lock, tryLock } from "../../../files/lock.js";
import { isDeviceFault, messageOf, TenstileError } from "../../../support/errors.js";
import type { Board, Card, Endpoint } from "./cards.js";
import type { Connection } from "./connection.js";
import type { DriverOptions } from "./driver.js";
import { describeHolders, hasEnded, isStarted, openersOf } from "./holders.js";
import { firstLack } from "./requirements.js";
import { attachDriver, type WorkerDriver } from "./worker.js";

/** Starts a board's worker, which must be given the locks. */
export type StartWorker = (locks: readonly Lock[]) => Promise<Connection>;

interface Seat {
  connection?: Connection;
  readonly opens: LimitFunction;
}

/** The kernel driver takes O_APPEND to leave the chip's power alone, and O_NONBLOCK not to wait for a sole owner. */
const DEVICE_FLAGS = constants.O_RDWR | constants.O_APPEND | constants.O_NONBLOCK;
/** Longer than kTimeToClose in native/worker/channel.h. */
const CLOSING_MS = 25_000;
const RETRY_MS = 100;

const seats = new Map<string, Seat>();

function addressesOf({ endpoints }: Board): string {
  return endpoints.map(({ address }) => address).join(" ");
}

/** With no address, tt-smi would reset every board. */
function resetCommand(board: Board): string {
  return `tt-smi -r ${addressesOf(board)}`;
}

function busy(board: Board): TenstileError {
  const holders = describeHolders(board);
  const problem = `The board at ${addressesOf(board)} is in use by another process or thread`;
  const advice = "Close it there, or choose another card";
  return new TenstileError(
    "DEVICE_BUSY",
    `${problem}.${holders ? ` It is open in ${holders}.` : ""} ${advice}`,
  );
}

/** The lock is on the device's own file, so it holds between users too. */
function tryLockEndpoint(board: Board, { path }: Endpoint): Promise<Lock | undefined> {
  return tryLock(path, DEVICE_FLAGS).catch((cause) => {
    if (cause.code === "EAGAIN") return undefined;
    const advice = ["EACCES", "EPERM"].includes(cause.code)
      ? "Give this user read and write access to it"
      : `If that goes on, reset the board with: ${resetCommand(board)}`;
    throw new TenstileError("IO_ERROR", `Cannot open ${path} (${messageOf(cause)}). ${advice}`, { cause });
  });
}

/** Waits only for a worker whose Node has ended: that one is closing the board. */
async function lockEndpoint(board: Board, endpoint: Endpoint): Promise<Lock | undefined> {
  for (const deadline = Date.now() + CLOSING_MS; ; await sleep(RETRY_MS)) {
    const isClosing = Date.now() < deadline && openersOf(board).some(hasEnded);
    const lock = await tryLockEndpoint(board, endpoint);
    if (lock || !isClosing) return lock;
  }
}

/** Undefined if another has the board. */
async function startLocked(board: Board, start: StartWorker): Promise<Connection | undefined> {
  const locks: Lock[] = [];
  try {
    for (const endpoint of board.endpoints) {
      const lock = await lockEndpoint(board, endpoint);
      if (lock) locks.push(lock);
      if (!lock || (await isStarted(board, endpoint))) return undefined;
    }
    return await start(locks);
  } finally {
    await Promise.all(locks.map((lock) => lock.release()));
  }
}

function withAdvice(error: unknown, board: Board): unknown {
  if (!isDeviceFault(error)) return error;
  const lack = firstLack(board);
  const advice = lack
    ? `: ${lack.problem}. ${lack.advice}`
    : `. If that goes on, reset it with: ${resetCommand(board)}`;
  return new TenstileError(
    error.code,
    `The board at ${addressesOf(board)} did not open${advice}\n${error.message}`,
  );
}

/** Opens a chip on its board's worker, which is started unless another chip of the board has it running. */
export function openOnBoard(card: Card, start: StartWorker, options: DriverOptions): Promise<WorkerDriver> {
  const { board, indexOnBoard } = card;
  const seat = seats.get(board.endpoints[0].path) ?? { opens: pLimit(1) };
  seats.set(board.endpoints[0].path, seat);
  const turn = seat.opens(async () => {
    if (seat.connection?.usable) return attachDriver(seat.connection, indexOnBoard, options);
    await seat.connection?.ended;
    seat.connection = await startLocked(board, start);
    if (!seat.connection) throw busy(board);
    return attachDriver(seat.connection, indexOnBoard, options).catch((error) => {
      throw error.code === "DEVICE_BUSY" ? busy(board) : error;
    });
  });
  return turn.catch((error) => Promise.reject(withAdvice(error, board)));
}
