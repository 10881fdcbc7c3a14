// Runs hand-built kernels on the backend, on each emulated or simulated card under test.
import { expect } from "chai";
import { createTenstorrentBackend } from "#lib/backends/tenstorrent/backend.js";
import { storageOf } from "#lib/backends/tenstorrent/storage.js";
import { openEmulatorDriver } from "#lib/drivers/emulator.js";
import { openSimulatorDriver } from "#lib/drivers/metalium.js";
import { bytesOf, sizeOf } from "#lib/graph/shape.js";
import { tilize } from "#lib/native/layout.js";
import { readsOf } from "#lib/schedule/kernel.js";
import { DEVICE_NAMES } from "../support/devices.js";

const DRIVERS = { emulator: openEmulatorDriver, simulator: openSimulatorDriver };
const ARRAYS = { f32: Float32Array, bf16: Uint16Array, i32: Int32Array, u32: Uint32Array };

function slotsOf(kernel) {
  const slots = [];
  for (const { slot, buffer } of [...readsOf(kernel), kernel.output]) slots[slot] = buffer;
  return slots;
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
      const after = this.driver.counters();
      const totals = ["dramReadBytes", "dramWrittenBytes", "reads", "readBarriers"];
      this.counted = {
        ...after,
        ...Object.fromEntries(totals.map((name) => [name, after[name] - before[name]])),
      };
      return new ARRAYS[output.type.dtype](await backend.surrender(output));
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
