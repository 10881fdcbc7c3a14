import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { Tensor } from "tenstile/onnx";

const cases = JSON.parse(gunzipSync(readFileSync(new URL("../fixtures/onnx.json.gz", import.meta.url))));
const tensorsOf = (described) =>
  Object.fromEntries(Object.entries(described).map(([name, parts]) => [name, new Tensor(...parts)]));

/** Small models, with what onnxruntime gives for them. */
export const RECORDED = Object.entries(cases).map(([name, { model, feeds, outputs }]) => ({
  name,
  model: Buffer.from(model, "base64"),
  feeds: tensorsOf(feeds),
  outputs: tensorsOf(outputs),
}));
