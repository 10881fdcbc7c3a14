// What a worker could show to the rest of the machine, or leave on it.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";

/** Those of its descriptors that are sockets. Descriptor 3 is its line to Node. */
export function socketsOf(id) {
  const folder = `/proc/${id}/fd`;
  return readdirSync(folder).filter((name) => readlinkSync(`${folder}/${name}`).startsWith("socket:"));
}

/** What a process has mapped that has a name in the file system, and so could outlive it. */
export function namedSharedMemory(id) {
  return readFileSync(`/proc/${id}/maps`, "utf8").match(/(?<= )\/dev\/shm\/\S+$|\/SYSV\w+/gm) ?? [];
}
