import { constants } from "node:buffer";
import { expected, TenstileError } from "../support/errors.js";
import { callAddon } from "./addon.js";

export interface HostMemoryUse {
  /** Bytes of the pool in buffers and running jobs, over all of the process's threads. */
  readonly lent: number;
  /** Bytes that it keeps for reuse. */
  readonly idle: number;
}

interface MemoryAddon {
  allocate(bytes: number): ArrayBuffer;
  reserve(bytes: number): ArrayBuffer;
  claim(buffer: ArrayBuffer, bytes: number): void;
  mapFile(descriptor: number, lengths: readonly number[]): ArrayBuffer[];
  release(buffer: ArrayBuffer): void;
  reportExternalMemory(change: number): void;
  releaseStale(): void;
  releaseIdle(): void;
  memoryUse(): HostMemoryUse;
}

/** Below this, V8 zeroes a buffer of its own in less time than it takes to adopt one of the pool's. */
export const SMALLEST_POOLED = 32 * 1024;
/** Longer than a block takes to go stale. */
const QUIET_MS = 2500;

/**
 * Memory that may hold anything. It returns to the pool when it is released or collected. A pooled buffer is
 * aligned to 64 bytes, has huge pages from 2 MB, and cannot be transferred to another thread.
 */
export function allocateHost(bytes: number): ArrayBuffer {
  checkLength(bytes);
  if (!Number.isInteger(bytes) || bytes < 0) throw expected("allocateHost", "a number of bytes", bytes);
  if (bytes < SMALLEST_POOLED) return new ArrayBuffer(bytes);
  return callAddon((part: MemoryAddon) => part.allocate(bytes));
}

function checkLength(bytes: number): void {
  if (bytes > constants.MAX_LENGTH) {
    const message = `Cannot allocate ${bytes} bytes: this Node's buffers hold at most ${constants.MAX_LENGTH}`;
    throw new TenstileError("OUT_OF_MEMORY", message);
  }
}

const claims = new WeakMap<ArrayBuffer, number>();

/** A buffer that takes up memory only where it is written. Its holder says how much that may be, with `claimHost`. */
export function reserveHost(bytes: number): ArrayBuffer {
  checkLength(bytes);
  const buffer = callAddon((part: MemoryAddon) => part.reserve(bytes));
  claims.set(buffer, 0);
  return buffer;
}

/** In place of the last claim. It throws if the machine has no room. A claim of nothing gives the memory back. */
export function claimHost(reserved: ArrayBuffer, bytes: number): void {
  callAddon((part: MemoryAddon) => part.claim(reserved, bytes));
  claims.set(reserved, bytes);
}

/** All its bytes, unless it was reserved. */
export const heldBytesOf = (buffer: ArrayBuffer): number => claims.get(buffer) ?? buffer.byteLength;

/** A buffer for each part of a file, in order. It is for a file that is only ever replaced: one that shrank would end the process. */
export function mapFile(descriptor: number, lengths: readonly number[]): ArrayBuffer[] {
  return callAddon((part: MemoryAddon) => part.mapFile(descriptor, lengths));
}

/** Frees and detaches a buffer from any of those. A job that is using it keeps the memory until it ends. */
export function releaseHost(buffer: ArrayBuffer): void {
  if (buffer.byteLength >= SMALLEST_POOLED) tidyLater();
  callAddon((part: MemoryAddon) => part.release(buffer));
}

let tidying: NodeJS.Timeout | undefined;

/** The pool sheds idle blocks only while it is in use, so a process that falls quiet has to ask. */
export function tidyLater(): void {
  tidying ??= setTimeout(() => callAddon((part: MemoryAddon) => part.releaseStale()), QUIET_MS).unref();
  tidying.refresh();
}

/** For after work whose buffers nothing will ask for again. */
export function releaseIdleHostMemory(): void {
  callAddon((part: MemoryAddon) => part.releaseIdle());
}

/** Tells V8 of memory, such as a card's, that collecting garbage would free: positive when taken, else negative. */
export function reportExternalMemory(change: number): void {
  callAddon((part: MemoryAddon) => part.reportExternalMemory(change));
}

export function hostMemoryUse(): HostMemoryUse {
  return callAddon((part: MemoryAddon) => part.memoryUse());
}
