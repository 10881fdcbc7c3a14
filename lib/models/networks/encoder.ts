import { attention, type Tensor } from "../../index.js";
import type { Weights } from "../files/weights.js";
import type { EncoderSpec } from "./encoder-families.js";
import {
  eachLayer,
  type Layer,
  layerNorm,
  linear,
  MATRIX_UNIT,
  mergeHeads,
  rowsOf,
  splitHeads,
} from "./layers.js";

/** Sequences laid end to end. Each tensor has one i32 for each token. */
export type Packed = {
  readonly ids: Tensor;
  readonly positions: Tensor;
  readonly types: Tensor;
  /** Where the token's own sequence starts and ends. It attends to nothing else. */
  readonly keyStart: Tensor;
  readonly keyEnd: Tensor;
};

/** Gives the last layer's state for each token. */
export type Encoder = (packed: Packed) => Tensor;

export function buildEncoder(spec: EncoderSpec, weights: Weights): Encoder {
  weights.rename(/^(bert|roberta|distilbert)\./, "");
  weights.rename(/\.gamma$/, ".weight");
  weights.rename(/\.beta$/, ".bias");
  const embed = buildEmbeddings(spec, weights);
  const layers = eachLayer(spec.layers, (index) =>
    buildLayer(spec, weights, `${spec.names.layers}.${index}`),
  );
  weights.refuseUnused(/^(encoder|transformer)\./);
  return (packed) => layers.reduce((x, layer) => layer(x, packed), embed(packed));
}

/** From the state of a sequence's first token to its one logit. */
export function buildClassifier({ width, classifier }: EncoderSpec, weights: Weights): Layer {
  const hidden = linear(weights, width, { [classifier.hidden]: width });
  const output = linear(weights, width, { [classifier.output]: 1 });
  return (x) => output(classifier.activation(hidden(x)));
}

function buildEmbeddings(spec: EncoderSpec, weights: Weights): Encoder {
  const table = (name: string, rows: number): Tensor =>
    weights.take(`embeddings.${name}_embeddings.weight`, [rows, spec.width]);
  const words = table("word", spec.vocabulary);
  const places = table("position", spec.positions);
  const kinds = spec.types > 0 ? table("token_type", spec.types) : undefined;
  const normalize = layerNorm(weights, "embeddings.LayerNorm", spec.width, spec.epsilon);
  return ({ ids, positions, types }) => {
    const sum = rowsOf(words, ids).add(rowsOf(places, positions));
    return normalize(kinds ? sum.add(rowsOf(kinds, types)) : sum);
  };
}

function buildLayer(
  spec: EncoderSpec,
  weights: Weights,
  prefix: string,
): (x: Tensor, packed: Packed) => Tensor {
  const { width, innerWidth, heads, epsilon, activation, names } = spec;
  const dense = (inputs: number, outputs: number, ...parts: string[]): Layer =>
    linear(weights, inputs, Object.fromEntries(parts.map((part) => [`${prefix}.${part}`, outputs])));
  const project = dense(width, width, ...names.projections);
  const combine = dense(width, width, names.attended);
  const normalizeAttended = layerNorm(weights, `${prefix}.${names.attendedNorm}`, width, epsilon);
  const up = dense(width, innerWidth, names.up);
  const down = dense(innerWidth, width, names.down);
  const normalizeOutput = layerNorm(weights, `${prefix}.${names.outputNorm}`, width, epsilon);

  return (x, { keyStart, keyEnd }) => {
    const [q, k, v] = splitHeads(project(x), heads);
    const attended = normalizeAttended(
      combine(mergeHeads(attention(q, k, v, { ...MATRIX_UNIT, keyStart, keyEnd }))).add(x),
    );
    return normalizeOutput(down(activation(up(attended))).add(attended));
  };
}
