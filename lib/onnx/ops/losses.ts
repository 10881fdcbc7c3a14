import * as tt from "../../index.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Call } from "../trace/call.js";
import { inFloat } from "./common.js";
import { NUMBER, type Ops, oneOf, op, type ValuesOf } from "./definition.js";
import { gatherElements } from "./indexing.js";

const LOSS = { ignore_index: NUMBER, reduction: oneOf("mean", "none", "sum") };

function negativeLogLikelihood(
  call: Call,
  logs: Tensor,
  { ignore_index, reduction }: ValuesOf<typeof LOSS>,
): Tensor {
  return inFloat(logs, (x) => {
    const counts = call.input(1).notEqual(ignore_index ?? Infinity);
    const targets = tt.where(counts, call.input(1), 0);
    const weights = tt.where(counts, call.optional(2)?.gather(targets) ?? 1, 0).cast(x.dtype);
    const losses = tt.where(
      counts,
      gatherElements(x, targets.unsqueeze(1), 1).squeeze(1).neg().mul(weights),
      0,
    );
    if (reduction === "none") return losses;
    return reduction === "sum" ? losses.sum() : losses.sum().div(weights.sum());
  });
}

export const LOSS_OPS: Ops = {
  NegativeLogLikelihoodLoss: op(3, LOSS, (call, attributes) =>
    negativeLogLikelihood(call, call.input(0), attributes),
  ),
  SoftmaxCrossEntropyLoss: op(3, LOSS, (call, attributes) => {
    const logs = call.input(0).logSoftmax(1);
    return [negativeLogLikelihood(call, logs, attributes), logs];
  }),
};
