// Runs a fused chain over MiniLM's word embeddings, [30522,384], and checks it against the reference.
//
//   node examples/word-embeddings.js [device] [rows]
//
// Give the simulator a few hundred rows: it is thousands of times slower than a card.
import { existsSync } from "node:fs";
import { mkdir, rename, writeFile } from "node:fs/promises";
import * as tt from "tenstile";
import { reference } from "tenstile/passes";

async function download() {
  const path = "build/all-MiniLM-L6-v2.safetensors";
  if (existsSync(path)) return path;
  const hub = process.env.HF_ENDPOINT ?? "https://huggingface.co";
  const response = await fetch(
    `${hub}/sentence-transformers/all-MiniLM-L6-v2/resolve/main/model.safetensors`,
  );
  if (!response.ok) throw new Error(`${response.url} answered ${response.status}`);
  await mkdir("build", { recursive: true });
  await writeFile(`${path}.partial`, response.body);
  await rename(`${path}.partial`, path);
  return path;
}

const [name, rows] = process.argv.slice(2);
const device = await tt.openDevice(name);

const weights = await tt.loadSafetensors(await download(), { device });
const x = weights["embeddings.word_embeddings.weight"].slice([0, rows && Number(rows)]);

const sigmoid = tt.div(1, x.neg().mul(Math.LOG2E).exp2().add(1));
const y = sigmoid.mul(x.abs().add(1).log());
console.log(String(await tt.explain(y)));

const expected = await reference(y);
const actual = await y.data();
const worst = expected.reduce((most, exact, i) => Math.max(most, Math.abs(actual[i] - exact)), 0);
console.log(`${y}: ${device.stats().launches} launch, worst error ${worst.toExponential(1)}`);

// In f32, |x| + 1 alone can be 2^-24 off, and the results are below 1.
process.exitCode = worst <= 2 ** -22 ? 0 : 1;
await device.close();
