// The least time that a launch could take, at the rates that Tenstorrent's own kernels achieve.
// docs/device-performance.md gives the source of each.

import type { Resource, TimeModel } from "../../backend.js";
import type { Chip, Fidelity } from "../driver/driver.js";
import { mathThreadInstructions } from "./vector.js";
import type { Work } from "./work.js";

interface Rates {
  readonly hertz: number;
  readonly dramBytesPerSecond: number;
  /** When each bank is read only by cores beside it. */
  readonly byBankBytesPerSecond: number;
  /** Of one link of the NoC, and of one core's multicast. */
  readonly nocBytesPerClock: number;
  readonly multicastBytesPerClock: number;
  /** The rows of the grid. Each is a one-way ring, whose every link carries half of what its cores send anywhere. */
  readonly rings: number;
}

/** What reads from all over the chip achieve of DRAM's peak on Wormhole. The NoC as a whole is taken to do as well. */
const INTERLEAVED_SHARE = 190 / 288;

/** An n150 and a p150. Blackhole's DRAM is taken to achieve the same shares of its peak as Wormhole's. */
const RATES: Record<Chip, Rates> = {
  wormhole: {
    hertz: 1e9,
    dramBytesPerSecond: 190e9,
    byBankBytesPerSecond: 240e9,
    nocBytesPerClock: 32,
    multicastBytesPerClock: 15,
    rings: 8,
  },
  blackhole: {
    hertz: 1.35e9,
    dramBytesPerSecond: INTERLEAVED_SHARE * 512e9,
    byBankBytesPerSecond: (240 / 288) * 512e9,
    nocBytesPerClock: 64,
    multicastBytesPerClock: 24,
    rings: 10,
  },
};

/** A product of tiles is 65,536 FLOPs, at a peak of 4,096 a clock, for each phase. */
const PEAK_PRODUCT_CLOCKS: Record<Fidelity, number> = { LoFi: 16, HiFi2: 32, HiFi3: 48, HiFi4: 64 };
const SHARE_OF_PEAK = 0.83;
const UNPACKED_BYTES_PER_CLOCK = 80;
/** For a tile of f32. Each of four packers writes 16 bytes a clock, or adds as many in five. */
const PACKER_CLOCKS = { writing: 64, adding: 320 };
const LAUNCH_SECONDS = 6e-6;

export function productClocks(fidelity: Fidelity): number {
  return PEAK_PRODUCT_CLOCKS[fidelity] / SHARE_OF_PEAK;
}

/** How long the matrix unit waits for the packer to free half of DST, for each tile that it sums from panels. */
export function stalledClocks(depth: number, panelDepth: number, fidelity: Fidelity): number {
  const stall = (packing: number, products: number): number =>
    Math.max(0, packing - products * productClocks(fidelity));
  const later = Math.max(0, depth - panelDepth);
  return (
    stall(PACKER_CLOCKS.writing, depth - later) +
    Math.floor(later / panelDepth) * stall(PACKER_CLOCKS.adding, panelDepth) +
    (later % panelDepth > 0 ? stall(PACKER_CLOCKS.adding, later % panelDepth) : 0)
  );
}

/** No launch is quicker that takes so many clocks on a core, or moves so many bytes through DRAM. */
export function leastSecondsFor(clocks: number, dramBytes: number, chip: Chip): number {
  return LAUNCH_SECONDS + Math.max(clocks / RATES[chip].hertz, dramBytes / RATES[chip].byBankBytesPerSecond);
}

/** Launches run one after another. The limit is that of the longest. */
export function modelTime(launches: readonly Work[], chip: Chip): TimeModel {
  const times = launches.map((work) => modelLaunch(work, chip));
  const total = (of: (time: TimeModel) => number): number => times.reduce((sum, time) => sum + of(time), 0);
  const longest = times.reduce((most, time) => (time.leastSeconds > most.leastSeconds ? time : most));
  const resources = Object.keys(longest.seconds) as Resource[];
  const seconds = resources.map((resource) => [resource, total((time) => time.seconds[resource])]);
  return {
    limit: longest.limit,
    leastSeconds: total((time) => time.leastSeconds),
    seconds: Object.fromEntries(seconds),
  };
}

export function modelLaunch(work: Work, chip: Chip): TimeModel {
  const { hertz } = RATES[chip];
  const seconds: Record<Resource, number> = {
    DRAM: dramSeconds(work, RATES[chip]),
    NoC: nocClocks(work, RATES[chip]) / hertz,
    reader: work.readerInstructions / hertz,
    writer: work.writerInstructions / hertz,
    unpackers: work.unpackedBytes / UNPACKED_BYTES_PER_CLOCK / hertz,
    "matrix unit": (work.tileProducts * productClocks(work.fidelity) + work.stalledClocks) / hertz,
    "vector unit": mathThreadInstructions(work.vector) / hertz,
  };
  // One thread drives both units, so they take turns. The busier one is named for their sum.
  const { "matrix unit": matrix, "vector unit": vector, ...others } = seconds;
  const rivals = [
    ...Object.entries(others),
    [matrix > vector ? "matrix unit" : "vector unit", matrix + vector],
  ];
  const [limit, longest] = (rivals as [Resource, number][]).reduce((most, time) =>
    time[1] > most[1] ? time : most,
  );
  return { limit, leastSeconds: LAUNCH_SECONDS + longest, seconds };
}

function dramSeconds({ dramReadBytes, dramWrittenBytes, byBank }: Work, rates: Rates): number {
  const { bytes = 0, evenedBytes = 0 } = byBank ?? {};
  return (
    (dramReadBytes + dramWrittenBytes - bytes) / rates.dramBytesPerSecond +
    evenedBytes / rates.byBankBytesPerSecond
  );
}

/** The busiest core's link, or all the links together. */
function nocClocks({ nocBytes, multicastBytes, crossingBytes }: Work, rates: Rates): number {
  const { nocBytesPerClock, multicastBytesPerClock, rings } = rates;
  return Math.max(
    (nocBytes - multicastBytes) / nocBytesPerClock + multicastBytes / multicastBytesPerClock,
    crossingBytes / (INTERLEAVED_SHARE * 2 * rings * nocBytesPerClock),
  );
}
