// Tiny models with seeded random weights, as Hugging Face would store them. They need no download.
// `node test/models/tiny.js FOLDER` writes them all, for scripts/record-models.py.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { openDevice, saveSafetensors, tensor } from "tenstile";
import { bytes, wordPieces } from "./tiny-tokenizers.js";

const [WIDTH, INNER, HEADS, LAYERS, VOCABULARY] = [64, 96, 4, 2, 260];

const weight = (name, ...shape) => [[`${name}.weight`, shape]];
const linear = (name, outputs, inputs) => [...weight(name, outputs, inputs), [`${name}.bias`, [outputs]]];
const convolution = (name, inputs, outputs) => [
  ...weight(name, inputs, outputs),
  [`${name}.bias`, [outputs]],
];
const norm = (name) => [...weight(name, WIDTH), [`${name}.bias`, [WIDTH]]];
const within = (prefix, shapes) => shapes.map(([name, shape]) => [prefix + name, shape]);
const layers = (prefix, shapes) =>
  Array.from({ length: LAYERS }, (_, i) => within(`${prefix}.${i}.`, shapes)).flat();

const embeddings = (positions) => [
  ...weight("embeddings.word_embeddings", VOCABULARY, WIDTH),
  ...weight("embeddings.position_embeddings", positions, WIDTH),
  ...norm("embeddings.LayerNorm"),
];

const FEED_FORWARD = [
  ...linear("intermediate.dense", INNER, WIDTH),
  ...linear("output.dense", WIDTH, INNER),
  ...norm("output.LayerNorm"),
];

function bert(type, positions, types) {
  const square = ["self.query", "self.key", "self.value", "output.dense"];
  const layer = [
    ...square.flatMap((name) => linear(`attention.${name}`, WIDTH, WIDTH)),
    ...norm("attention.output.LayerNorm"),
    ...FEED_FORWARD,
  ];
  return {
    "config.json": {
      model_type: type,
      vocab_size: VOCABULARY,
      hidden_size: WIDTH,
      intermediate_size: INNER,
      num_hidden_layers: LAYERS,
      num_attention_heads: HEADS,
      max_position_embeddings: positions,
      type_vocab_size: types,
    },
    "tokenizer.json": type === "bert" ? wordPieces() : bytes({ isWrapped: true }),
    "tokenizer_config.json": { model_max_length: 64 },
    shapes: [
      ...embeddings(positions),
      ...weight("embeddings.token_type_embeddings", types, WIDTH),
      ...layers("encoder.layer", layer),
    ],
  };
}

const BERT = bert("bert", 64, 2);
const ROBERTA = bert("roberta", 66, 1);

const DISTILBERT = {
  ...BERT,
  "config.json": {
    model_type: "distilbert",
    vocab_size: VOCABULARY,
    dim: WIDTH,
    hidden_dim: INNER,
    n_layers: LAYERS,
    n_heads: HEADS,
    max_position_embeddings: 64,
  },
  shapes: [
    ...embeddings(64),
    ...layers("transformer.layer", [
      ...["q", "k", "v", "out"].flatMap((name) => linear(`attention.${name}_lin`, WIDTH, WIDTH)),
      ...norm("sa_layer_norm"),
      ...linear("ffn.lin1", INNER, WIDTH),
      ...linear("ffn.lin2", WIDTH, INNER),
      ...norm("output_layer_norm"),
    ]),
  ],
};

function embedder(base, poolings, { normalizes = false, maxLength = 64 } = {}) {
  const modules = [
    ["Transformer", ""],
    ["Pooling", "1_Pooling"],
    ["Normalize", "2_Normalize"],
  ].map(([type, path], idx) => ({ idx, name: `${idx}`, path, type: `sentence_transformers.models.${type}` }));
  return {
    ...base,
    "modules.json": normalizes ? modules : modules.slice(0, 2),
    "sentence_bert_config.json": { max_seq_length: maxLength },
    "1_Pooling/config.json": {
      word_embedding_dimension: WIDTH,
      pooling_mode_mean_tokens: false,
      ...Object.fromEntries(poolings.map((mode) => [`pooling_mode_${mode}`, true])),
    },
  };
}

function reranker(base, family, hidden, output) {
  const architectures = [`${family}ForSequenceClassification`];
  return {
    ...base,
    "config.json": { ...base["config.json"], architectures, id2label: { 0: "relevant" } },
    shapes: [
      ...within(`${family.toLowerCase()}.`, base.shapes),
      ...linear(hidden, WIDTH, WIDTH),
      ...linear(output, 1, WIDTH),
    ],
  };
}

