// Runs hand-built kernels on the backend, on each emulated or simulated card under test.
import { expect } from "chai";
import { tilize } from "#lib/addon/layout.js";
import { createTenstorrentBackend } from "#lib/backends/tenstorrent/backend.js";
import { openEmulatorDriver } from "#lib/backends/tenstorrent/driver/emulator.js";
import { openSimulatorDriver } from "#lib/backends/tenstorrent/driver/metalium.js";
import { storageOf } from "#lib/backends/tenstorrent/storage.js";
import { readsOf } from "#lib/compiler/kernel.js";
import { bytesOf, sizeOf } from "#lib/ir/shape.js";
import { Device } from "#lib/runtime/device.js";
import { Session } from "#lib/runtime/session.js";
import { DEVICE_NAMES } from "../support/devices.js";

const DRIVERS = { emulator: openEmulatorDriver, simulator: openSimulatorDriver };
const ARRAYS = { f32: Float32Array, bf16: Uint16Array, i32: Int32Array, u32: Uint32Array };

function slotsOf(kernel) {
  const slots = [];
  for (const { slot, buffer } of [...readsOf(kernel), kernel.output]) slots[slot] = buffer;
  return slots;
}

/** The counters of the last launch, with the running totals taken from `before`. */
function countedSince(before, after) {
  const totals = [
    "dramReadBytes",
    "dramWrittenBytes",
    "l1ReadBytes",
    "l1WrittenBytes",
    "reads",
    "readBarriers",
  ];
  return { ...after, ...Object.fromEntries(totals.map((name) => [name, after[name] - before[name]])) };
}

export class Card {
  async open(name, options) {
    const [kind, chip] = name.split(":");
    this.driver = await DRIVERS[kind](chip, options);
    this.backend = createTenstorrentBackend(this.driver, { math: "precise" });
  }

  prepare(kernel, inputs) {
    return this.backend.prepare({
      slots: slotsOf(kernel),
      inputs,
      kernels: [kernel],
      outputs: [kernel.output.slot],
    });
  }

  /** `inputs` are typed arrays, by slot. If the output is not among them it is a new buffer. */
  async run(kernel, inputs) {
    const { backend } = this;
    const slots = slotsOf(kernel);
    const buffers = [];
    try {
      for (const [slot, values] of inputs.entries()) {
        buffers.push(await backend.upload(values.slice().buffer, slots[slot]));
        await this.#spoilPadding(buffers[slot]);
      }
      const executable = await this.prepare(kernel, inputs.length);
      const before = this.driver.counters();
      const [output] = await executable.run(buffers);
      this.counted = countedSince(before, this.driver.counters());
      return new ARRAYS[output.type.dtype](await backend.take(output));
    } finally {
      for (const buffer of buffers) backend.free(buffer);
    }
  }

  /** An upload pads with zeros, which would hide a kernel that relies on them. */
  async #spoilPadding({ id, type }) {
    const { stored, matrices, rows, columns, pageBytes, pages } = storageOf(type);
    const padded = { dtype: stored, shape: [matrices, rows, columns] };
    if (bytesOf(padded) === pageBytes * pages) return;
    const isElement = new Uint8Array(await tilize(new Uint8Array(bytesOf(padded)).fill(1), padded));
    const tiles = new Uint8Array(isElement.length);
    await this.driver.read(id, tiles);
    await this.driver.write(
      id,
      tiles.map((byte, at) => (isElement[at] ? byte : 0xff)),
    );
  }
}

export function onEachBackend(title, define, only = /^(emulator|simulator):/) {
  for (const name of DEVICE_NAMES.filter((name) => only.test(name))) {
    describe(`${title} on ${name}`, function () {
      if (name.startsWith("simulator:")) this.timeout(900_000);
      const card = new Card();
      before(() => card.open(name));
      after(() => card.backend?.close());
      define(card);
    });
  }
}

/** Launches one of a plan's launches by itself, with these buffers for its table. */
function launchAlone(driver, [program, { reader, writer, compute, name, outputs }], table) {
  const bind = ({ buffers, perCore, addressesAt = [], ...rest }) => {
    const bound = perCore.slice();
    for (const at of addressesAt) bound[at] = table[perCore[at]];
    return { ...rest, buffers: buffers.map((place) => table[place]), perCore: bound, addressesAt };
  };
  const kernels = { reader: bind(reader), writer: bind(writer), compute: compute && bind(compute) };
  driver.launch(program, { ...kernels, name, outputs: outputs?.map((place) => table[place]) });
}

/** The plans that were sent within `launchesOf`, by id. */
const WATCHED_PLANS = new Map();

/** Runs `work` on the card as a device, and gives what the emulator counts for each launch. */
export async function launchesOf({ driver, backend }, work) {
  const { keepPlan, runPlan, peek } = driver;
  const [queued, launches] = [[], []];
  driver.keepPlan = (plan) => {
    const id = keepPlan.call(driver, plan);
    WATCHED_PLANS.set(id, plan);
    return id;
  };
  driver.runPlan = (id, operands) => queued.push([WATCHED_PLANS.get(id), operands]);
  driver.peek = async (parts) => {
    for (const [plan, operands] of queued.splice(0)) {
      const temporaries = plan.temporaries.map(({ pageBytes, pages, memory }) =>
        driver.allocate(pageBytes, pages, memory),
      );
      try {
        for (const launch of plan.launches) {
          const before = driver.counters();
          launchAlone(driver, launch, [...operands, ...temporaries]);
          await driver.wait();
          launches.push(countedSince(before, driver.counters()));
        }
      } finally {
        for (const buffer of temporaries) driver.free(buffer);
      }
    }
    return peek.call(driver, parts);
  };
  try {
    await work(new Device(new Session("card", async () => backend)));
    return launches;
  } finally {
    Object.assign(driver, { keepPlan, runPlan, peek });
  }
}

/** Normally distributed, and the same on every run. */
export function noise(shape, seed = 1) {
  let state = seed * 7919;
  const uniform = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  return Float32Array.from({ length: sizeOf(shape) }, normal);
}

/** Truncates f32 values in place to what bf16 holds, and gives them in a dtype's own encoding. */
export function encoded(values, dtype) {
  if (dtype !== "bf16") return values;
  const bits = new Uint32Array(values.buffer);
  for (let at = 0; at < bits.length; at++) bits[at] &= 0xffff0000;
  return Uint16Array.from(bits, (word) => word >>> 16);
}

export function decoded(values) {
  if (!(values instanceof Uint16Array)) return values;
  return new Float32Array(Uint32Array.from(values, (half) => half << 16).buffer);
}

/** NaN and infinities must match exactly. */
export function expectClose(actual, wanted, toleranceAt = () => 0) {
  expect(actual.length).to.equal(wanted.length);
  for (let at = 0; at < wanted.length; at++) {
    const [got, want] = [actual[at], wanted[at]];
    const agrees = Number.isFinite(want) ? Math.abs(got - want) <= toleranceAt(at) : Object.is(got, want);
    if (!agrees) expect.fail(`element ${at} is ${got}, not ${want} within ${toleranceAt(at)}`);
  }
}

export function largestOf(values) {
  return values.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
}
