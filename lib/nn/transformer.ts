import type { Tensor } from "../index.js";
import type { Attend } from "./attention.js";
import type { Layer } from "./layer.js";

export type TransformerLayer = (x: Tensor, attend: Attend) => Tensor;

interface Parts {
  readonly attention: TransformerLayer;
  readonly attentionNorm: Layer;
  readonly mlp: Layer;
  readonly mlpNorm: Layer;
}

/** Normalizes each residual sum, as the first transformer and BERT do. */
export function postNormLayer({ attention, attentionNorm, mlp, mlpNorm }: Parts): TransformerLayer {
  return (x, attend) => {
    const h = attentionNorm(attention(x, attend).add(x));
    return mlpNorm(mlp(h).add(h));
  };
}

/** Normalizes what goes into each block and leaves the residual stream alone, as GPT-2 and Llama do. */
export function preNormLayer({ attentionNorm, attention, mlpNorm, mlp }: Parts): TransformerLayer {
  return (x, attend) => {
    const h = attention(attentionNorm(x), attend).add(x);
    return mlp(mlpNorm(h)).add(h);
  };
}

/** Normalizes what comes out of each block as well, as Gemma 2 does. */
export function sandwichNormLayer({
  attention,
  afterAttention,
  mlp,
  afterMlp,
  ...norms
}: Parts & { readonly afterAttention: Layer; readonly afterMlp: Layer }): TransformerLayer {
  return preNormLayer({
    ...norms,
    attention: (x, attend) => afterAttention(attention(x, attend)),
    mlp: (x) => afterMlp(mlp(x)),
  });
}
