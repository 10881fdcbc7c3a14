import * as tt from "../../index.js";
import { sizeOf } from "../../ir/shape.js";
import type { Tensor } from "../../tensor/tensor.js";
import { stacked } from "../../tensor/windows.js";
import type { Call } from "../trace/call.js";
import { alongAxis, as, asFloat, axisOf, counting, inFloat, plus } from "./common.js";
import { NUMBER, NUMBERS, type Op, type Ops, oneOf, op, required } from "./definition.js";

type Kind = "layerNorm" | "rmsNorm";

/** Over all the axes from `axis` on. */
function normalized(x: Tensor, kind: Kind, axis: number, epsilon: number): Tensor {
  if (sizeOf(x.shape) === 0) return x;
  if (axis === x.shape.length - 1) return x[kind]({ epsilon });
  return x
    .reshape([...x.shape.slice(0, axis), -1])
    [kind]({ epsilon })
    .reshape(x.shape);
}

/** The mean, and the reciprocal of the divisor. */
function statisticsOf(x: Tensor, kind: Kind, axis: number, epsilon: number): Tensor[] {
  const [axes, options] = [[...x.shape.keys()].slice(axis), { keepDims: true }];
  const spread = kind === "layerNorm" ? x.var(axes, options) : x.mul(x).mean(axes, options);
  return [x.mean(axes, options), spread.add(epsilon).rsqrt()];
}

const layerNorm = (kind: Kind): Op =>
  op(
    kind === "layerNorm" ? 3 : 2,
    { axis: -1, epsilon: 1e-5, stash_type: oneOf(1) },
    (call, { axis, epsilon }) => {
      const [x, scale] = [asFloat(call.input(0)), call.input(1)];
      const from = axisOf(x, axis);
      const y = as(plus(normalized(x, kind, from, epsilon).mul(scale), call.optional(2)), scale.dtype);
      if (!call.wants(1) && !call.wants(2)) return y;
      const statistics = statisticsOf(x, kind, from, epsilon).map((each) => as(each, "f32"));
      return [y, ...statistics.slice(kind === "layerNorm" ? 0 : 1)];
    },
  );

/** The norm of a residual sum. Only a layer norm has a shift, which comes before the bias. */
const skipNorm = (kind: Kind): Op =>
  op(kind === "layerNorm" ? 5 : 4, { epsilon: 1e-12 }, (call, { epsilon }) => {
    const [shift, bias] =
      kind === "layerNorm" ? [call.optional(3), call.optional(4)] : [undefined, call.optional(3)];
    const sum = plus(call.input(0), bias).add(call.input(1));
    const y = inFloat(sum, (x) => x[kind]({ weight: call.input(2), bias: shift, epsilon }));
    return [y, undefined, undefined, sum];
  });

const byChannel = (x: Tensor, values: Tensor): Tensor => alongAxis(values, 1, Math.max(x.shape.length, 2));

function groupNorm(call: Call, groups: number, epsilon: number): Tensor {
  return inFloat(call.input(0), (x) => {
    const [count, channels] = x.shape;
    const y = x.reshape([count, groups, sizeOf(x.shape.slice(1)) / groups]).layerNorm({ epsilon });
    // Before opset 21 there was one of each for a group.
    const [scale, bias] = [1, 2].map((index) => {
      const values = alongAxis(call.input(index), 0, 2);
      return byChannel(x, values.broadcastTo([values.shape[0], channels / values.shape[0]]));
    });
    return y.reshape(x.shape).mul(scale).add(bias);
  });
}

export const NORM_OPS: Ops = {
  BatchNormalization: op(
    5,
    { epsilon: 1e-5, momentum: 0.9, spatial: oneOf(1), training_mode: oneOf(0) },
    async (call, { epsilon }) => {
      const [factor] = await call.derived([1, 4], (own) => [
        asFloat(own.input(1)).mul(asFloat(own.input(4)).add(epsilon).rsqrt()),
      ]);
      return inFloat(call.input(0), (x) =>
        x
          .sub(byChannel(x, call.input(3)))
          .mul(byChannel(x, factor))
          .add(byChannel(x, call.input(2))),
      );
    },
  ),
  GroupNormalization: op(
    3,
    { num_groups: required(NUMBER), epsilon: 1e-5, stash_type: oneOf(1) },
    (call, { num_groups, epsilon }) => groupNorm(call, num_groups, epsilon),
  ),
  InstanceNormalization: op(3, { epsilon: 1e-5 }, (call, { epsilon }) =>
    groupNorm(call, call.type(0).shape[1], epsilon),
  ),
  LayerNormalization: layerNorm("layerNorm"),
  LpNormalization: op(1, { axis: -1, p: oneOf(2, 1) }, (call, { axis, p }) =>
    inFloat(call.input(0), (x) => {
      const length = x.norm(axis, { p, keepDims: true });
      return tt.where(length.equal(0), 0, x.div(length));
    }),
  ),
  LRN: op(
    1,
    { alpha: 1e-4, beta: 0.75, bias: 1, size: required(NUMBER) },
    (call, { alpha, beta, bias, size }) =>
      inFloat(call.input(0), (x) => {
        const [, length] = x.shape;
        const padding = [Math.floor((size - 1) / 2), Math.ceil((size - 1) / 2)] as const;
        const windows = { axis: 1, length, size, stride: 1, dilation: 1, padding, count: length };
        return x.div(
          stacked(x.mul(x), windows, 0)
            .sum(0)
            .mul(alpha / size)
            .add(bias)
            .pow(beta),
        );
      }),
  ),
  MeanVarianceNormalization: op(1, { axes: NUMBERS, epsilon: 1e-9 }, (call, { axes = [0, 2, 3], epsilon }) =>
    inFloat(call.input(0), (x) =>
      x.sub(x.mean(axes, { keepDims: true })).div(x.std(axes, { keepDims: true }).add(epsilon)),
    ),
  ),
  RMSNormalization: layerNorm("rmsNorm"),
  /** onnxruntime's, though it is in ONNX's domain. */
  SimplifiedLayerNormalization: layerNorm("rmsNorm"),

  "com.microsoft.EmbedLayerNormalization": op(
    9,
    { epsilon: 1e-12, mask_index_type: 1 },
    (call, { epsilon }) => {
      const ids = call.input(0);
      const positions = call.optional(8) ?? counting(call, ids.shape[1]);
      const segments = call.has(1) ? call.input(4).gather(call.input(1)) : undefined;
      const sum = plus(call.input(2).gather(ids).add(call.input(3).gather(positions)), segments);
      const y = inFloat(sum, (x) => x.layerNorm({ weight: call.input(5), bias: call.input(6), epsilon }));
      const lengths =
        call.optional(7)?.equal(1).sum(1) ?? tt.zeros([ids.shape[0]], { dtype: "i32", device: call.device });
      return [y, lengths, sum];
    },
  ),
  "com.microsoft.SkipLayerNormalization": skipNorm("layerNorm"),
  "com.microsoft.SkipSimplifiedLayerNormalization": skipNorm("rmsNorm"),
};
