// Looks at the processes, descriptors and shared memory that a worker could leave behind.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

export function processes() {
  return readdirSync("/proc").flatMap((id) => {
    try {
      const [, name, rest] = /\((.*)\) (.*)/s.exec(readFileSync(`/proc/${id}/stat`, "utf8"));
      const [state, parent, group] = rest.split(" ");
      return [{ id: Number(id), name, state, parent: Number(parent), group: Number(group) }];
    } catch {
      return [];
    }
  });
}

export function livingMembers(group) {
  return processes().filter((entry) => entry.group === group && entry.state !== "Z");
}

/** The ids of the living workers that a process has started. */
export function workersOf(owner = process.pid) {
  return processes()
    .filter(({ parent, name, state }) => parent === owner && name.startsWith("tenstile-") && state !== "Z")
    .map(({ id }) => id);
}

/** Opens a device, and finds the worker that came with it. */
export async function withWorker(open) {
  const others = workersOf();
  const device = await open();
  const [worker] = workersOf().filter((id) => !others.includes(id));
  return { device, worker };
}

/** What a process holds that a worker could leak. Children that were never reaped count. */
export function holdings(owner = process.pid) {
  return {
    descriptors: readdirSync(`/proc/${owner}/fd`).length,
    children: processes().filter(({ parent }) => parent === owner).length,
  };
}

/** Polls until `read` gives something truthy. The test's own timeout ends a wait that never would. */
export async function until(read) {
  for (;;) {
    const value = await read();
    if (value) return value;
    await sleep(10, undefined, { ref: false });
  }
}
