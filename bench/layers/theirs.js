// Hands a layer to Python, which runs it in TT-NN and in f64.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runWithTtnn } from "../../scripts/accuracy/ttnn.js";

/** @type {(layer: import("./cases.js").Case, folder: string) => Promise<void>} */
async function writeCase({ kind, network, sequences, length, tensors }, folder) {
  const shapes = {};
  for (const [name, values] of Object.entries(tensors)) {
    shapes[name] = values.shape;
    writeFileSync(join(folder, `${name}.f32`), await values.cast("f32").take());
  }
  writeFileSync(
    join(folder, "case.json"),
    JSON.stringify({ kind, config: network.config, sequences, length, shapes }),
  );
}

/** @type {(layer: import("./cases.js").Case, chip: string) => Promise<{ reference: Float64Array, theirs: import("./run.js").Outcome }>} */
export async function runTheirs(layer, chip) {
  const folder = mkdtempSync(join(tmpdir(), "tenstile-layer-"));
  const doubles = (name) => new Float64Array(new Uint8Array(readFileSync(join(folder, name))).buffer);
  try {
    await writeCase(layer, folder);
    await runWithTtnn(chip, folder, "bench/layers/run.py", []);
    const counts = JSON.parse(readFileSync(join(folder, "counts.json"), "utf8"));
    return { reference: doubles("reference.f64"), theirs: { ...counts, values: doubles("ttnn.f64") } };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
