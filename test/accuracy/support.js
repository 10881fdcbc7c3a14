import { DEVICE_NAMES, sharedDevice } from "../support/devices.js";

export const isCard = (name) => name !== "cpu";

/** Gives a suite a way to work on the test devices side by side, so that their kernels compile in parallel. */
export function useDevices(options = {}, filter = () => true) {
  const devices = [];
  before(async function () {
    devices.push(
      ...(await Promise.all(DEVICE_NAMES.filter(filter).map((name) => sharedDevice(name, options)))),
    );
    if (devices.length === 0) this.skip();
  });
  return (work) => Promise.all(devices.map(work));
}
