import type { Config } from "../hub/config.js";
import { expected } from "../support/errors.js";

const [SLIDING, FULL] = ["sliding_attention", "full_attention"];

/** Gives a layer's sliding window, if it has one. `slides` is the family's rule for a file with no `layer_types`. */
export function readWindows(
  config: Config,
  window: number | undefined,
  slides: (layer: number) => boolean,
): (layer: number) => number | undefined {
  if (!config.has("layer_types")) return (layer) => (slides(layer) ? window : undefined);
  const types = config.strings("layer_types");
  const other = types.find((type) => type !== SLIDING && type !== FULL);
  if (other !== undefined) throw config.unsupported("layer_types", other, [SLIDING, FULL]);
  if (types.length !== config.count("num_hidden_layers"))
    throw expected(config.where, "one of layer_types for each layer", types.length, "INVALID_FILE");
  return (layer) => (types[layer] === SLIDING ? window : undefined);
}