/** With another head than the base model's. `prefix` is what that puts before the base's names. */
function headed(base, architecture, prefix, head, config = {}) {
  return {
    ...base,
    "config.json": { ...base["config.json"], architectures: [architecture], ...config },
    shapes: [...within(prefix, base.shapes), ...head],
  };
}

const labelled = (...labels) => ({ id2label: { ...labels } });
const TAGS = labelled("O", "B-PER", "I-PER", "B-LOC", "I-LOC");

const MPNET = {
  ...BERT,
  "config.json": { ...BERT["config.json"], model_type: "mpnet", max_position_embeddings: 66 },
  "tokenizer_config.json": { model_max_length: 64, tokenizer_class: "BertTokenizer" },
  shapes: [
    ...embeddings(66),
    ...weight("encoder.relative_attention_bias", 32, HEADS),
    ...layers("encoder.layer", [
      ...[..."qkvo"].flatMap((name) => linear(`attention.attn.${name}`, WIDTH, WIDTH)),
      ...norm("attention.LayerNorm"),
      ...FEED_FORWARD,
    ]),
  ],
};

const MODERNBERT = {
  ...BERT,
  "config.json": {
    ...BERT["config.json"],
    ...{ model_type: "modernbert", local_attention: 10, global_attn_every_n_layers: 2, local_rope_theta: 50 },
    ...{ pad_token_id: 0, classifier_pooling: "mean" },
  },
  "tokenizer_config.json": {
    ...MPNET["tokenizer_config.json"],
    model_input_names: ["input_ids", "attention_mask"],
  },
  shapes: [
    ...weight("embeddings.tok_embeddings", VOCABULARY, WIDTH),
    ...["embeddings.norm", "layers.1.attn_norm", "final_norm"].flatMap((name) => weight(name, WIDTH)),
    ...layers("layers", [
      ...weight("attn.Wqkv", 3 * WIDTH, WIDTH),
      ...weight("attn.Wo", WIDTH, WIDTH),
      ...weight("mlp_norm", WIDTH),
      ...weight("mlp.Wi", 2 * INNER, WIDTH),
      ...weight("mlp.Wo", WIDTH, INNER),
    ]),
  ],
};
const modernHead = (labels) => [
  ...weight("head.dense", WIDTH, WIDTH),
  ...weight("head.norm", WIDTH),
  ...linear("classifier", labels, WIDTH),
];

/** With a Dense module, named prompts and a `truncate_dim`. */
function projecting(base) {
  const plain = embedder(base, ["mean_tokens"], { normalizes: true });
  const dense = { path: "2_Dense", type: "sentence_transformers.models.Dense" };
  return {
    ...plain,
    "modules.json": plain["modules.json"]
      .toSpliced(2, 0, dense)
      .map((module, idx) => ({ ...module, idx, name: `${idx}` })),
    "2_Dense/config.json": { in_features: WIDTH, out_features: 48 },
    "2_Dense/shapes": linear("linear", 48, WIDTH),
    "config_sentence_transformers.json": { prompts: { query: "query: " }, truncate_dim: 40 },
  };
}

const DECODER = { vocab_size: VOCABULARY, bos_token_id: 0, eos_token_id: 2 };

const GPT2 = {
  "config.json": {
    ...DECODER,
    model_type: "gpt2",
    architectures: ["GPT2LMHeadModel"],
    n_embd: WIDTH,
    n_inner: INNER,
    n_layer: LAYERS,
    n_head: HEADS,
    n_positions: 600,
  },
  "tokenizer.json": bytes({ isWrapped: false }),
  shapes: within("transformer.", [
    ...weight("wte", VOCABULARY, WIDTH),
    ...weight("wpe", 600, WIDTH),
    ...layers("h", [
      ...norm("ln_1"),
      ...convolution("attn.c_attn", WIDTH, 3 * WIDTH),
      ...convolution("attn.c_proj", WIDTH, WIDTH),
      ...norm("ln_2"),
      ...convolution("mlp.c_fc", WIDTH, INNER),
      ...convolution("mlp.c_proj", INNER, WIDTH),
    ]),
    ...norm("ln_f"),
  ]),
};

const CHAT_TEMPLATE =
  "{% for message in messages %}{{ bos_token }}{{ message.role }}: {{ message.content }}{{ eos_token }}{% endfor %}" +
  "{% if add_generation_prompt %}{{ bos_token }}assistant:{% endif %}";

