// From a device's name to its backend.
import type { Backend, MathMode } from "../backends/backend.js";
import { createCpuBackend } from "../backends/cpu/backend.js";
import { CPU_TARGET } from "../backends/cpu/target.js";
import { FallbackBackend } from "../backends/fallback.js";
import { createTenstorrentBackend } from "../backends/tenstorrent/backend.js";
import { findCards } from "../backends/tenstorrent/driver/cards.js";
import type { Chip, Driver } from "../backends/tenstorrent/driver/driver.js";
import { openEmulatorDriver } from "../backends/tenstorrent/driver/emulator.js";
import { openCardDriver, openSimulatorDriver } from "../backends/tenstorrent/driver/metalium.js";
import { CARD_TARGET } from "../backends/tenstorrent/target.js";
import type { Target } from "../compiler/target.js";
import { expected } from "../support/errors.js";

/** The options of `openDevice`. */
export interface DeviceOptions {
  /** On a card: our own code for the vector unit ("precise", the default), or the SDK's tile functions. */
  readonly math?: MathMode;
  /** Makes work that a card would leave to the CPU an error. */
  readonly strict?: boolean;
  /** The CPU path's threads. By default, one for each processor. */
  readonly threads?: number;
  /** How long a card may take over one piece of work before it is given up for hung. */
  readonly timeoutMs?: number;
}

const CHIPS: readonly Chip[] = ["wormhole", "blackhole"];
const CARD_NAME = /^tt:(0|[1-9]\d{0,3})$/;
const EMULATORS = CHIPS.map((chip) => `emulator:${chip}`);
const SIMULATORS = CHIPS.map((chip) => `simulator:${chip}`);

/** The names that `openDevice` can be expected to open on this machine. */
export function listDevices(): string[] {
  return [...cardNames(), "cpu", ...EMULATORS, ...(process.env.TENSTILE_TTSIM ? SIMULATORS : [])];
}

function cardNames(): string[] {
  return findCards().map((_, index) => `tt:${index}`);
}

export function isCard(name: string): boolean {
  return CARD_NAME.test(name);
}

/** Settles "auto", and refuses what is no device's name. */
export function resolveName(where: string, name: unknown): string {
  if (name === "auto") return cardNames()[0] ?? "cpu";
  const fixed = ["cpu", ...EMULATORS, ...SIMULATORS];
  if (typeof name === "string" && (fixed.includes(name) || isCard(name))) return name;
  throw expected(where, `a device's name (auto, tt:N, ${fixed.join(", ")})`, name, "DEVICE_NOT_FOUND");
}

export function targetOf(name: string): Target {
  return name === "cpu" ? CPU_TARGET : CARD_TARGET;
}

export async function openBackend(name: string, options: DeviceOptions): Promise<Backend> {
  const { math = "precise", strict = false, threads } = options;
  const cpu = createCpuBackend({ threads });
  if (name === "cpu") return cpu;
  try {
    const driver = await openDriver(name, options);
    return new FallbackBackend(
      createTenstorrentBackend(driver, { math }),
      cpu,
      strict,
      driver.info.sdkVersion,
    );
  } catch (error) {
    await cpu.close();
    throw error;
  }
}

function openDriver(name: string, { timeoutMs }: DeviceOptions): Promise<Driver> {
  const [kind, which] = name.split(":");
  if (kind === "tt") return openCardDriver(Number(which), { timeoutMs });
  return (kind === "emulator" ? openEmulatorDriver : openSimulatorDriver)(which as Chip, { timeoutMs });
}
