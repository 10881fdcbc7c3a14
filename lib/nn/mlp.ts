import type { Layer } from "./layer.js";

interface Mlp {
  readonly up: Layer;
  readonly activation: Layer;
  readonly down: Layer;
}

export function mlp({ up, activation, down }: Mlp): Layer {
  return (x) => down(activation(up(x)).cast(x.dtype));
}

/** SwiGLU with SiLU, and GeGLU with GELU. */
export function gatedMlp({ gate, up, activation, down }: Mlp & { readonly gate: Layer }): Layer {
  return (x) => down(activation(gate(x)).mul(up(x)).cast(x.dtype));
}

/** The same, where `up` gives the gate and then the rest side by side. */
export function joinedGatedMlp({ up, activation, down }: Mlp): Layer {
  return (x) => {
    const [gate, rest] = up(x).split(2, 1);
    return down(activation(gate).mul(rest).cast(x.dtype));
  };
}
