// The least time that a launch could take, were each resource to run at its published peak.
import type { Chip, Fidelity } from "../../../drivers/driver.js";
import type { Resource, TimeModel } from "../../backend.js";
import type { Work } from "./work.js";

/** An n150 and a p150, the faster card of each chip. */
const PEAKS: Record<Chip, { hertz: number; dramBytesPerSecond: number; nocBytesPerClock: number }> = {
  wormhole: { hertz: 1e9, dramBytesPerSecond: 288e9, nocBytesPerClock: 32 },
  blackhole: { hertz: 1.35e9, dramBytesPerSecond: 512e9, nocBytesPerClock: 64 },
};

/** A product of tiles is 65,536 FLOPs, at 4,096 a clock, for each phase. */
const PRODUCT_CLOCKS: Record<Fidelity, number> = { LoFi: 16, HiFi2: 32, HiFi3: 48, HiFi4: 64 };

export function modelTime(work: Work, chip: Chip): TimeModel {
  const { hertz, dramBytesPerSecond, nocBytesPerClock } = PEAKS[chip];
  const times: [Resource, number][] = [
    ["DRAM", (work.dramReadBytes + work.dramWrittenBytes) / dramBytesPerSecond],
    ["NoC", work.nocBytes / nocBytesPerClock / hertz],
    ["matrix unit", (work.tileProducts * PRODUCT_CLOCKS[work.fidelity]) / hertz],
    ["vector unit", work.vectorInstructions / hertz],
  ];
  const [limit, leastSeconds] = times.reduce((longest, time) => (time[1] > longest[1] ? time : longest));
  return { limit, leastSeconds };
}
