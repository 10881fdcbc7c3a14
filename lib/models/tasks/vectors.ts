// From what an embedder's head gives to the vector that its caller gets.

/** What a model's files say of its vectors. */
export interface VectorFacts {
  /** What its head gives. */
  readonly fullDimensions: number;
  readonly dimensions: number;
  readonly normalizes: boolean;
}

export interface VectorOptions {
  /** Whether each vector has a length of 1. By default, as the model's files say. */
  readonly normalize?: boolean;
  /** Keeps only so many of each vector's first elements, before it is normalized. It suits a Matryoshka model. */
  readonly dimensions?: number;
}

/** The least length that PyTorch divides by. */
const TINY = 1e-12;

function toUnitLength(vector: Float32Array): Float32Array {
  let squares = 0;
  for (let i = 0; i < vector.length; i++) squares += vector[i] * vector[i];
  const length = Math.max(Math.sqrt(squares), TINY);
  for (let i = 0; i < vector.length; i++) vector[i] /= length;
  return vector;
}

/** It may change `raw`. sentence-transformers cuts to the `truncate_dim` of a model's files last, and so does this. */
export function finishVector(
  raw: Float32Array,
  facts: VectorFacts,
  { normalize, dimensions }: VectorOptions,
): Float32Array {
  const cut = (vector: Float32Array, length: number): Float32Array =>
    length < vector.length ? vector.slice(0, length) : vector;
  if (normalize === undefined && dimensions === undefined)
    return cut(facts.normalizes ? toUnitLength(raw) : raw, facts.dimensions);
  const vector = cut(raw, dimensions ?? facts.dimensions);
  return (normalize ?? facts.normalizes) ? toUnitLength(vector) : vector;
}