/** `change` edits the weights of a layer. */
function llama(options, dense = weight, change = (shapes) => shapes) {
  const depth = options.head_dim ?? WIDTH / HEADS;
  const keyWidth = options.num_key_value_heads * depth;
  const layer = [
    ...weight("input_layernorm", WIDTH),
    ...dense("self_attn.q_proj", HEADS * depth, WIDTH),
    ...dense("self_attn.k_proj", keyWidth, WIDTH),
    ...dense("self_attn.v_proj", keyWidth, WIDTH),
    ...dense("self_attn.o_proj", WIDTH, HEADS * depth),
    ...weight("post_attention_layernorm", WIDTH),
    ...dense("mlp.gate_proj", INNER, WIDTH),
    ...dense("mlp.up_proj", INNER, WIDTH),
    ...dense("mlp.down_proj", WIDTH, INNER),
  ];
  return {
    "config.json": {
      ...DECODER,
      model_type: "llama",
      architectures: ["LlamaForCausalLM"],
      hidden_size: WIDTH,
      intermediate_size: INNER,
      num_hidden_layers: LAYERS,
      num_attention_heads: HEADS,
      max_position_embeddings: 600,
      ...options,
    },
    "tokenizer.json": bytes({ isWrapped: false }),
    "tokenizer_config.json": { bos_token: "<s>", eos_token: "</s>", chat_template: CHAT_TEMPLATE },
    shapes: [
      ...weight("model.embed_tokens", VOCABULARY, WIDTH),
      ...layers("model.layers", change(layer)),
      ...weight("model.norm", WIDTH),
      ...weight("lm_head", VOCABULARY, WIDTH),
    ],
  };
}

function descendant(model_type, name, options, change) {
  const config = {
    model_type,
    architectures: [`${name}ForCausalLM`],
    num_key_value_heads: 2,
    pad_token_id: 1,
    ...options,
  };
  const model = llama(config, weight, change);
  const settings = { ...model["tokenizer_config.json"], tokenizer_class: "PreTrainedTokenizerFast" };
  return { ...model, "tokenizer_config.json": settings };
}

const qkNorms = (depth) => ["q", "k"].flatMap((name) => weight(`self_attn.${name}_norm`, depth));
const postNorms = ["pre", "post"].flatMap((name) => weight(`${name}_feedforward_layernorm`, WIDTH));
const withQkvBiases = (shapes) => [
  ...shapes,
  ...shapes
    .filter(([name]) => /[qkv]_proj/.test(name))
    .map(([name, [rows]]) => [name.replace("weight", "bias"), [rows]]),
];
const joined = (shapes) => [
  ...shapes.filter(([name]) => !/([qkv]|gate|up)_proj/.test(name)),
  ...weight("self_attn.qkv_proj", 2 * WIDTH, WIDTH),
  ...weight("mlp.gate_up_proj", 2 * INNER, WIDTH),
];
const factors = (count, step) => Array.from({ length: count }, (_, pair) => 1 + pair * step);
const GEMMA = { head_dim: 32, query_pre_attn_scalar: 20, sliding_window: 11, tie_word_embeddings: false };

/** Their windows and original contexts are shorter than the prompts. */
export const DESCENDANTS = {
  mistral: descendant("mistral", "Mistral", { sliding_window: 9 }),
  qwen2: descendant(
    "qwen2",
    "Qwen2",
    { use_sliding_window: true, sliding_window: 40, max_window_layers: 1 },
    withQkvBiases,
  ),
  qwen3: descendant(
    "qwen3",
    "Qwen3",
    {
      head_dim: 32,
      sliding_window: 5,
      rope_scaling: { rope_type: "yarn", factor: 4, original_max_position_embeddings: 150 },
    },
    (shapes) => [...shapes, ...qkNorms(32)],
  ),
  gemma2: descendant(
    "gemma2",
    "Gemma2",
    { ...GEMMA, attn_logit_softcapping: 2.5, final_logit_softcapping: 4.5 },
    (shapes) => [...shapes, ...postNorms],
  ),
  gemma3: descendant(
    "gemma3_text",
    "Gemma3",
    {
      ...GEMMA,
      sliding_window_pattern: 2,
      rope_local_base_freq: 100,
      rope_scaling: { rope_type: "linear", factor: 8 },
    },
    (shapes) => [...shapes, ...postNorms, ...qkNorms(32)],
  ),
  phi3: descendant(
    "phi3",
    "Phi3",
    {
      sliding_window: 100,
      partial_rotary_factor: 0.75,
      original_max_position_embeddings: 40,
      rope_scaling: { type: "longrope", short_factor: factors(6, 0.1), long_factor: factors(6, 2) },
    },
    joined,
  ),
};

const LLAMA3_SCALING = {
  rope_type: "llama3",
  factor: 8,
  low_freq_factor: 1,
  high_freq_factor: 4,
  original_max_position_embeddings: 128,
};

