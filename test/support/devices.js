import { openDevice } from "tenstile";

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
