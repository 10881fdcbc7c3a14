import { checkShape } from "../../ir/arguments.js";
import { categoryOf, computeTypeOf, type DType } from "../../ir/dtype.js";
import { ANY_NUMBER, promote, workingDType } from "../../ir/promotion.js";
import { formatShape, MAX_RANK, sizeOf } from "../../ir/shape.js";
import { checkOptions, isPlainObject } from "../../support/arguments.js";
import { TenstileError } from "../../support/errors.js";
import { zeros } from "../create.js";
import { matmul, mul, permute, reshape } from "../functions.js";
import { commonDType } from "../operands.js";
import { A_PRECISION, type PrecisionOptions } from "../precision.js";
import { checkTensor, deviceOf, Tensor } from "../tensor.js";
import { converted, derive } from "../values.js";
import { composite, copyOf, withMethod } from "./define.js";
import { countsOf, type Label, parseSubscripts, type Subscripts } from "./subscripts.js";

type Operands = Tensor[] | [...Tensor[], PrecisionOptions | undefined];

/** NumPy's `einsum`. The options of `matmul` may follow the operands. */
export const einsum = withMethod(
  composite(
    "einsum",
    (equation: string, ...given: Operands): Tensor => {
      const last = given.at(-1) ?? {};
      const [tensors, options] = isPlainObject(last) ? [given.slice(0, -1), last] : [given, {}];
      checkOptions("einsum", options, { precision: A_PRECISION });
      const operands = tensors.map((x) => checkTensor("einsum", x));
      const shapes = operands.map((x) => x.shape);
      const subscripts = parseSubscripts(equation, shapes);
      return new Contraction(subscripts, operands, options).result();
    },
    { dtypesOf: "matmul", isVariadic: true },
  ),
  (x: Tensor, equation: string, ...others: Operands): Tensor => einsum(equation, x, ...others),
);

/** A tensor with a label for each axis. No label comes twice, and no axis has length 1. */
interface Term {
  readonly x: Tensor;
  readonly labels: readonly Label[];
}

/** The next pair is chosen among so many terms, so that planning is linear in their number. */
const MOST_COMPARED = 64;

class Contraction {
  private readonly dtype: DType;
  private readonly terms: Term[];
  /** For each label, how many of the terms and the output have it. */
  private readonly uses: Map<Label, number>;

  constructor(
    private readonly subscripts: Subscripts,
    operands: readonly Tensor[],
    private readonly options: PrecisionOptions,
  ) {
    const { inputs, output, lengths } = subscripts;
    deviceOf("einsum", operands);
    const common = commonDType("einsum", operands);
    const onlyMoves = operands.length === 1 && output.length === lengths.size;
    this.dtype = onlyMoves ? common : workingDType("einsum", ANY_NUMBER, common);
    this.terms = operands.map((x, i) => termOf(x, inputs[i]));
    this.uses = countsOf([...output, ...this.terms.flatMap(({ labels }) => labels)]);
  }

  result(): Tensor {
    const { output, lengths } = this.subscripts;
    const shape = checkShape("einsum", this.shapeOf(output));
    if ([...lengths.values()].includes(0))
      return zeros(shape, { dtype: this.dtype, device: this.terms[0].x.device });

    const terms = this.terms.map((term) => this.summed(term, this.keptOf(term)));
    while (terms.length > 1) {
      const [i, j] = this.cheapestPair(terms);
      const [[b], [a]] = [terms.splice(j, 1), terms.splice(i, 1)];
      const product = this.product(a, b);
      for (const label of [...a.labels, ...b.labels]) this.count(label, -1);
      for (const label of product.labels) this.count(label, 1);
      terms.push(product);
    }
    return copyOf(this.arranged(terms[0], singly(output)), this.dtype);
  }

  private count(label: Label, change: number): void {
    this.uses.set(label, (this.uses.get(label) ?? 0) + change);
  }

  private shapeOf(labels: readonly Label[]): number[] {
    return labels.map((label) => this.subscripts.lengths.get(label) as number);
  }

  /** The labels of these terms that another term or the output has too. */
  private keptOf(...terms: Term[]): Label[] {
    const own = countsOf(terms.flatMap(({ labels }) => labels));
    return [...own.keys()].filter((label) => own.get(label) !== this.uses.get(label));
  }

