import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { DEVICE_NAMES } from "../support/devices.js";
import { ROOT } from "../support/process.js";

/** What happens to a worker does not depend on its chip, so one of each kind is enough. */
export const WORKER_DEVICES = DEVICE_NAMES.filter((name) => name.endsWith(":wormhole"));

/** How many times the tests under load kill a worker. `npm run test:kills` makes it 100. */
export const KILLS = Number(process.env.TENSTILE_TEST_KILLS ?? 4);

/** Starts a script that has `tt` and an open `device`, as the leader of a process group. */
export function startScript(name, source) {
  const whole = `import * as tt from "tenstile"; const device = await tt.openDevice("${name}"); ${source}`;
  const child = spawn(process.execPath, ["--input-type=module", "--eval", whole], {
    cwd: ROOT,
    detached: true,
  });
  const ending = Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]);
  return { child, outcome: ending.then(([[code], stdout, stderr]) => ({ code, stdout, stderr })) };
}
