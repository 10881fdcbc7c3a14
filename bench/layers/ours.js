// Runs a layer as its own family builds it, with the attention that the engine would give it.
import { createTenstorrentBackend } from "../../dist/backends/tenstorrent/backend.js";
import { lowerPlan } from "../../dist/backends/tenstorrent/runtime/lowered-plan.js";
import { storageOf } from "../../dist/backends/tenstorrent/storage.js";
import { attendWithCache } from "../../dist/engine/paged-attention.js";
import { packStep, sizeOfStep, unpackStep } from "../../dist/engine/step.js";
import { Config } from "../../dist/hub/config.js";
import { jit, tensor, zeros } from "../../dist/index.js";
import { BLOCK_KEYS } from "../../dist/ir/ops/attention.js";
import { familyOf } from "../../dist/models/registry.js";
import { attendWithin } from "../../dist/nn/attention.js";
import { readRope, rope } from "../../dist/nn/rope.js";
import { Weights } from "../../dist/nn/weights.js";
import { Device } from "../../dist/runtime/device.js";
import { Session } from "../../dist/runtime/session.js";

/** @typedef {import("./cases.js").Case} Case */
/** @typedef {import("../../dist/index.js").Tensor} Tensor */
/** Gives the layer's result, which is not yet computed. All that it reads is. @typedef {(layer: Case, device: Device) => Promise<Tensor>} Prepare */

/** The network's other weights stay on the host. @param {Case} layer @param {import("../../dist/nn/weights.js").Placement} placement */
async function build({ network, prefix, tensors }, placement) {
  const config = new Config(network.config.model_type, network.config);
  const stored = network.parameters.map(([name, ...shape]) => [
    name,
    name.startsWith(prefix)
      ? tensors[name.slice(prefix.length)]
      : zeros(shape, { dtype: "bf16", device: "cpu" }),
  ]);
  const weights = Weights.of(network.config.model_type, stored, placement);
  const built = { config, weights };
  // A family shows its layers only as it lists them.
  weights.list = (...args) => {
    const before = weights.placed.size;
    const layers = Weights.prototype.list.apply(weights, args);
    Object.assign(built, { forward: layers[0], own: [...weights.placed.keys()].slice(before) });
    return layers;
  };
  const spec = (await familyOf(config)).read(config);
  await spec.build(weights);
  for (const weight of built.own) await weight.eval();
  return { ...built, spec };
}

/** @type {Prepare} */
async function encode(layer, device) {
  const { forward } = await build(layer, { device });
  const { sequences, length, tensors } = layer;
  const starts = Int32Array.from({ length: sequences * length }, (_, token) => token - (token % length));
  const [keyStart, keyEnd] = [starts, starts.map((start) => start + length)].map((ends) =>
    tensor(ends, { device }),
  );
  const x = await tensors.x.to(device).eval();
  return jit((input, range) => forward(input, attendWithin(range)))(x, { keyStart, keyEnd });
}

/** @type {Prepare} */
async function decode(layer, device) {
  const { forward, config, weights, spec } = await build(layer, { device, dtype: "bfp8_b" });
  const { length, tensors, network } = layer;
  const [heads, { kvHeads, headDim }] = [network.config.num_attention_heads, spec];
  const step = [{ ids: [0], start: length - 1, blockTable: [...new Array(length / BLOCK_KEYS).keys()] }];
  const size = sizeOfStep(step, 1);

  // The sines and cosines serve every layer of a step, so they are worked out before this one.
  const withRope = rope(
    weights,
    readRope(config, headDim),
    heads,
    kvHeads,
  )({ positions: tensor([length - 1], { dtype: "i32", device }) });
  const blank = zeros([heads + 2 * kvHeads, 1, headDim], { dtype: "bf16", device });
  await jit((qkv) => withRope((turned) => turned)(qkv, kvHeads))(blank).eval();

  const x = await tensors.x.cast("f32").to(device).eval();
  const cache = await tensors.cache.to(device).eval();
  const run = jit((input, pool, packed) =>
    forward(input, withRope(attendWithCache(pool, unpackStep(packed, size)))),
  );
  return run(x, cache, tensor(packStep(step, size), { device }));
}

/** Of the tensors that a plan's launches write, in whole tiles. */
function writtenBytes(plan, context) {
  const workspaces = lowerPlan(plan, context).launches.map(({ lowered }) => lowered.workspace);
  return [...plan.slots.slice(plan.inputs), ...new Set(workspaces.filter(Boolean))]
    .map(storageOf)
    .reduce((sum, { pages, pageBytes }) => sum + pages * pageBytes, 0);
}

/**
 * Disposes of the layer's weights, and closes the driver.
 * @param {Case} layer @param {import("../../dist/backends/tenstorrent/driver/driver.js").Driver} driver
 * @returns {Promise<import("./run.js").Outcome>}
 */
export async function runOurs(layer, driver) {
  const context = { info: driver.info, math: "precise" };
  const backend = createTenstorrentBackend(driver, context);
  const device = new Device(new Session(driver.info.chip, async () => backend));
  try {
    const result = await { encoder: encode, decoder: decode }[layer.kind](layer, device);
    const [before, prepare] = [device.stats(), backend.prepare.bind(backend)];
    let intermediateBytes = 0;
    backend.prepare = (plan, use) => {
      intermediateBytes += writtenBytes(plan, context);
      return prepare(plan, use);
    };
    await result.eval();
    const after = device.stats();
    return {
      launches: after.launches - before.launches,
      programs: after.compiles - before.compiles,
      intermediateBytes,
      values: await result.to("cpu").cast("f32").take(),
    };
  } finally {
    await device.close();
  }
}
