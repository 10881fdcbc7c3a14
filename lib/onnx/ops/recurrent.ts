// RNN, GRU and LSTM. Their steps are unrolled.

import * as tt from "../../index.js";
import type { Tensor } from "../../tensor/tensor.js";
import { alongAxis, as, demand, plus, unsupported } from "./common.js";
import {
  type Attributes,
  NUMBER,
  NUMBERS,
  type Op,
  type Ops,
  oneOf,
  op,
  STRINGS,
  type ValuesOf,
} from "./definition.js";

type Activation = (x: Tensor) => Tensor;

const ACTIVATIONS = new Map<string, Activation>([
  ["sigmoid", tt.sigmoid],
  ["tanh", tt.tanh],
  ["relu", tt.relu],
]);

/** One direction's weights. */
interface Cell {
  /** The product of a state and some gates' recurrent weights, with their bias. All the gates by default. */
  recur(state: Tensor, gates?: [number, number]): Tensor;
  readonly activations: readonly Activation[];
  readonly peepholes?: readonly Tensor[];
}

/** From the input's part of each gate and the states, to the next states. The first is the output. */
type Step<Own extends Attributes> = (
  x: Tensor,
  states: Tensor[],
  cell: Cell,
  attributes: ValuesOf<Own>,
) => Tensor[];

const COMMON = {
  activation_alpha: NUMBERS,
  activation_beta: NUMBERS,
  activations: STRINGS,
  clip: NUMBER,
  direction: oneOf("forward", "reverse", "bidirectional"),
  hidden_size: NUMBER,
  layout: 0,
};

function recurrent<Own extends Attributes>(
  defaults: string[],
  states: number,
  own: Own,
  step: Step<Own>,
): Op {
  return op(4 + 2 * states, { ...own, ...COMMON }, (call, given) => {
    const { direction, layout, clip, activations: names } = given as ValuesOf<typeof COMMON>;
    const timeFirst = (x: Tensor): Tensor => (layout ? x.transpose(0, 1) : x);
    const [x, lengths] = [timeFirst(call.input(0)), call.optional(4)];
    const [[steps, batch], [directions, , size]] = [x.shape, call.type(2).shape];
    demand(
      steps > 0 && directions === (direction === "bidirectional" ? 2 : 1),
      "it needs a step, and weights for each direction",
    );
    call.interpreter.spend(steps * directions);

    function run(way: number): Tensor[] {
      const [inputBias, stateBias] = call.optional(3)?.slice(way).split(2) ?? [];
      const recur: Cell["recur"] = (state, gates) => {
        const rows = gates && ([gates[0] * size, gates[1] * size] as const);
        return plus(
          state.matmul(call.input(2).slice(way, rows).transpose(), call.product),
          stateBias?.slice(rows),
        );
      };
      const activations = defaults.map((fallback, i): Activation => {
        const name = names?.[way * defaults.length + i] ?? fallback;
        const activation = ACTIVATIONS.get(name.toLowerCase());
        if (!activation) throw unsupported(`the activation ${name}`);
        // The last of an LSTM's is of the cell, which is not clipped.
        return clip === undefined || i === 2 ? activation : (sum) => activation(sum.clamp(-clip, clip));
      });
      const cell = { recur, activations, peepholes: call.optional(7)?.slice(way).split(3) };
      const gates = plus(x.matmul(call.input(1).slice(way).transpose(), call.product), inputBias);
      const zeros = tt.zeros([batch, size], { dtype: x.dtype, device: x.device });
      let now = Array.from({ length: states }, (_, i) =>
        call.has(5 + i) ? timeFirst(call.input(5 + i)).slice(way) : zeros,
      );
      const outputs = new Array<Tensor>(steps);
      for (let turn = 0; turn < steps; turn++) {
        const time = direction === "reverse" || way === 1 ? steps - 1 - turn : turn;
        const next = step(gates.slice(time), now, cell, given as ValuesOf<Own>);
        const isLive = lengths && alongAxis(lengths, 0, 2).greater(time);
        outputs[time] = isLive ? tt.where(isLive, next[0], 0) : next[0];
        now = next.map((state, i) => (isLive ? tt.where(isLive, state, now[i]) : state));
      }
      return [tt.stack(outputs), ...now];
    }

    const ways = Array.from({ length: directions }, (_, way) => run(way));
    const [y, ...last] = ways[0].map((_, i) =>
      as(
        tt.stack(
          ways.map((results) => results[i]),
          i === 0 ? 1 : 0,
        ),
        x.dtype,
      ),
    );
    return [layout ? y.permute([2, 0, 1, 3]) : y, ...last.map(timeFirst)];
  });
}

export const RECURRENT_OPS: Ops = {
  RNN: recurrent(["tanh"], 1, {}, (x, [h], { recur, activations: [f] }) => [f(x.add(recur(h)))]),
  GRU: recurrent(
    ["sigmoid", "tanh"],
    1,
    { linear_before_reset: 0 },
    (x, [h], { recur, activations: [f, g] }, attributes) => {
      const [ofGates, ofCandidate] = x.split([2 * h.shape[1]], 1);
      const [update, reset] = f(ofGates.add(recur(h, [0, 2]))).split(2, 1);
      const recalled = attributes.linear_before_reset
        ? reset.mul(recur(h, [2, 3]))
        : recur(reset.mul(h), [2, 3]);
      return [
        tt
          .sub(1, update)
          .mul(g(ofCandidate.add(recalled)))
          .add(update.mul(h)),
      ];
    },
  ),
  LSTM: recurrent(
    ["sigmoid", "tanh", "tanh"],
    2,
    { input_forget: 0 },
    (x, [h, c], cell, { input_forget }) => {
      const [f, g, last] = cell.activations;
      const [input, output, forget, candidate] = x.add(cell.recur(h)).split(4, 1);
      const gate = (sum: Tensor, peephole: number, seen: Tensor): Tensor =>
        f(plus(sum, cell.peepholes?.[peephole].mul(seen)));
      const admitted = gate(input, 0, c);
      const next = (input_forget ? tt.sub(1, admitted) : gate(forget, 2, c))
        .mul(c)
        .add(admitted.mul(g(candidate)));
      return [gate(output, 1, next).mul(last(next)), next];
    },
  ),
};
