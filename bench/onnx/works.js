// What each model is asked to do. The same code drives any runtime with onnxruntime-common's API.

/**
 * @typedef {object} Runtime
 * @property {(path: string) => Promise<any>} open Takes a path inside the models' folder.
 * @property {any} Tensor
 *
 * @typedef {(runtime: Runtime) => Promise<(turn: number) => Promise<ArrayLike<number>>>} Work
 */

const STEPS = 16;

/** @type {(runtime: Runtime, dims: number[], valueAt: (place: number) => number) => any} */
const integers = ({ Tensor }, dims, valueAt) =>
  new Tensor(
    "int64",
    BigInt64Array.from({ length: dims.reduce((a, b) => a * b) }, (_, place) => BigInt(valueAt(place))),
    dims,
  );

/** @type {(runtime: Runtime, dims: number[]) => any} */
const waves = ({ Tensor }, dims) =>
  new Tensor(
    Float32Array.from(
      { length: dims.reduce((a, b) => a * b) },
      (_, i) => Math.sin(i * 0.37) * Math.cos(i * 0.0011),
    ),
    dims,
  );

const idAt = (/** @type {number} */ place) => 1000 + ((place * 7919) % 20_000);

/** @type {(path: string, feedsFor: (runtime: Runtime) => object) => Work} */
const onePass = (path, feedsFor) => async (runtime) => {
  const [session, feeds] = [await runtime.open(path), feedsFor(runtime)];
  return async () => (await session.run(feeds))[session.outputNames[0]].data;
};

/** @type {(name: string) => Work} */
const image = (name) =>
  onePass(`${name}/model.onnx`, (runtime) => ({ pixel_values: waves(runtime, [1, 3, 224, 224]) }));

/** The last of every second sentence's tokens are padding. @type {(batch: number, tokens: number) => Work} */
const sentences = (batch, tokens) =>
  onePass("all-MiniLM-L6-v2/onnx/model.onnx", (runtime) => ({
    input_ids: integers(runtime, [batch, tokens], idAt),
    attention_mask: integers(runtime, [batch, tokens], (place) =>
      Number(place % (2 * tokens) < 2 * tokens - 4),
    ),
    token_type_ids: integers(runtime, [batch, tokens], () => 0),
  }));

/**
 * Encodes, and decodes greedily through a merged decoder, as transformers.js does. It gives the last step's logits.
 * @type {(folder: string, first: number, feedsFor: (runtime: Runtime, turn: number) => any) => Work}
 */
const generation = (folder, first, feedsFor) => async (runtime) => {
  const { Tensor, open } = runtime;
  const [encoder, decoder] = [
    await open(`${folder}/encoder_model.onnx`),
    await open(`${folder}/decoder_model_merged.onnx`),
  ];
  const caches = decoder.inputMetadata.filter(({ name }) => name.startsWith("past_key_values"));
  return async (turn) => {
    const given = feedsFor(runtime, turn);
    const feeds = { encoder_hidden_states: (await encoder.run(given)).last_hidden_state };
    if (given.attention_mask) feeds.encoder_attention_mask = given.attention_mask;
    for (const { name, shape } of caches) feeds[name] = new Tensor("float32", [], [1, shape[1], 0, shape[3]]);
    let [token, logits] = [first, []];
    for (let step = 0; step < STEPS; step++) {
      feeds.input_ids = integers(runtime, [1, 1], () => token);
      feeds.use_cache_branch = new Tensor("bool", [step > 0], [1]);
      const outputs = await decoder.run(feeds);
      for (const { name } of caches)
        if (step === 0 || name.includes("decoder"))
          feeds[name] = outputs[name.replace("past_key_values", "present")];
      logits = outputs.logits.data;
      token = 0;
      for (let id = 1; id < logits.length; id++) if (logits[id] > logits[token]) token = id;
    }
    return logits;
  };
};

/** @type {(lengthOf: (turn: number) => number) => Work} */
const t5 = (lengthOf) =>
  generation("t5-small", 0, (runtime, turn) => ({
    input_ids: integers(runtime, [1, lengthOf(turn)], idAt),
    attention_mask: integers(runtime, [1, lengthOf(turn)], () => 1),
  }));

let audio;

/** @type {Record<string, Work>} */
export const WORKS = {
  "MiniLM, 8 x 64": sentences(8, 64),
  "ResNet-50": image("resnet-50"),
  "ViT-base": image("vit-base-patch16-224"),
  "DINOv2-small": image("dinov2-small"),
  "T5-small, 32 tokens in and 16 out": t5(() => 32),
  "Whisper-tiny, 30 s in and 16 out": generation("whisper-tiny/onnx", 50_258, (runtime) => {
    audio ??= waves(runtime, [1, 80, 3000]);
    return { input_features: audio };
  }),
};

/** These are not in the geometric mean. @type {Record<string, Work>} */
export const FURTHER_WORKS = {
  "MiniLM, 1 x 16": sentences(1, 16),
  "T5-small, a new length each time": t5((turn) => 16 + (turn % 64)),
};
