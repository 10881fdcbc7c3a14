// Runs ONNX's own node tests, which scripts/export-onnx-cases.py has written to a folder. A case may be refused by name,
// but none may give a wrong number.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { program } from "commander";
import { openDevice } from "../dist/index.js";
import { dtypeOfName, nameOfDType } from "../dist/onnx/file/data-types.js";
import { decode } from "../dist/onnx/file/proto.js";
import { readTensor, typeOf } from "../dist/onnx/file/weights.js";
import { InferenceSession, Tensor } from "../dist/onnx/index.js";
import { arrayOf } from "../dist/onnx/tensor.js";
import { elementsIn } from "../dist/onnx/trace/static.js";

const LEAST_SHARE = 0.9;
const IS_TRAINING = /^test_(training_|adagrad|adam|momentum|nesterov)|_training_mode/;
/** They expect the draws of NumPy's generator. */
const IS_RANDOM = /^test_bernoulli/;
const LACKS_TYPE = /the type |sequences, maps|4-bit types/;
/**
 * Their expected values hold more rounding than their tolerance: 1.9e-7 where the exact result is 0, and that of each
 * step of an attention in f16. They are checked to these bounds, and do not count as passed.
 */
const INEXACT = {
  test_dft_inverse: 2e-6,
  test_dft_inverse_opset19: 2e-6,
  test_attention_4d_causal_fp16_expanded: 2 ** -11,
};
/** As in ONNX's own runner. */
const LEAST_RTOL = { bfloat16: 2 ** -6 };

program
  .argument("<folder>")
  .argument("[pattern]", "of the cases' names", "")
  .option("--device <name>", "", "cpu")
  .parse();
const [folder, pattern] = program.processedArgs;
const device = await openDevice(program.opts().device);

/** @type {(path: string) => Promise<Tensor>} */
async function tensorIn(path) {
  const proto = decode("Tensor", readFileSync(path));
  const type = typeOf(proto);
  return new Tensor(nameOfDType(type.dtype), arrayOf(await readTensor(proto, type), type.dtype), type.shape);
}

/** @type {(tensor: Tensor) => readonly (number | bigint)[]} */
const valuesOf = ({ type, data }) => elementsIn(data.buffer, dtypeOfName(type));

/** @type {(found: Tensor, wanted: Tensor, tolerance: { rtol: number, atol: number }) => string | undefined} */
function differenceOf(found, wanted, { rtol, atol }) {
  const [own, theirs] = [found, wanted].map(({ type, dims }) => `${type}[${dims}]`);
  if (own !== theirs) return `${own}, not ${theirs}`;
  const [a, b] = [found, wanted].map(valuesOf);
  const relative = Math.max(rtol, LEAST_RTOL[found.type] ?? 0);
  const isNear = (/** @type {number} */ x, /** @type {number} */ y) =>
    Number.isFinite(y) && found.type.includes("float") && Math.abs(x - y) <= atol + relative * Math.abs(y);
  const place = a.findIndex((x, i) => x !== b[i] && !Object.is(x, b[i]) && !isNear(x, b[i]));
  return place < 0 ? undefined : `element ${place} is ${a[place]}, not ${b[place]}`;
}

/** Gives what is wrong, if anything is. @type {(path: string, leastAtol: number) => Promise<string | undefined>} */
async function run(path, leastAtol) {
  const session = await InferenceSession.create(join(path, "model.onnx"), { device, precision: "highest" });
  try {
    const feeds = {};
    for (const [i, name] of session.inputNames.entries())
      feeds[name] = await tensorIn(join(path, `input_${i}.pb`));
    const results = await session.run(feeds);
    const tolerance = JSON.parse(readFileSync(join(path, "tolerance.json"), "utf8"));
    tolerance.atol = Math.max(tolerance.atol, leastAtol);
    for (const [i, name] of session.outputNames.entries()) {
      const difference = differenceOf(results[name], await tensorIn(join(path, `output_${i}.pb`)), tolerance);
      if (difference) return `${name}: ${difference}`;
    }
    return undefined;
  } finally {
    await session.release();
  }
}

const counts = { passed: 0, refused: 0, "not comparable": 0, wrong: 0, "of other types": 0, training: 0 };
const refusals = new Map();
for (const name of readdirSync(folder).filter((each) => new RegExp(pattern).test(each))) {
  let outcome = "wrong";
  try {
    const fault = await run(join(folder, name), INEXACT[name] ?? 0);
    if (IS_RANDOM.test(name)) outcome = "not comparable";
    else if (fault) console.log(`WRONG ${name}: ${fault}`);
    else outcome = name in INEXACT ? "not comparable" : "passed";
  } catch (error) {
    const reason = error.message.split(": ").at(-1);
    const isPlain = existsSync(join(folder, name, "tolerance.json")) && !LACKS_TYPE.test(error.message);
    if (error.code !== "UNSUPPORTED") console.log(`FAILED ${name}: ${error.message}`);
    else if (IS_TRAINING.test(name)) outcome = "training";
    else outcome = isPlain ? "refused" : "of other types";
    if (outcome === "refused") refusals.set(reason, (refusals.get(reason) ?? 0) + 1);
  }
  counts[outcome]++;
}
await device.close();

const share = counts.passed / (counts.passed + counts.refused + counts["not comparable"] + counts.wrong);
console.log(`Refused: ${[...refusals].map(([reason, count]) => `${reason} (${count})`).join(", ")}`);
console.log(counts, `${(100 * share).toFixed(1)}% of the cases with plain tensor types pass`);
process.exitCode = counts.wrong === 0 && share >= LEAST_SHARE ? 0 : 1;
