// A network, and the share of it that one chip runs.

import { type Device, fromBytes, type Tensor } from "../index.js";
import type { Layer } from "./layer.js";
import type { Weights } from "./weights.js";

export interface Network<Input> {
  /** Gives the first state of each token. */
  embed(input: Input): Tensor;
  /** Each works only when it is called, so a stage pays for no other's. */
  layers(input: Input): readonly Layer[];
}

/** The layers from `first` up to `end`. The first stage also embeds, and the last has the head. */
export interface Stage<Built> extends Pick<Weights, "device" | "activationDtype" | "precision"> {
  readonly first: number;
  readonly end: number;
  /** Only this stage's weights are loaded. */
  readonly network: Built;
}

/** `states` are those of the stage before, if there is one. */
export function forward<Input>(
  { network, first, end }: Stage<Network<Input>>,
  input: Input,
  states?: Tensor,
): Tensor {
  return network
    .layers(input)
    .slice(first, end)
    .reduce((x, layer) => layer(x), states ?? network.embed(input));
}

/** Computes and fetches the states in one turn of their device, which is then free for the next batch. Disposes them. */
export async function handOver(states: Tensor, device: Device): Promise<Tensor> {
  try {
    return fromBytes(await states.bytes(), { dtype: states.dtype, shape: states.shape, device });
  } finally {
    states.dispose();
  }
}
