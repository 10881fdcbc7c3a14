// npm run test:transformers. Each program runs as it is, and then with tenstile loaded before it.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { installMissingPeers } from "../../bench/peers.js";
import { ROOT } from "../support/process.js";

/** There is no small image model in ONNX to download, so that test needs scripts/export-onnx-models.py's folder. */
const RESNET = join(process.env.TENSTILE_ONNX_MODELS ?? "", "resnet-50");

function outputOf(program, ...flags) {
  const source = `import { pipeline, RawImage } from "@huggingface/transformers";\n${program}`;
  const args = [...flags, "--input-type=module", "--eval", source];
  return JSON.parse(
    execFileSync(process.execPath, args, { cwd: join(ROOT, "bench"), stdio: "pipe", timeout: 600_000 }),
  );
}

/** onnxruntime's own backend is made to fail, so that it cannot be what answers. */
function both(program) {
  const guard = `import { createRequire } from "node:module";
    createRequire(process.cwd() + "/")("./node_modules/onnxruntime-node/dist/binding.js").binding.InferenceSession = null;`;
  return [
    outputOf(program),
    outputOf(`${guard}\n${program}`, "--import", import.meta.resolve("tenstile/transformers")),
  ];
}

describe("transformers.js through tenstile", () => {
  before(installMissingPeers);

  for (const [dtype, within] of Object.entries({ fp32: 1e-5, q8: 0.02 })) {
    it(`extracts features in ${dtype}`, () => {
      const [usual, ours] = both(`
        const extract = await pipeline("feature-extraction", "Xenova/all-MiniLM-L6-v2", { dtype: "${dtype}" });
        const vectors = await extract(["Tensors, in tiles.", "A longer one, so that the first is padded."], { pooling: "mean", normalize: true });
        console.log(JSON.stringify(vectors.tolist().flat()));`);
      expect(ours).to.have.length(768);
      for (const [i, x] of usual.entries()) expect(ours[i]).to.be.closeTo(x, within);
    });
  }

  it("recognises speech", () => {
    const [usual, ours] = both(`
      import { execSync } from "node:child_process";
      const wave = execSync("espeak-ng --stdout -s 140 'The weather is very nice today.'").subarray(44);
      const audio = Float32Array.from({ length: (wave.length / 2) * (16000 / 22050) }, (_, i) => wave.readInt16LE(2 * Math.floor(i * (22050 / 16000))) / 32768);
      const recognise = await pipeline("automatic-speech-recognition", "Xenova/whisper-tiny", { dtype: "fp32" });
      console.log(JSON.stringify(await recognise(audio, { language: "en" })));`);
    expect(ours).to.deep.equal(usual);
    expect(ours.text).to.match(/very nice today/);
  });

  (existsSync(RESNET) ? it : it.skip)("classifies an image", () => {
    const [usual, ours] = both(`
      const classify = await pipeline("image-classification", ${JSON.stringify(RESNET)}, { dtype: "fp32", subfolder: "" });
      const stripes = Uint8ClampedArray.from({ length: 300 * 300 * 3 }, (_, i) => (Math.floor(i / 45) % 2) * 255);
      console.log(JSON.stringify(await classify(new RawImage(stripes, 300, 300, 3))));`);
    expect(ours.map(({ label }) => label)).to.deep.equal(usual.map(({ label }) => label));
    for (const [i, { score }] of usual.entries()) expect(ours[i].score).to.be.closeTo(score, 1e-4);
  });
});
