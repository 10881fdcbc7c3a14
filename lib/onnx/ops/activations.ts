import * as tt from "../../index.js";
import { ACTIVATIONS } from "../../nn/activations.js";
import type { Tensor } from "../../tensor/tensor.js";
import { alongAxis, as, asMatrix, axisOf, counting, inFloat, plus } from "./common.js";
import { type Attributes, NUMBER, type Op, type Ops, oneOf, op, type ValuesOf } from "./definition.js";

const activation = <Own extends Attributes>(
  attributes: Own,
  fn: (x: Tensor, values: ValuesOf<Own>) => Tensor,
): Op => op(1, attributes, (call, values) => inFloat(call.input(0), (x) => fn(x, values)));

/** The activation of its first input, times its second. */
const gated = <Own extends Attributes>(
  attributes: Own,
  fn: (x: Tensor, values: ValuesOf<Own>) => Tensor,
): Op => op(2, attributes, (call, values) => inFloat(call.input(0), (x) => fn(x, values).mul(call.input(1))));

/** The activation of the sum of its inputs. */
const biased = (fn: (x: Tensor) => Tensor): Op =>
  op(2, {}, (call) => inFloat(call.input(0), (x) => fn(plus(x, call.optional(1)))));

/** Before opset 13 it took all the axes from `axis` on as one. */
const alongRows = (fn: (x: Tensor, axis: number) => Tensor): Op =>
  op(1, { axis: NUMBER }, (call, { axis }) => {
    const x = call.input(0);
    const along = axisOf(x, axis ?? (call.node.opset < 13 ? 1 : -1));
    const isAlone = call.node.opset >= 13 || along === x.shape.length - 1;
    return isAlone ? fn(x, along) : fn(asMatrix(x, along), 1).reshape(x.shape);
  });

const APPROXIMATE = { approximate: oneOf("none", "tanh") };
const gelu = (x: Tensor, { approximate }: ValuesOf<typeof APPROXIMATE>): Tensor =>
  approximate === "tanh" ? ACTIVATIONS.gelu_new(x) : x.gelu();
const swish = (x: Tensor, { alpha }: { alpha: number }): Tensor =>
  alpha === 1 ? x.silu() : x.mul(x.mul(alpha).sigmoid());
const hardSigmoid = (x: Tensor, alpha: number, beta: number): Tensor => x.mul(alpha).add(beta).clamp(0, 1);
const softplus = (x: Tensor): Tensor => x.relu().add(x.abs().neg().exp().log1p());
const elu = (x: Tensor, alpha: number): Tensor => tt.where(x.less(0), x.expm1().mul(alpha), x);

export const ACTIVATION_OPS: Ops = {
  Celu: activation({ alpha: 1 }, (x, { alpha }) => tt.where(x.less(0), x.div(alpha).expm1().mul(alpha), x)),
  Elu: activation({ alpha: 1 }, (x, { alpha }) => elu(x, alpha)),
  GeGLU: gated(APPROXIMATE, gelu),
  Gelu: activation(APPROXIMATE, gelu),
  HardSigmoid: activation({ alpha: 0.2, beta: 0.5 }, (x, { alpha, beta }) => hardSigmoid(x, alpha, beta)),
  HardSwish: activation({}, (x) => x.mul(hardSigmoid(x, 1 / 6, 0.5))),
  LeakyRelu: activation({ alpha: 0.01 }, (x, { alpha }) => tt.where(x.less(0), x.mul(alpha), x)),
  Mish: activation({}, (x) => x.mul(softplus(x).tanh())),
  PRelu: op(2, {}, (call) =>
    tt.where(call.input(0).less(0), call.input(0).mul(call.input(1)), call.input(0)),
  ),
  Relu: op(1, {}, (call) => call.input(0).relu()),
  Selu: activation({ alpha: 1.6732632423543772, gamma: 1.0507009873554805 }, (x, { alpha, gamma }) =>
    elu(x, alpha).mul(gamma),
  ),
  Shrink: activation({ bias: 0, lambd: 0.5 }, (x, { bias, lambd }) =>
    tt.where(x.less(-lambd), x.add(bias), tt.where(x.greater(lambd), x.sub(bias), 0)),
  ),
  Sigmoid: activation({}, (x) => x.sigmoid()),
  Softplus: activation({}, softplus),
  Softsign: activation({}, (x) => x.div(x.abs().add(1))),
  SwiGLU: gated({ alpha: 1 }, swish),
  Swish: activation({ alpha: 1 }, swish),
  Tanh: activation({}, (x) => x.tanh()),
  ThresholdedRelu: activation({ alpha: 1 }, (x, { alpha }) => tt.where(x.greater(alpha), x, 0)),

  Softmax: alongRows(tt.softmax),
  LogSoftmax: alongRows(tt.logSoftmax),
  Hardmax: alongRows((x, axis) => {
    const places = alongAxis(counting(x, x.shape[axis]), axis, x.shape.length);
    return as(x.argmax(axis, { keepDims: true }).equal(places), x.dtype);
  }),

  "com.microsoft.BiasGelu": biased(ACTIVATIONS.gelu),
  "com.microsoft.FastGelu": biased(ACTIVATIONS.gelu_new),
  "com.microsoft.Gelu": activation({}, ACTIVATIONS.gelu),
  "com.microsoft.QuickGelu": activation({ alpha: 1.702 }, swish),
};