export const TINY_MODELS = {
  bert: embedder(BERT, ["mean_tokens"], { normalizes: true, maxLength: 48 }),
  "bert-poolings": embedder(BERT, ["cls_token", "max_tokens", "mean_sqrt_len_tokens", "lasttoken"]),
  distilbert: DISTILBERT,
  roberta: embedder(ROBERTA, ["cls_token"]),
  mpnet: projecting(MPNET),
  modernbert: embedder(MODERNBERT, ["mean_tokens"]),
  "bert-classifier": headed(
    BERT,
    "BertForSequenceClassification",
    "bert.",
    [...linear("bert.pooler.dense", WIDTH, WIDTH), ...linear("classifier", 3, WIDTH)],
    labelled("bad", "fair", "good"),
  ),
  "modernbert-classifier": headed(
    MODERNBERT,
    "ModernBertForSequenceClassification",
    "model.",
    modernHead(3),
    { ...labelled("news", "sport", "art"), problem_type: "multi_label_classification" },
  ),
  "bert-tagger": headed(BERT, "BertForTokenClassification", "bert.", linear("classifier", 5, WIDTH), TAGS),
  "modernbert-tagger": headed(MODERNBERT, "ModernBertForTokenClassification", "model.", modernHead(5), TAGS),
  "bert-answerer": headed(BERT, "BertForQuestionAnswering", "bert.", linear("qa_outputs", 2, WIDTH)),
  "bert-reranker": reranker(BERT, "Bert", "bert.pooler.dense", "classifier"),
  "distilbert-reranker": reranker(DISTILBERT, "DistilBert", "pre_classifier", "classifier"),
  "roberta-reranker": reranker(ROBERTA, "Roberta", "classifier.dense", "classifier.out_proj"),
  gpt2: GPT2,
  llama: llama({ num_key_value_heads: 2 }),
  "llama-3": llama({ num_key_value_heads: 1, head_dim: 64, rope_theta: 500, rope_scaling: LLAMA3_SCALING }),
  "llama-biased": llama(
    {
      num_key_value_heads: 4,
      attention_bias: true,
      mlp_bias: true,
      rope_scaling: { type: "linear", factor: 2 },
    },
    linear,
  ),
  ...DESCENDANTS,
};

/** Scales lie near 1, and the rest near 0 but large enough that attention is far from even. */
function randomWeights(shapes, device) {
  let state = 1;
  const random = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647 - 0.5;
  };
  return Object.fromEntries(
    shapes.map(([name, shape]) => {
      const center = shape.length === 1 && name.endsWith(".weight") ? 1 : 0;
      const values = Float32Array.from({ length: shape[0] * (shape[1] ?? 1) }, () => center + random() / 2);
      return [name, tensor(values, { shape, device })];
    }),
  );
}

/** By the list of shapes. Most tests change only a model's settings, and saving flushes the disk. */
const checkpoints = new WeakMap();

async function checkpointOf(shapes) {
  if (!checkpoints.has(shapes)) {
    const [device, path] = [await openDevice("cpu"), join(scratchFolder(), "weights")];
    await saveSafetensors(path, randomWeights(shapes, device));
    await device.close();
    checkpoints.set(shapes, readFileSync(path));
  }
  return checkpoints.get(shapes);
}

/** `files` maps names to JSON values, or to strings that are written as they are. An undefined one is left out. */
export async function writeModel(folder, files) {
  for (const [name, contents] of Object.entries(files)) {
    if (contents === undefined) continue;
    const isWeights = /(^|\/)shapes$/.test(name);
    const path = join(folder, isWeights ? name.replace(/shapes$/, "model.safetensors") : name);
    mkdirSync(dirname(path), { recursive: true });
    // ext4 flushes a file that is overwritten.
    rmSync(path, { force: true });
    if (isWeights) writeFileSync(path, await checkpointOf(contents));
    else writeFileSync(path, typeof contents === "string" ? contents : JSON.stringify(contents));
  }
  return folder;
}

let scratch;

/** A new folder that lasts until the process ends. */
export function scratchFolder() {
  if (!scratch) {
    scratch = mkdtempSync(join(tmpdir(), "tenstile-models-"));
    process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
  }
  return mkdtempSync(join(scratch, "model-"));
}

/** Resolves to a new folder with one of TINY_MODELS. `config` changes its config.json, and `files` replaces files. */
export function tinyModel(name, config = {}, files = {}) {
  const model = TINY_MODELS[name];
  return writeModel(scratchFolder(), {
    ...model,
    "config.json": { ...model["config.json"], ...config },
    ...files,
  });
}

/** The tiny Llama, with no end token in any of its files. */
export const endlessModel = () =>
  tinyModel("llama", { eos_token_id: null }, { "tokenizer_config.json": { chat_template: CHAT_TEMPLATE } });

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [name, model] of Object.entries(TINY_MODELS))
    await writeModel(join(process.argv[2], name), model);
}
