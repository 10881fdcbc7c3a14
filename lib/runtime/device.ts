import type { Stats } from "../backends/backend.js";
import { checkDType } from "../ir/arguments.js";
import type { DType } from "../ir/dtype.js";
import { A_BOOLEAN, A_COUNT, checkOptions, limitMethods, oneOf } from "../support/arguments.js";
import { expected, TenstileError } from "../support/errors.js";
import { type DeviceOptions, isCard, openBackend, resolveName, targetOf } from "./open.js";
import { Session } from "./session.js";
import { supports } from "./supports.js";

/** For each composite op, the op whose dtypes it takes. They enter themselves. */
export const PRINCIPAL_OPS = new Map<string, string>();

/** A place where tensors live and are computed. */
export class Device {
  /** @internal */
  readonly session: Session;
  #closed?: Promise<void>;

  /** @internal */
  constructor(session: Session) {
    this.session = session;
    session.devices++;
  }

  /** Such as "cpu" or "tt:0"; never "auto". */
  get name(): string {
    return this.session.name;
  }

  /** Its counters as they are now. */
  stats(): Stats {
    return this.session.stats();
  }

  /** Whether the op takes operands of this dtype here, without leaving the work to the CPU. */
  supports(op: string, dtype: DType): boolean {
    return supports(PRINCIPAL_OPS.get(op) ?? op, checkDType("supports", dtype), targetOf(this.name));
  }

  /** Waits for the work that has been asked for, then frees the device. Its tensors cannot be used afterwards. */
  close(): Promise<void> {
    this.#closed ??= --this.session.devices === 0 ? this.session.close() : Promise.resolve();
    return this.#closed;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal */
  get isUsable(): boolean {
    return !this.#closed && !this.session.ended;
  }

  /** @internal */
  checkUsable(where: string): void {
    if (this.isUsable) return;
    const { code, message } = this.session.ended ?? {
      code: "DEVICE_CLOSED",
      message: `The device ${this.name} is closed`,
    };
    throw new TenstileError(code, `${where}: ${message}`, { cause: this.session.ended });
  }
}

limitMethods(Device.prototype, { stats: 0, supports: 2, close: 0, [Symbol.asyncDispose]: 0 });

/** The sessions that a later opening may share, by name and options. */
const shared = new Map<string, Session>();

/** Each opening of an emulator or simulator is a chip of its own, but for the default device and those that are only named. */
function sessionFor(name: string, options: DeviceOptions, isImplicit: boolean): Session {
  const { math = "precise", strict = false, threads, timeoutMs } = options;
  const key = JSON.stringify(name === "cpu" ? [name, threads] : [name, threads, math, strict, timeoutMs]);
  for (const [other, session] of shared) if (session.devices === 0 || session.ended) shared.delete(other);

  const canShare = isImplicit || name === "cpu" || isCard(name);
  const existing = canShare ? shared.get(key) : undefined;
  if (existing) return existing;
  if (isCard(name) && [...shared.values()].some((session) => session.name === name)) {
    throw new TenstileError(
      "DEVICE_BUSY",
      `${name} is open with other options. Give the same ones, or close it first`,
    );
  }
  const session = new Session(name, () => openBackend(name, { math, strict, threads, timeoutMs }));
  if (canShare) shared.set(key, session);
  return session;
}

function deviceFor(name: unknown, options: DeviceOptions): Device {
  if (name !== undefined) return new Device(sessionFor(resolveName("openDevice", name), options, false));
  return new Device(
    sessionFor(resolveName("TENSTILE_DEVICE", process.env.TENSTILE_DEVICE || "auto"), options, true),
  );
}

/**
 * Opens a device by name.
 *
 * With none it is `TENSTILE_DEVICE`, else "auto": the first card, or the CPU if there is none.
 */
export async function openDevice(name?: string, options: DeviceOptions = {}): Promise<Device> {
  const checks = {
    math: oneOf("precise", "native"),
    strict: A_BOOLEAN,
    threads: A_COUNT,
    timeoutMs: A_COUNT,
  };
  const device = deviceFor(name, checkOptions("openDevice", options, checks));
  try {
    await device.session.exclusively(() => {});
  } catch (error) {
    await device.close();
    throw error;
  }
  return device;
}

let chosenDefault: Device | string | undefined;
/** The one opening that each name stands for where a device is wanted. `undefined` stands for no name. */
const implicit = new Map<string | undefined, Device>();

/** Sets where tensors go when no device is given. `undefined` goes back to what `openDevice()` would give. */
export function setDefaultDevice(device: Device | string | undefined): void {
  if (device !== undefined) checkDevice("setDefaultDevice", device);
  chosenDefault = device;
}

/** The device given, or else the default one. One that is only named opens at its first evaluation. */
export function checkDevice(where: string, given: unknown = chosenDefault): Device {
  if (given === undefined || typeof given === "string") return implicitDevice(where, given);
  if (!(given instanceof Device)) throw expected(where, "a device from openDevice, or its name", given);
  given.checkUsable(where);
  return given;
}

function implicitDevice(where: string, name: string | undefined): Device {
  const known = implicit.get(name);
  if (known?.isUsable) return known;
  const device =
    name === undefined ? deviceFor(name, {}) : new Device(sessionFor(resolveName(where, name), {}, true));
  implicit.set(name, device);
  return device;
}