  /** The two whose product is smallest. One of too many axes comes last. */
  private cheapestPair(terms: readonly Term[]): [number, number] {
    let best = { size: Infinity, pair: [terms.length - 2, terms.length - 1] as [number, number] };
    for (let i = Math.max(terms.length - MOST_COMPARED, 0); i < terms.length; i++) {
      for (let j = i + 1; j < terms.length; j++) {
        const kept = this.keptOf(terms[i], terms[j]);
        const size = kept.length > MAX_RANK ? Infinity : sizeOf(this.shapeOf(kept));
        if (size < best.size) best = { size, pair: [i, j] };
      }
    }
    return best.pair;
  }

  private product(a: Term, b: Term): Term {
    const kept = this.keptOf(a, b);
    if (kept.length > MAX_RANK) {
      const shape = formatShape(this.shapeOf(kept));
      throw new TenstileError(
        "INVALID_SHAPE",
        `einsum: a step needs ${shape}, which is over ${MAX_RANK} axes`,
      );
    }
    // The larger keeps the order of its axes, so that it is the less likely to be copied.
    const [larger, smaller] = sizeOf(a.x.shape) >= sizeOf(b.x.shape) ? [a, b] : [b, a];
    const shared = larger.labels.filter((label) => smaller.labels.includes(label));
    const batch = shared.filter((label) => kept.includes(label));
    const inner = shared.filter((label) => !kept.includes(label));
    const [rows, columns] = [a, b].map(({ labels }) => labels.filter((label) => !shared.includes(label)));
    // Two operands may promote to less than all of them do.
    const isNarrower = promote(a.x.dtype, b.x.dtype) !== this.dtype;
    const factor = (term: Term, groups: readonly (readonly Label[])[]): Tensor =>
      this.arranged(
        isNarrower && term === smaller ? { ...term, x: copyOf(term.x, this.dtype) } : term,
        groups,
      );

    // A matmul would be of matrices with one row or column, which a card pads to whole tiles.
    if (inner.length === 0 || rows.length + columns.length === 0) {
      const labels = inner.length === 0 ? kept : shared;
      return this.summed({ x: mul(factor(a, singly(labels)), factor(b, singly(labels))), labels }, kept);
    }
    const leading = batch.length + 2 > MAX_RANK ? [batch] : singly(batch);
    const x = matmul(
      factor(a, [...leading, rows, inner]),
      factor(b, [...leading, inner, columns]),
      this.options,
    );
    const labels = [...batch, ...rows, ...columns];
    return { x: reshape(x, this.shapeOf(labels)), labels };
  }

  /** With an axis for each group of labels. It has length 1 if the term has none of them. */
  private arranged({ x, labels }: Term, groups: readonly (readonly Label[])[]): Tensor {
    const own = groups.map((group) => group.filter((label) => labels.includes(label)));
    const order = own.flat().map((label) => labels.indexOf(label));
    const shape = own.map((group) => sizeOf(this.shapeOf(group)));
    return reshape(permute(x, order), shape);
  }

  /** Over all labels but those kept. Integers wrap as in `matmul`, which they do not in `sum`. */
  private summed(term: Term, kept: readonly Label[]): Term {
    const axes = [...term.labels.keys()].filter((axis) => !kept.includes(term.labels[axis]));
    if (axes.length === 0) return term;
    const labels = term.labels.filter((label) => kept.includes(label));
    const dtype = categoryOf(this.dtype) === "integer" ? computeTypeOf(this.dtype) : this.dtype;
    const sum = derive(
      { op: "reduce", kind: "sum", axes, correction: 0 },
      { dtype, shape: this.shapeOf(labels) },
      [converted(term.x.value("einsum"), dtype)],
    );
    return { x: new Tensor(term.x.device, converted(sum, this.dtype)), labels };
  }
}

const singly = (labels: readonly Label[]): Label[][] => labels.map((label) => [label]);

/** A view along the diagonal of each repeated label, whose stride is the sum of its axes' strides. */
function termOf(x: Tensor, given: readonly Label[]): Term {
  const { shape, strides, offset } = x.view;
  const labels = given.filter((label, axis) => shape[axis] !== 1 && given.indexOf(label) === axis);
  const view = {
    shape: labels.map((label) => shape[given.indexOf(label)]),
    strides: labels.map((label) =>
      strides.reduce((sum, step, axis) => sum + (given[axis] === label ? step : 0), 0),
    ),
    offset,
  };
  return { x: new Tensor(x.device, x.storage("einsum"), view), labels };
}
