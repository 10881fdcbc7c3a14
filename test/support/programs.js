// Programs that a list of numbers chooses, step by step.
import * as tt from "tenstile";
import { expectElements, randomTensor } from "./compare.js";

const LENGTHS = [1, 2, 3, 5, 1, 2, 4, 33];
const DTYPES = ["f32", "bf16", "f16", "i32", "u32", "i8", "u8", "i16", "f64", "i64", "f32", "bf16"];
const MOST_ELEMENTS = 4000;

const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

class Chooser {
  constructor(list) {
    this.list = [...list];
  }

  get isDone() {
    return this.list.length === 0;
  }

  below(count) {
    return (this.list.pop() ?? 0) % count;
  }

  among(items) {
    return items[this.below(items.length)];
  }

  /** Mostly the latest, so that programs grow deep and not only wide. */
  recent(items) {
    return this.below(3) === 0 ? this.among(items) : items.at(-1);
  }

  shape() {
    const shape = Array.from({ length: this.below(5) }, () => this.among(LENGTHS));
    return sizeOf(shape) > MOST_ELEMENTS ? shape.slice(2) : shape;
  }

  broadcastingTo(shape) {
    return shape.map((length) => (this.below(3) === 0 ? 1 : length)).slice(this.below(2));
  }

  range(length) {
    const bound = () => this.among([null, null, this.below(2 * length + 1) - length]);
    return [bound(), bound(), this.among([1, 1, -1, 2, -3])];
  }

  view(x) {
    const axes = [...x.shape.keys()];
    const rotation = this.below(axes.length + 1);
    return this.among([
      () => x.permute([...axes.slice(rotation), ...axes.slice(0, rotation)]),
      () => x.slice(...x.shape.map((length) => (this.below(2) ? this.range(length) : null))),
      () => x.reshape([sizeOf(x.shape.slice(0, rotation)), sizeOf(x.shape.slice(rotation))]),
    ])();
  }
}

/** Whole numbers of at most this size are exact in every float dtype here, and through a card's matrix unit. */
const EXACT = 7;

/** Every value is a small whole number, or an integer that wraps, so there is one right answer. */
export function runExactProgram(list, device) {
  const choose = new Chooser(list);
  const fresh = (shape, dtype = choose.among(DTYPES)) =>
    randomTensor(shape, { device, dtype, low: 0, high: EXACT, whole: true, seed: choose.below(99) });
  const tamed = (x) => (x.dtype === "bool" ? x : x.minimum(EXACT).maximum(x.dtype[0] === "u" ? 0 : -EXACT));
  const pool = [fresh(choose.shape())];

  function partnerOf(x) {
    const alike = pool.filter((other) => String(other.shape) === String(x.shape));
    return choose.below(2) ? choose.among(alike) : fresh(choose.broadcastingTo(x.shape));
  }
  const axisOf = (x) => choose.below(x.shape.length);
  const anyRank = [
    (x) => tamed(x[choose.among(["add", "sub", "mul", "maximum", "minimum"])](partnerOf(x))),
    (x) => tamed(x[choose.among(["add", "mul"])](choose.below(4))),
    (x) => tamed(x[choose.among(["neg", "abs", "relu"])]()),
    (x) => tt.where(x[choose.among(["less", "equal", "greaterEqual"])](partnerOf(x)), x, partnerOf(x)),
    (x) => tamed(x.cast(choose.among(DTYPES))),
    (x) => choose.view(x),
    (x) => x.broadcastTo([2, ...x.shape]),
    (x) =>
      tamed(
        x.sum(
          x.shape.flatMap((_, axis) => (choose.below(2) ? [axis] : [])),
          { keepDims: choose.below(2) === 0 },
        ),
      ),
  ];
  const withElements = [
    (x) => tamed(x[choose.among(["max", "min", "argmax"])](axisOf(x))),
    (x) => tt.concat([x, x.neg().abs().minimum(EXACT)], axisOf(x)),
    (x) =>
      x.pad(
        x.shape.map(() => [choose.below(2), choose.below(3)]),
        1,
      ),
    (x) =>
      x.gather(fresh(choose.among([[], [3], [2, 2]]), "i32").minimum(Math.min(...x.shape) - 1), axisOf(x)),
    (x) => tamed(x.matmul(fresh([x.shape.at(-1), choose.among(LENGTHS)], x.dtype))),
    (x) => tamed(tt.assign(choose.view(x.add(0)), choose.below(3), { beta: choose.below(2) })),
  ];

  while (!choose.isDone) {
    const x = choose.recent(pool);
    const y = choose.among(
      x.shape.length > 0 && sizeOf(x.shape) > 0 ? [...anyRank, ...withElements] : anyRank,
    )(x);
    if (sizeOf(y.shape) <= MOST_ELEMENTS && y.shape.length <= 6) pool.push(y);
  }
  return pool.findLast((x) => sizeOf(x.shape) > 0);
}

