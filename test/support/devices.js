import { setImmediate as nextTurn } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { openDevice } from "tenstile";
import { Device } from "#lib/runtime/device.js";
import { openBackend } from "#lib/runtime/open.js";
import { Session } from "#lib/runtime/session.js";

const DEFAULT_DEVICES = "cpu,emulator:wormhole,emulator:blackhole";

/** The devices that the suite runs on: TENSTILE_TEST_DEVICES, separated by commas. */
export const DEVICE_NAMES = (process.env.TENSTILE_TEST_DEVICES || DEFAULT_DEVICES).split(",");

const opened = new Map();

/** One opening for the whole run, since a simulator takes seconds to open and keeps its programs while it is. */
export function sharedDevice(name, options = {}) {
  const key = JSON.stringify([name, options]);
  if (!opened.has(key)) opened.set(key, openDevice(name, options));
  return opened.get(key);
}

/** Declares a suite for each device. Its tests find the open device in `on.device`. */
export function onEachDevice(title, declare, names = DEVICE_NAMES) {
  for (const name of names) {
    describe(`${title} on ${name}`, function () {
      const on = { name, isCard: name !== "cpu", isSimulator: name.startsWith("simulator:") };
      if (on.isSimulator) this.timeout(900_000);
      before(async () => {
        on.device = await sharedDevice(name);
      });
      declare(on);
    });
  }
}

export function onEachCard(title, declare) {
  onEachDevice(
    title,
    declare,
    DEVICE_NAMES.filter((name) => name !== "cpu"),
  );
}

/** A device of its own, whose target is changed: one that lacks some ops, say, or has less room. */
export function deviceWithTarget(name, change) {
  async function open() {
    const backend = await openBackend(name, {});
    return Object.assign(backend, { target: { ...backend.target, ...change(backend.target) } });
  }
  return new Device(new Session(name, open));
}

/** How much each of a device's counters grows while `work` runs. */
export async function counted(device, work) {
  const before = device.stats();
  await work();
  return Object.fromEntries(
    Object.entries(device.stats()).map(([name, count]) => [name, count - before[name]]),
  );
}

/** For an exact `liveBytes`. What earlier tests dropped on a shared device could be collected during `work`. */
export async function countedAfterCollecting(device, work) {
  for (let before; before !== device.stats().liveBytes; ) {
    before = device.stats().liveBytes;
    collectGarbage();
    // Each registry's finalizers take a turn of their own.
    for (let turn = 0; turn < 50; turn++) await nextTurn();
  }
  return counted(device, work);
}

export function collectGarbage() {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
}
