// A card that runs nothing. All that Node does for one is done, down to the bytes of each message.
import { createTenstorrentBackend } from "../../dist/backends/tenstorrent/backend.js";
import { openEmulatorDriver } from "../../dist/backends/tenstorrent/driver/emulator.js";
import { WorkerDriver } from "../../dist/backends/tenstorrent/driver/worker.js";
import { Device } from "../../dist/runtime/device.js";
import { Session } from "../../dist/runtime/session.js";

/** No error, no description and no counters. */
const EMPTY_ANSWER = Buffer.alloc(12);

/**
 * @param {"wormhole" | "blackhole"} chip
 * @returns {Promise<{ device: Device, sent: { messages: number, bytes: number } }>}
 */
export async function openIdleCard(chip) {
  const emulator = await openEmulatorDriver(chip);
  await emulator.close();
  const sent = { messages: 0, bytes: 0 };
  const connection = {
    async send({ message, upload, download }) {
      sent.messages++;
      sent.bytes += message.length + (upload?.length ?? 0);
      download?.fill(0);
      return EMPTY_ANSWER;
    },
    async release() {},
  };
  const driver = new WorkerDriver(connection, 0, { info: emulator.info, processId: process.pid }, 1);
  const session = new Session(chip, async () => createTenstorrentBackend(driver, { math: "precise" }));
  return { device: new Device(session), sent };
}
