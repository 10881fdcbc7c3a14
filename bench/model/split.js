// Models a decoder that is split over several Wormholes. docs/scaling.md has the method.
import { bytesIn, storageOf } from "../../dist/backends/tenstorrent/storage.js";
import { DecoderRunner } from "../../dist/engine/decoder-runner.js";
import { explain, fromBytes, scope } from "../../dist/index.js";
import { handOver } from "../../dist/nn/network.js";
import { tableOf } from "../../scripts/figures.js";
import { openIdleCard } from "./idle-card.js";
import { build, LLAMA_8B, LLAMA_70B, llama } from "./networks.js";
import { lastStepOf } from "./works.js";

const CONTEXT = 128;
const HOST_ROUNDS = 300;
/** Assumed, for each transfer to or from a chip. */
const LINK = { seconds: 30e-6, bytesPerSecond: 6e9 };

/** `published` is TT-NN's tokens a second for each user, by the number of sequences. */
export const SPLITS = [
  { name: "Llama 3.2 1B on 4 chips", shapes: llama(16), chips: 4, published: { 16: undefined } },
  { name: "Llama 3.1 8B on 4 chips", shapes: LLAMA_8B, chips: 4, published: { 16: undefined } },
  {
    name: "Llama 3.1 8B on an n300",
    shapes: LLAMA_8B,
    chips: 2,
    published: { 1: 43.3, 32: 33.5, 64: undefined },
  },
  {
    name: "Llama 3.1 70B on 8 chips",
    shapes: LLAMA_70B,
    chips: 8,
    published: { 1: 16.3, 32: 14.8, 256: undefined },
  },
];

/** For each stage, the seconds that its chip works on a step, and that the step holds it in all. @param {DecoderRunner} runner */
async function turnsOf(runner, step) {
  const turns = [];
  let handed;
  for (const [place, { device }] of runner.stages.entries()) {
    const next = runner.stages[place + 1]?.device;
    const crossed = handed;
    const choices = step.map(() => "likeliest");
    const ask = async () => {
      const given = crossed && fromBytes(crossed.bytes, { ...crossed.type, device });
      return next ? runner.pass(place, step, given) : runner.launch(step, choices, given).tokens;
    };
    const result = await ask();
    const busy = (await explain(result)).kernels.reduce((sum, { model }) => sum + model.leastSeconds, 0);
    if (next) handed = { bytes: await result.bytes(), type: { dtype: result.dtype, shape: result.shape } };
    const times = [];
    for (let round = 0; round < HOST_ROUNDS; round++) {
      const start = performance.now();
      await scope(async () => void (await handOver(await ask(), next ?? device)));
      times.push((performance.now() - start) / 1000);
    }
    const transfer = LINK.seconds + bytesIn(storageOf(handed.type)) / LINK.bytesPerSecond;
    turns.push({ busy, whole: busy + times.sort((a, b) => a - b)[HOST_ROUNDS / 2] + 2 * transfer });
  }
  return turns;
}

/** @param {typeof SPLITS} splits */
export async function modelSplits(splits) {
  const places = [["Model, in bfp8_b", "Layers on each chip", "GB on each chip"]];
  const speeds = [
    ["Model", "Sequences", "Tokens/s for each", "In all", "Least busy chip", "TT-NN's for each", "In all"],
  ];
  for (const { name, shapes, chips, published } of splits) {
    const devices = [];
    while (devices.length < chips) devices.push((await openIdleCard("wormhole")).device);
    const { spec, shares, stages } = await build(shapes, devices, "bfp8_b", true);
    places.push([
      name,
      shares.map(({ first, end }) => end - first).join(", "),
      shares.map(({ bytes }) => (bytes / 1e9).toFixed(1)).join(", "),
    ]);
    const runner = new DecoderRunner(spec, stages);
    for (const [count, theirs] of Object.entries(published)) {
      const lanes = Math.min(chips, count);
      const turns = await turnsOf(runner, await lastStepOf(runner, count / lanes, CONTEXT));
      // A sequence's next token waits for its last to pass every chip, and for the slowest chip to serve every lane.
      const round = Math.max(
        turns.reduce((sum, { whole }) => sum + whole, 0),
        lanes * Math.max(...turns.map(({ whole }) => whole)),
      );
      const leastBusy = (lanes * Math.min(...turns.map(({ busy }) => busy))) / round;
      const peer = theirs ? [theirs, Math.round(theirs * count)] : ["", ""];
      speeds.push([
        name,
        count,
        (1 / round).toFixed(1),
        Math.round(count / round),
        `${Math.round(100 * leastBusy)}%`,
        ...peer,
      ]);
    }
    for (const device of devices) await device.close();
  }
  return `${tableOf(places)}\n\n${tableOf(speeds)}`;
}
