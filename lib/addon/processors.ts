// Node 20 counts the machine's processors even where a container's quota allows the time of far fewer.
import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, relative } from "node:path/posix";

let quota: number | undefined;

/** How many threads can run at once. More than the quota allows would be stopped in turn, and hold up the rest. */
export function usableProcessors(): number {
  quota ??= cpuQuota();
  return Math.max(Math.min(availableParallelism(), Math.floor(quota)), 1);
}

/** The tightest CPU quota, in processors, of this process's control groups and those above them. */
export function cpuQuota(root = "/"): number {
  const read = (...path: string[]): string => {
    try {
      return readFileSync(join(root, ...path), "utf8").trim();
    } catch {
      return "";
    }
  };
  const groups = [...read("proc/self/cgroup").matchAll(/^\d+:([^:]*):(.*)$/gm)];
  const mounts = read("proc/self/mountinfo").matchAll(
    /^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S+ (\S+)$/gm,
  );
  const hasCpu = (controllers: string): boolean => controllers.split(",").includes("cpu");

  let least = Infinity;
  for (const [, top, mountPoint, version, options] of mounts) {
    const isV2 = version === "cgroup2";
    const group = groups.find(([, controllers]) => (isV2 ? controllers === "" : hasCpu(controllers)));
    if (!group || !(isV2 || hasCpu(options))) continue;
    const names = relative(top, group[2]).split("/");
    for (let depth = names[0] === ".." ? 0 : names.length; depth >= 0; depth--) {
      const folder = join(mountPoint, ...names.slice(0, depth));
      const [time, period] = isV2
        ? read(folder, "cpu.max").split(" ")
        : [read(folder, "cpu.cfs_quota_us"), read(folder, "cpu.cfs_period_us")];
      // No quota is "max" or -1.
      const processors = Number(time) / Number(period);
      if (processors > 0) least = Math.min(least, processors);
    }
  }
  return least;
}
