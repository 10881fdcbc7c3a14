import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect } from "chai";
import { cpuQuota } from "#lib/addon/processors.js";

const V2 = "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";
const v1 = (top) =>
  `35 25 0:30 ${top} /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n` +
  `36 25 0:31 ${top} /sys/fs/cgroup/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n`;
const v1Quota = (folder, time) => ({
  [`cpu,cpuacct/${folder}/cpu.cfs_quota_us`]: `${time}\n`,
  [`cpu,cpuacct/${folder}/cpu.cfs_period_us`]: "100000\n",
});

const CASES = [
  ["a container's own in v2", V2, "0::/\n", { "cpu.max": "150000 100000\n" }, 1.5],
  ["none in v2", V2, "0::/a\n", { "a/cpu.max": "max 100000\n" }, Infinity],
  [
    "a parent's tighter one in v2",
    V2,
    "0::/a/b\n",
    { "a/cpu.max": "200000 100000\n", "a/b/cpu.max": "800000 100000\n" },
    2,
  ],
  [
    "a container's own in v1",
    v1("/docker/x"),
    "5:cpuset:/\n4:cpu,cpuacct:/docker/x\n",
    v1Quota(".", 300000),
    3,
  ],
  [
    "a parent's in v1",
    v1("/"),
    "4:cpu,cpuacct:/a/b\n0::/\n",
    { ...v1Quota("a", 50000), ...v1Quota("a/b", -1) },
    0.5,
  ],
  ["none without control groups", "", "", {}, Infinity],
];

describe("the CPU quota", () => {
  for (const [title, mountinfo, cgroup, limits, processors] of CASES) {
    it(`is ${title}`, () => {
      const root = mkdtempSync(join(tmpdir(), "tenstile-quota-"));
      const files = Object.entries(limits).map(([name, text]) => [`sys/fs/cgroup/${name}`, text]);
      try {
        for (const [name, text] of [
          ...files,
          ["proc/self/mountinfo", mountinfo],
          ["proc/self/cgroup", cgroup],
        ]) {
          mkdirSync(dirname(join(root, name)), { recursive: true });
          writeFileSync(join(root, name), text);
        }
        expect(cpuQuota(root)).to.equal(processors);
      } finally {
        rmSync(root, { recursive: true });
      }
    });
  }
});
