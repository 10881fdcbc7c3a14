// The table of ONNX's ops. Each is written with ops of ours, and so runs on every device.

import { ACTIVATION_OPS } from "./activations.js";
import { ATTENTION_OPS } from "./attention.js";
import { CONTROL_OPS } from "./control.js";
import type { Op } from "./definition.js";
import { ELEMENTWISE_OPS } from "./elementwise.js";
import { FUSED_ATTENTION_OPS } from "./fused-attention.js";
import { IMAGE_OPS } from "./images.js";
import { INDEXING_OPS } from "./indexing.js";
import { LOSS_OPS } from "./losses.js";
import { MOVEMENT_OPS } from "./movement.js";
import { NORM_OPS } from "./norms.js";
import { PRODUCT_OPS } from "./products.js";
import { QUANTIZED_OPS } from "./quantized.js";
import { RECURRENT_OPS } from "./recurrent.js";
import { REDUCTION_OPS } from "./reductions.js";
import { SELECTION_OPS } from "./selection.js";
import { SIGNAL_OPS } from "./signals.js";
import { SOURCE_OPS } from "./sources.js";
import { WINDOW_OPS } from "./windows.js";

/** For each domain, its oldest and newest versions. A later one may give an op another meaning. */
export const OPSETS: Readonly<Record<string, readonly [number, number]>> = {
  "": [7, 29],
  "com.microsoft": [1, 1],
};

export const OPS: ReadonlyMap<string, Op> = new Map(
  Object.entries({
    ...ACTIVATION_OPS,
    ...ATTENTION_OPS,
    ...CONTROL_OPS,
    ...ELEMENTWISE_OPS,
    ...FUSED_ATTENTION_OPS,
    ...IMAGE_OPS,
    ...INDEXING_OPS,
    ...LOSS_OPS,
    ...MOVEMENT_OPS,
    ...NORM_OPS,
    ...PRODUCT_OPS,
    ...QUANTIZED_OPS,
    ...RECURRENT_OPS,
    ...REDUCTION_OPS,
    ...SELECTION_OPS,
    ...SIGNAL_OPS,
    ...SOURCE_OPS,
    ...WINDOW_OPS,
  }),
);