/** Each op keeps its values near 1 and does not magnify an error, so the errors of the steps only add up. */
export function runSmoothProgram(list, device) {
  const choose = new Chooser(list);
  const shape = [choose.among(LENGTHS), 1 + choose.among(LENGTHS)];
  const pool = [
    randomTensor(shape, { device }),
    randomTensor(choose.broadcastingTo(shape), { device, seed: 2 }),
  ];
  const steps = [
    (x) => x[choose.among(["sin", "cos", "tanh", "atan", "asinh", "sigmoid", "neg", "abs"])](),
    (x) => x.mul(Math.LOG2E).exp2().div(3),
    (x) => x.abs().add(1).log2().mul(Math.LN2),
    (x) => x.powi(choose.below(4)).mul(0.25),
    (x) => x[choose.among(["add", "sub", "mul", "hypot"])](choose.among(pool)).mul(0.5),
    (x) => x.add(tt.full(shape, 0.5, { device }).exp2().log2()).mul(0.5),
    (x) => x.broadcastTo(shape).softmax(choose.below(2)),
    (x) => x.sub(x.mean()).mul(0.5),
  ];
  while (!choose.isDone) pool.push(choose.among(steps)(choose.recent(pool)));
  return pool.at(-1);
}

/** Checks the runtime's laziness, aliasing and reuse of buffers against arrays that are computed at once. */
export async function runWritingProgram(list, device) {
  const choose = new Chooser(list);
  const [rows, columns] = [6, choose.among([3, 35])];
  const counting = (length) => Array.from({ length }, (_, i) => i);
  const whole = (tensor, memory) => ({ tensor, memory, positions: counting(memory.length) });
  const valuesOf = ({ memory, positions }) => positions.map((position) => memory[position]);
  const fresh = (offset) => {
    const memory = counting(rows * columns).map((i) => i + offset);
    return whole(tt.tensor(memory, { shape: [rows, columns], dtype: "i32", device }), memory);
  };
  function rowsOf({ tensor, memory, positions }, count) {
    const start = choose.below(rows - count + 1);
    const part = positions.slice(start * columns, (start + count) * columns);
    const view = tensor.slice([start, start + count]);
    return choose.below(2)
      ? { tensor: view, memory, positions: part }
      : { tensor: view.slice([null, null, -1], [null, null, -1]), memory, positions: part.reverse() };
  }

  const write = (out, value, beta) => tt.assign(out, value, { beta });
  const jitted = { write: tt.jit(write), add: tt.jit(tt.add) };
  const pool = [fresh(0), fresh(1000)];
  const steps = [
    () => {
      const [a, b] = [choose.among(pool), choose.among(pool)];
      const others = valuesOf(b);
      const sum = choose.among([tt.add, tt.add, jitted.add])(a.tensor, b.tensor);
      pool.push(
        whole(
          sum,
          valuesOf(a).map((value, i) => (value + others[i]) | 0),
        ),
      );
    },
    () => pool.push(rowsOf(choose.among(pool), rows)),
    () =>
      tt.scope(() => {
        const count = choose.among([1, 1, 2, 4, rows]);
        const [out, value] = [rowsOf(choose.among(pool), count), rowsOf(choose.among(pool), count)];
        const [beta, values] = [choose.below(2), valuesOf(value)];
        choose.among([write, write, jitted.write])(out.tensor, value.tensor, beta);
        for (const [i, position] of out.positions.entries())
          out.memory[position] = (values[i] + beta * out.memory[position]) | 0;
      }),
    () => choose.among(pool).tensor.eval(),
    () =>
      Promise.all(
        [choose.among(pool), choose.among(pool)].map((item) => expectElements(item.tensor, valuesOf(item))),
      ),
    () => pool.length > 1 && pool.splice(choose.below(pool.length), 1)[0].tensor.dispose(),
  ];
  while (!choose.isDone) await choose.among([...steps, steps[2]])();
  for (const item of pool) await expectElements(item.tensor, valuesOf(item));
}
