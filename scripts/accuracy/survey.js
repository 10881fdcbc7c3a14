// Measures every op on the CPU, and on both simulated chips in both kinds of math and in TT-NN.
import * as tt from "tenstile";
import { TILE_FUNCTIONS } from "#lib/backends/tenstorrent/codegen/tile-functions.js";
import { PROMISED_ACCURACY } from "#lib/ir/reference/accuracy.js";
import { errorsOf, onlyWithin, recordJudge, run, ulpJudge, worstOf } from "./measure.js";
import { sample } from "./samples.js";
import { runInTtnn } from "./ttnn.js";

/**
 * @typedef {import("#lib/ir/reference/accuracy.js").Accuracy} Op
 * @typedef {{ f32: number, bf16: number, inFocus: number, curve: number[], share?: number }} Errors
 * The largest in ULP for each dtype, and in f32 within the op's focus. For a tile function, also in f32 as a share of its recorded bound.
 * @typedef {Map<string, Errors>} Column By op.
 */

const CHIPS = ["wormhole", "blackhole"];
const F32_POINTS = 2 ** 17;
const CURVE_SLICES = 44;

/** The largest error in each slice of the first operand's focus. */
function curveOf(
  /** @type {Op} */ { focus },
  /** @type {Float32Array} */ inputs,
  /** @type {Float64Array} */ errors,
) {
  const [low, high] = focus[0];
  const curve = Array(CURVE_SLICES).fill(0);
  for (const [index, x] of inputs.entries()) {
    const slice = Math.floor(((x - low) / (high - low)) * CURVE_SLICES);
    if (slice >= 0 && slice < CURVE_SLICES) curve[slice] = Math.max(curve[slice], errors[index]);
  }
  return curve;
}

/** @type {(op: Op, inputs: Float32Array[], results: ArrayLike<number>, judge: import("./measure.js").Judge) => Pick<Errors, "inFocus" | "curve">} */
function errorsInFocus(op, inputs, results, judge) {
  const ulps = errorsOf(inputs, results, onlyWithin(op.focus, judge));
  return { inFocus: ulps.reduce((a, b) => Math.max(a, b)), curve: curveOf(op, inputs[0], ulps) };
}

/** On the same inputs as ours, with the same allowances. @param {string} chip */
async function measureTtnn(chip) {
  const cases = PROMISED_ACCURACY.map(({ name, focus }) => ({
    name,
    inputs: sample("f32", F32_POINTS, focus),
  }));
  const results = await runInTtnn(chip, cases);
  const errorsAt = (/** @type {Op} */ op, /** @type {number} */ index) =>
    errorsInFocus(op, cases[index].inputs, results[index], ulpJudge(op.name, "f32", true));
  return new Map(PROMISED_ACCURACY.map((op, index) => [op.name, errorsAt(op, index)]));
}

/** @type {(device: tt.Device, op: Op, isNative: boolean) => Promise<Errors>} */
async function measure(device, op, isNative) {
  const { name, focus } = op;
  const tileFunction = TILE_FUNCTIONS[name];
  const boxes = isNative ? [focus, tileFunction.domain] : [focus];
  const inScope = (judge) => (isNative ? onlyWithin(tileFunction.domain, judge) : judge);
  const inUlps = (/** @type {string} */ dtype) => inScope(ulpJudge(name, dtype, device.name !== "cpu"));

  const halves = sample("bf16", F32_POINTS / 2, ...boxes);
  const bf16 = worstOf(halves, await run(device, name, "bf16", halves), inUlps("bf16")).error;
  const inputs = sample("f32", F32_POINTS, ...boxes);
  const results = await run(device, name, "f32", inputs);
  const f32 = worstOf(inputs, results, inUlps("f32")).error;
  const errors = { f32, bf16, ...errorsInFocus(op, inputs, results, inUlps("f32")) };
  if (!isNative) return errors;
  return { ...errors, share: worstOf(inputs, results, recordJudge(name, "f32", tileFunction)).error };
}

/** @type {(deviceName: string, math?: "precise" | "native") => Promise<Column>} */
async function measureAll(deviceName, math) {
  const device = await tt.openDevice(deviceName, { math, strict: true });
  const column = new Map();
  for (const op of PROMISED_ACCURACY) {
    if (math === "native" && !TILE_FUNCTIONS[op.name]) continue;
    const errors = await measure(device, op, math === "native");
    column.set(op.name, errors);
    const label = [deviceName, math, op.name].filter(Boolean).join(" ");
    console.error(`${label}: ${errors.f32.toFixed(2)} ULP in f32, ${errors.bf16.toFixed(2)} in bf16`);
  }
  await device.close();
  return column;
}

/** @typedef {{ cpu: Column, precise: Column[], native: Column[], ttnn: Column[] }} Survey A card has a column for each chip. */

/** @type {() => Promise<Survey>} */
export async function survey() {
  const onChips = (math) => Promise.all(CHIPS.map((chip) => measureAll(`simulator:${chip}`, math)));
  const ttnn = await Promise.all(CHIPS.map(measureTtnn));
  return {
    ttnn,
    precise: await onChips("precise"),
    native: await onChips("native"),
    cpu: await measureAll("cpu"),
  };
}
