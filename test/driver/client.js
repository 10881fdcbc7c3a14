// A program that uses the mock worker, run as a process or a thread. It prints its worker's id when it is ready.
import assert from "node:assert";
import { once } from "node:events";
import { addOnDevice, buildAction, openMock, perform } from "./mock.js";

const [command, scenario] = process.argv.slice(2);
const driver = await openMock({ command });
const add = await buildAction(driver, "add");

async function work() {
  assert.deepEqual(await addOnDevice(driver, add, Buffer.alloc(1 << 16, 1), 2), Buffer.alloc(1 << 16, 3));
}

const scenarios = {
  forget: work,
  exit: () => work().then(() => process.exit(0)),
  dawdle: () => perform(driver, "dawdle"),
  hang: () => perform(driver, "hang"),
  async churn() {
    while (true) await work();
  },
  async drain() {
    const server = setInterval(() => {}, 1000);
    await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    await work();
    clearInterval(server);
  },
  /** Only as the leader of a process group, since it signals all of it. */
  async hail() {
    process.on("SIGINT", () => {});
    const hail = setInterval(() => {
      for (let count = 0; count < 500; count++) process.kill(-process.pid, "SIGINT");
    });
    for (let round = 0; round < 40; round++) await (await openMock({ command })).close();
    clearInterval(hail);
  },
};

const finished = scenarios[scenario]();
console.log(String(driver.processId));
await finished;
